"""Builds a thread's next prompt by adding to the last one and changing nothing in it.

The conversation alone cannot give that. It lacks the memories, withheld drafts and text beside a
call that the model was sent, and it has a confirmation before the call that led to it. The thread's
`PromptLog` knows the difference.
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

_DIGEST_CHARS = 32
_ANSWERED_EARLIER = (
    "The user wrote the next message before the last call above had its result. That result stands, "
    "so do not make the call again."
)


@dataclass(frozen=True)
class _Entry:
    """A message of the conversation, on its way into the prompt.

    Attributes:
        fingerprint: The digest by which the prompt log names it.
        label: What to put before its text, such as "[o1] ".
        is_moved: Whether it was written before the call that it now follows.
    """

    message: BaseMessage
    fingerprint: str
    label: str
    is_moved: bool = False

    @property
    def makes_calls(self) -> bool:
        return isinstance(self.message, AIMessage) and bool(self.message.tool_calls)

    @property
    def is_spoken(self) -> bool:
        """Whether it is the user's message or the agent's reply, and not a call or a result."""
        return self.message.type in ("human", "ai") and not self.makes_calls


class GrowingPrompt:
    """A worker's prompt that only grows at its end.

    It starts as what the log says was sent, as far as the conversation still agrees with that.

    Args:
        log: The thread's earlier prompts.
        conversation: The whole thread, as it stands now.
        bare_answers: The texts of those of the user's messages that say nothing but yes or no.
        labels: What to put before a message's text when it is first sent, by its position in the
            conversation.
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
            _Entry(message, transcript.fingerprint(message), labels.get(position, ""))
            for position, message in enumerate(conversation)
        ]
        self._by_fingerprint = {entry.fingerprint: entry.message for entry in self._unsent}
        self._steps: list[Step] = []
        self._last_reply = log.reply
        for step in log.steps:
            if not self._replay_step(step):
                self._last_reply = None
                break

    @property
    def system_rules(self) -> tuple[str, ...]:
        """The rules that go in the system message. They are always those of the first prompt."""
        return self._steps[0].rules

    @property
    def seals(self) -> set[str]:
        """The digests by which `thinking.drop_unsealed` knows which thinking may be sent again."""
        return {step.seal for step in self._steps}

    @property
    def log(self) -> PromptLog:
        """The log of this prompt and its reply, from which the next prompt will be built."""
        return PromptLog(steps=tuple(self._steps), reply=self._last_reply)

    @property
    def has_withheld_words(self) -> bool:
        """Whether the model is shown a draft of its own that the customer was not."""
        drafts = [message for message in self.log.added if message.role == "assistant"]
        return any(draft.text != transcript.SILENT_AGENT for draft in drafts)

    def messages(self) -> list[BaseMessage]:
        """Return all that follows the system message, as copies that the caller may change."""
        return transcript.alternating([self._message_for(line) for step in self._steps for line in step.lines])

    def add(self, rules: Sequence[str], notes: str, ending: Sequence[Message] = ()) -> None:
        """Add the conversation's unsent messages, and any rules and memories that are new.

        Args:
            rules: All of our rules that apply now. Those given earlier are not repeated.
            notes: The memories as text. They are sent only if they have changed.
            ending: Messages to put last, such as a rejected draft and the objections to it.
        """
        earlier_rules = {rule for step in self._steps for rule in step.rules}
        new_rules = tuple(rule for rule in rules if rule not in earlier_rules)
        notes_digest = digest(notes)[:_DIGEST_CHARS] if notes else ""
        earlier_digest = self._steps[-1].notes if self._steps else ""
        entries, lines = self._take_unsent()

        notices: list[str] = []
        if self._steps:  # the first prompt has its rules in the system message
            notices += new_rules
        if any(entry.is_moved for entry in entries):
            notices.append(_ANSWERED_EARLIER)
        blocks = []
        if notices:
            blocks.append("<notice>\n" + "\n".join(notices) + "\n</notice>")
        if notes_digest != earlier_digest:
            blocks.append(f"<memory>\n{notes or '(none)'}\n</memory>")
        _insert_blocks(blocks, lines, entries)
        lines += [Line(message=message) for message in ending]

        if self._steps and lines and self._message_for(lines[0]).type == "human":
            # It would be joined to the last message that was sent, which would change that.
            lines.insert(0, Line(message=Message(role="assistant", text=transcript.SILENT_AGENT)))
        if lines and self._message_for(lines[-1]).type == "ai":
            lines.append(Line(message=Message(role="user", text=transcript.SILENT_USER)))
        self._steps.append(Step(lines=tuple(lines), rules=new_rules, notes=notes_digest))
        self._last_reply = None

    def ask_again(self, messages: Sequence[Message]) -> None:
        """Add to the prompt a reply that could not be used, and what was wrong with it."""
        lines = tuple(Line(message=message) for message in messages)
        self._steps.append(Step(lines=lines, notes=self._steps[-1].notes))
        self._last_reply = None

    def record_reply(self, reply: AIMessage, prompt_digest: str) -> None:
        """Record the model's reply to this prompt, with the seal of its thinking.

        `prompt_digest` is what `thinking.drop_unsealed` returned for the prompt.
        """
        self._last_reply = from_model(reply)
        seal = thinking.seal(prompt_digest, transcript.as_ai_message(self._last_reply))
        self._steps[-1] = self._steps[-1].model_copy(update={"seal": seal})

    def _replay_step(self, step: Step) -> bool:
        """Add a step of the log to the prompt, and count its messages as sent.

        Return False, and change nothing, if they are not the conversation's next messages.
        """
        unsent = self._unsent
        fingerprints = [line.source for line in step.lines if line.source]
        for fingerprint in fingerprints:
            unsent = self._move_call_first(unsent, fingerprint)
            if not unsent or unsent[0].fingerprint != fingerprint:
                return False
            unsent = unsent[1:]
        self._unsent = unsent
        self._steps.append(step)
        return True

    def _take_unsent(self) -> tuple[list[_Entry], list[Line]]:
        """Remove and return the messages that are yet to be sent, with a line of the log for each.

        If the model's last reply is among them, it comes first, and as the model wrote it.
        """
        entries = self._unsent
        self._unsent = []
        first_call = next((entry for entry in entries if entry.makes_calls), None)
        if first_call and self._original_reply(first_call):
            entries = self._move_call_first(entries, first_call.fingerprint)
        lines = [Line(source=entry.fingerprint, label=entry.label) for entry in entries]
        if entries:
            lines[0] = lines[0].model_copy(update={"message": self._original_reply(entries[0])})
        return entries, lines

    def _original_reply(self, entry: _Entry) -> Message | None:
        """Return the model's last reply as written, if `entry` is the conversation's copy of it.

        The copy may have other citations or call ids. None means that it is no such copy.
        """
        reply = self._last_reply
        if reply is None or not isinstance(entry.message, AIMessage):
            return None
        copy = from_model(entry.message)
        if reply.calls != copy.calls:
            return None
        if not reply.calls:
            has_same_text = reply.text and uncited(reply.text) == uncited(copy.text)
            return reply if has_same_text else None
        if reply.native and reply.call_ids != copy.call_ids:
            return None  # its own blocks name the ids that were replaced
        return reply.model_copy(update={"call_ids": copy.call_ids})

    def _move_call_first(self, entries: list[_Entry], fingerprint: str) -> list[_Entry]:
        """Return the entries, starting with the call that has this fingerprint and its results.

        Such a call had to wait for a decision. What was said meanwhile is moved after its results,
        up to the user's last message that is more than a bare yes or no; the rest is dropped.
        Nothing changes unless only spoken messages come before the call.
        """
        meanwhile = list(itertools.takewhile(lambda entry: entry.is_spoken, entries))
        if len(meanwhile) == len(entries):
            return entries
        call, *after_call = entries[len(meanwhile) :]
        if not call.makes_calls or call.fingerprint != fingerprint:
            return entries
        results = list(itertools.takewhile(lambda entry: entry.message.type == "tool", after_call))
        while meanwhile and not self._says_more_than_yes_or_no(meanwhile[-1]):
            meanwhile.pop()
        moved = [replace(entry, is_moved=True) for entry in meanwhile]
        return [call, *results, *moved, *after_call[len(results) :]]

    def _says_more_than_yes_or_no(self, entry: _Entry) -> bool:
        """Return whether an entry is a message of the user's that is more than a bare answer."""
        message = entry.message
        return isinstance(message, HumanMessage) and message.text.strip() not in self._bare_answers

    def _message_for(self, line: Line) -> BaseMessage:
        """Return a new copy of the message that a line of the log stands for, as it is sent."""
        if line.message:
            return transcript.verbatim(line.message)
        message = self._by_fingerprint[line.source].model_copy()
        if line.label:
            message.content = line.label + message.text
        if line.postscript:
            message.content = transcript.join_messages(message, HumanMessage(line.postscript)).content
        return message


def _insert_blocks(blocks: Sequence[str], lines: list[Line], entries: Sequence[_Entry]) -> None:
    """Insert our notice and memory blocks into `lines`: before the user's newest message, or last.

    `lines` has one line for each of `entries`, and is changed in place.
    """
    block_lines = [Line(message=Message(role="user", text=block)) for block in blocks]
    user_positions = [position for position, entry in enumerate(entries) if entry.message.type == "human"]
    if user_positions:
        newest = user_positions[-1]
        lines[newest:newest] = block_lines
    elif entries and entries[-1].message.type == "tool":
        # A message of the user's would end the model's turn, so they go into the last result.
        lines[-1] = lines[-1].model_copy(update={"postscript": "\n\n".join(blocks)})
    else:
        lines.extend(block_lines)
