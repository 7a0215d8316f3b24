"""A thread's next prompt, made by adding to the last one and changing nothing in it.

The conversation alone cannot give that. It lacks the memories, withheld drafts and text beside a call that the model
was sent, and it has a confirmation before the call that led to it. The thread's `PromptLog` knows the difference.
"""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from hindgate.adapters.chat import thinking, transcript
from hindgate.adapters.chat.messages import from_model
from hindgate.core.conversation import Message
from hindgate.core.prompt_log import Line, PromptLog, Step
from hindgate.core.text.sentences import uncited
from hindgate.core.values import digest

_ANSWERED_EARLIER = (
    "The user wrote the next message before the last call above had its result. That result stands, "
    "so do not make the call again."
)


@dataclass(frozen=True)
class _Entry:
    """A message of the conversation. One that is `moved` was written before the call that it now follows."""

    message: BaseMessage
    fingerprint: str
    label: str
    moved: bool = False

    @property
    def makes_calls(self) -> bool:
        return isinstance(self.message, AIMessage) and bool(self.message.tool_calls)

    @property
    def is_spoken(self) -> bool:
        return self.message.type in ("human", "ai") and not self.makes_calls


class GrowingPrompt:
    """Starts as what the log says was sent, as far as the conversation still agrees with that.

    Args:
        log: The thread's earlier prompts.
        conversation: The whole thread, as it stands now.
        bare_answers: The texts of those of the user's messages that say nothing but yes or no.
        labels: What to put before a message's text when it is first sent, by its place in the conversation.
    """

    def __init__(
        self,
        log: PromptLog,
        conversation: Sequence[BaseMessage],
        bare_answers: Collection[str],
        labels: Mapping[int, str],
    ) -> None:
        self._bare_answers = bare_answers
        self._unsent = [
            _Entry(message, transcript.fingerprint(message), labels.get(place, ""))
            for place, message in enumerate(conversation)
        ]
        self._sources = {entry.fingerprint: entry.message for entry in self._unsent}
        self._steps: list[Step] = []
        self._reply = log.reply
        for step in log.steps:
            if not self._take_up(step):
                self._reply = None
                break

    @property
    def system_rules(self) -> tuple[str, ...]:
        """The rules that go in the system message. They are those of the first prompt, for good."""
        return self._steps[0].rules

    @property
    def seals(self) -> set[str]:
        return {step.seal for step in self._steps}

    @property
    def log(self) -> PromptLog:
        return PromptLog(steps=tuple(self._steps), reply=self._reply)

    @property
    def has_withheld_words(self) -> bool:
        """Whether the model is shown a draft of its own that the customer was not."""
        return any(each.role == "assistant" and each.text != transcript.SILENT_AGENT for each in self.log.added)

    def messages(self) -> list[BaseMessage]:
        """All that follows the system message, as copies that the caller may change."""
        return transcript.alternating([self._sent_as(line) for step in self._steps for line in step.lines])

    def add(self, rules: Sequence[str], notes: str, ending: Sequence[Message] = ()) -> None:
        """Add what is new in the conversation, and of these rules and memories. `ending` comes last."""
        given = {rule for step in self._steps for rule in step.rules}
        new_rules = tuple(rule for rule in rules if rule not in given)
        notes_digest = digest(notes)[:32] if notes else ""
        entries, lines = self._take_unsent()

        remarks = list(new_rules) if self._steps else []
        if any(entry.moved for entry in entries):
            remarks.append(_ANSWERED_EARLIER)
        preface = []
        if remarks:
            preface.append("<notice>\n" + "\n".join(remarks) + "\n</notice>")
        if notes_digest != (self._steps[-1].notes if self._steps else ""):
            preface.append(f"<memory>\n{notes or '(none)'}\n</memory>")
        _put_in(preface, lines, entries)
        lines += [Line(message=message) for message in ending]

        if self._steps and lines and self._sent_as(lines[0]).type == "human":
            # It would be joined to the last message that was sent, which would change that.
            lines.insert(0, Line(message=Message(role="assistant", text=transcript.SILENT_AGENT)))
        if lines and self._sent_as(lines[-1]).type == "ai":
            lines.append(Line(message=Message(role="user", text=transcript.SILENT_USER)))
        self._steps.append(Step(lines=tuple(lines), rules=new_rules, notes=notes_digest))
        self._reply = None

    def ask_again(self, messages: Sequence[Message]) -> None:
        """Add a reply that could not be used, and what was wrong with it."""
        lines = tuple(Line(message=message) for message in messages)
        self._steps.append(Step(lines=lines, notes=self._steps[-1].notes))
        self._reply = None

    def answered(self, reply: AIMessage, prompt_digest: str) -> None:
        """Note the model's reply. `prompt_digest` is what `thinking.drop_unsealed` gave for the prompt."""
        self._reply = from_model(reply)
        seal = thinking.seal(prompt_digest, transcript.from_assistant(self._reply))
        self._steps[-1] = self._steps[-1].model_copy(update={"seal": seal})

    def _take_up(self, step: Step) -> bool:
        """Count a step's messages as sent, if they are the conversation's next."""
        unsent = self._unsent
        for source in (line.source for line in step.lines if line.source):
            unsent = self._with_call_first(unsent, source)
            if not unsent or unsent[0].fingerprint != source:
                return False
            unsent = unsent[1:]
        self._unsent = unsent
        self._steps.append(step)
        return True

    def _take_unsent(self) -> tuple[list[_Entry], list[Line]]:
        """The messages that are yet to be sent, and a line for each. The model's last reply is as it wrote it."""
        entries, self._unsent = self._unsent, []
        first_call = next((entry for entry in entries if entry.makes_calls), None)
        if first_call and self._as_written(first_call):
            entries = self._with_call_first(entries, first_call.fingerprint)
        lines = [Line(source=entry.fingerprint, label=entry.label) for entry in entries]
        if entries:
            lines[0] = lines[0].model_copy(update={"message": self._as_written(entries[0])})
        return entries, lines

    def _as_written(self, entry: _Entry) -> Message | None:
        """The model's last reply, if this message is the conversation's copy of it."""
        if self._reply is None or not isinstance(entry.message, AIMessage):
            return None
        reply, copy = self._reply, from_model(entry.message)
        if reply.calls != copy.calls:
            return None
        if not reply.calls:
            return reply if reply.text and uncited(reply.text) == uncited(copy.text) else None
        if reply.native and reply.call_ids != copy.call_ids:  # its own blocks name the ids that were replaced
            return None
        return reply.model_copy(update={"call_ids": copy.call_ids})

    def _with_call_first(self, entries: list[_Entry], fingerprint: str) -> list[_Entry]:
        """These messages, starting with that one if it makes calls and only words come before it.

        Such a call had to wait. What was said meanwhile follows its results, but for a question with a bare yes or no.
        """
        meanwhile = list(itertools.takewhile(lambda entry: entry.is_spoken, entries))
        later = entries[len(meanwhile) :]
        if not (later and later[0].makes_calls and later[0].fingerprint == fingerprint):
            return entries
        end = 1 + len(list(itertools.takewhile(lambda entry: entry.message.type == "tool", later[1:])))
        while meanwhile and not self._says_more(meanwhile[-1]):
            meanwhile.pop()
        return [*later[:end], *(replace(entry, moved=True) for entry in meanwhile), *later[end:]]

    def _says_more(self, entry: _Entry) -> bool:
        message = entry.message
        return isinstance(message, HumanMessage) and message.text.strip() not in self._bare_answers

    def _sent_as(self, line: Line) -> BaseMessage:
        if line.message:
            return transcript.verbatim(line.message)
        message = self._sources[line.source]
        message = message.model_copy(update={"content": line.label + message.text} if line.label else {})
        if line.postscript:
            message.content = transcript.together(message, HumanMessage(line.postscript)).content
        return message


def _put_in(texts: Sequence[str], lines: list[Line], entries: Sequence[_Entry]) -> None:
    """Put our own texts before the user's newest message, or else at the end. `lines` has one line for each entry."""
    ours = [Line(message=Message(role="user", text=text)) for text in texts]
    users = [place for place, entry in enumerate(entries) if entry.message.type == "human"]
    if users:
        lines[users[-1] : users[-1]] = ours
    elif entries and entries[-1].message.type == "tool":  # a message of the user's would end the model's turn
        lines[-1] = lines[-1].model_copy(update={"postscript": "\n\n".join(texts)})
    else:
        lines.extend(ours)
