"""How a thread's conversation grows, and what it drops.

The conversation is what the customer and the agent said, with each tool call and its result in between.
"""

import difflib
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case, Reply
from hindgate.core.conversation import Message, last_turns
from hindgate.core.prompt_log import PromptLog
from hindgate.core.text.sentences import uncited
from hindgate.core.values import Turn
from hindgate.policies.conversation import speech
from hindgate.policies.policy import Limits

Messages = Sequence[Message]

ATTACHMENT_BYTES = 20_000_000
"""The most that a thread keeps of images and files, as encoded."""


def attachment_bytes(message: Message) -> int:
    return sum(len(json.dumps(part)) for part in message.attachments)


def joined(kept: Messages, shown: Messages, given: Messages) -> list[Message]:
    """The thread's conversation, with what a caller has just sent. What the caller sends again is kept once.

    `shown` is the state's `messages`, which says what was said: it may have been edited, or be all that a
    thread has. System messages that are given replace those that are kept.
    """
    system = [m for m in given if m.role == "system"] or [m for m in kept if m.role == "system"]
    *ours, our_rest = _steps(kept)
    *theirs, their_rest = _steps(given)
    known = {step[-1].id: step for step in ours}
    new = {step[-1].id for step in theirs} - known.keys()
    ours = [_reworded(known.get(message.id, [message]), message) for message in shown if message.id not in new]
    # Traffic that no reply followed belongs after the last message that the thread had.
    last = next(reversed(known), None)
    if not theirs:
        return [*system, *_flat(ours, last, our_rest)]
    *history, asked = theirs
    if ours and ours[-1][-1].id == asked[-1].id:  # the same message again, after a failure
        return [*system, *_flat([*_merged(ours[:-1], history), ours[-1]], last, _with(our_rest, their_rest))]
    return [*system, *_flat([*_merged(ours, history), asked], last, our_rest), *their_rest]


def _steps(messages: Messages) -> list[list[Message]]:
    """Each spoken message with the tool traffic before it, and last the traffic after them all."""
    steps: list[list[Message]] = [[]]
    for message in messages:
        steps[-1] += [message] if message.role != "system" else []
        steps += [[]] if message.spoken else []
    return steps


def _flat(steps: Sequence[Messages], after: str | None, traffic: Messages) -> list[Message]:
    messages = list(itertools.chain.from_iterable(steps))
    place = next((place for place, message in enumerate(messages, 1) if message.id == after), 0)
    return [*messages[:place], *traffic, *messages[place:]]


def _reworded(step: Messages, said: Message) -> list[Message]:
    return [*step[:-1], step[-1] if _key(step) == _key([said]) else said]


def _key(step: Messages) -> tuple[str, str]:
    return step[-1].role, uncited(step[-1].text)


def _merged(ours: Sequence[Messages], theirs: Sequence[Messages]) -> Iterator[Messages]:
    matcher = difflib.SequenceMatcher(None, list(map(_key, ours)), list(map(_key, theirs)), autojunk=False)
    for _, start, end, their_start, their_end in matcher.get_opcodes():
        kept, given = ours[start:end], theirs[their_start:their_end]
        # A caller may show its own words in place of a reply of ours.
        if len(kept) == len(given) and all(map(_alike, kept, given)):
            for one, other in zip(kept, given, strict=True):
                yield _reworded([*_with(one[:-1], other[:-1]), one[-1]], other[-1])
        else:
            known = {step[-1].id for step in ours}
            yield from (*kept, *(step for step in given if step[-1].id not in known))


def _alike(one: Messages, other: Messages) -> bool:
    return _key(one) == _key(other) or one[-1].role == other[-1].role == "assistant"


def _batches(traffic: Messages) -> list[list[Message]]:
    """Each message with the results that follow it."""
    batches: list[list[Message]] = []
    for message in traffic:
        if message.role == "tool" and batches:
            batches[-1].append(message)
        else:
            batches.append([message])
    return batches


def _with(traffic: Messages, more: Messages) -> list[Message]:
    """A caller that sends a call again knows its latest result."""
    again = [(message.call_ids, message.calls) for message in more if message.calls]
    kept = (batch for batch in _batches(traffic) if (batch[0].call_ids, batch[0].calls) not in again)
    return [*itertools.chain.from_iterable(kept), *more]


def within(messages: Messages, limits: Limits) -> list[Message]:
    """Drops the oldest turns until it fits. The system messages and the newest message always stay."""
    system = [message for message in messages if message.role == "system"]
    *steps, rest = _steps(messages)
    newest = [*itertools.chain.from_iterable(steps[-1:]), *rest]
    earlier = list(itertools.chain.from_iterable(steps[max(0, len(steps) - 1 - limits.dialogue_turns) : -1]))
    earlier = last_turns(earlier, limits.conversation_chars - sum(message.size for message in (*system, *newest)))
    while earlier and sum(map(attachment_bytes, (*earlier, *newest))) > ATTACHMENT_BYTES:
        earlier = list(itertools.dropwhile(lambda message: message.role != "user", earlier[1:]))
    return [*system, *earlier, *newest]


def traffic(case: Case, with_notes: bool = False) -> list[Message]:
    """This request's calls as the worker wrote them, each followed by its result."""
    written = [message for message in case.written if message.calls]
    unwritten = case.actions[: len(case.actions) - sum(len(message.calls) for message in written)]
    made = [calling(action.call, f"{case.request.id}:{number}") for number, action in enumerate(unwritten)]
    actions = iter(case.actions)
    messages = []
    for message in (*made, *written):
        messages += [message, *(answer(call, next(actions), with_notes) for call in message.calls)]
    return messages


def calling(call: Call, id: str = "") -> Message:
    return Message(role="assistant", id=id, calls=(call.as_written,), call_ids=("",))


def answer(call: Call, action: Action, with_notes: bool = False) -> Message:
    if action.status == "proposed" and action.verdict and not action.waits_for:
        return Message(role="tool", text="It is not known whether this call ran.")
    result = action.outcome
    if action.status == "proposed":
        why = "It was held for a person's confirmation" if action.waits_for else "An earlier call was held up"
        result = result.model_copy(update={"text": f"{why}, and it did not run."})
    if with_notes and action.note:
        result = result.model_copy(update={"text": f"{result.text} {action.note}"})
    edited = f"(A person changed the arguments to {json.dumps(action.call.args)}.)" if action.call != call else ""
    return Message(role="tool", text=edited, result=result)


def with_traffic(conversation: Messages, case: Case) -> list[Message]:
    """Adds the request's calls. One that was held moves to the end, where it got its result."""
    batches = _batches(conversation)
    for batch in _batches(traffic(case)):
        if batch not in batches:
            batches = [*(each for each in batches if each[0].id != batch[0].id), batch]
    return list(itertools.chain.from_iterable(batches))


def with_reply(conversation: Messages, case: Case, reply: Reply, id: str) -> list[Message]:
    """Adds what the customer was told. It stands as the worker wrote it only if its draft was sent."""
    draft = next((m for m in case.written if not m.calls and m.text == case.draft), None)
    sent = draft and reply.outcome in ("answered", "clarify") and uncited(draft.text) in uncited(reply.text)
    said = Message(role="assistant", text=reply.text, id=id, native=draft.native if draft and sent else {})
    return [*with_traffic(conversation, case), said]


def for_worker(case: Case, with_notes: bool) -> list[Message]:
    """The conversation so far. A case stored without one has only its request to go by."""
    request = case.request
    conversation = [message for message in case.conversation if message.role != "system"]
    if not conversation:
        conversation = [Message(role=turn.role, text=turn.text) for turn in request.dialogue]
        conversation.append(Message(role="user", text=request.message))
        for result in request.results:
            conversation += [calling(result.call), Message(role="tool", result=result)]
    # Without our ids, so that two briefs that read alike are equal.
    return [message.model_copy(update={"id": ""}) for message in (*conversation, *traffic(case, with_notes))]


def bare_answers(said: Iterable[str]) -> tuple[str, ...]:
    """Those of the customer's messages that say nothing but yes or no."""
    return tuple(dict.fromkeys(text.strip() for text in said if speech.consent(text) is not None))


def usable_log(log: PromptLog, case: Case, limits: Limits) -> PromptLog:
    """The thread's earlier prompts, or an empty log if this request must start afresh from the conversation.

    It must when they hold an operator's note on another request, or too many old memories and withheld drafts.
    """
    if log.private_to not in ("", case.request.id):
        return PromptLog()
    is_first_prompt = not case.actions and not case.drafts
    if is_first_prompt and sum(message.size for message in log.added) > limits.conversation_chars // 4:
        return PromptLog()
    return log


def after_answer(case: Case, asked: str, answer: str) -> Case:
    """The case, with the customer's answer to a confirmation as its message. Its calls then follow that answer."""
    request, exchange = case.request, (Message(role="assistant", text=asked), Message(role="user", text=answer))
    dialogue = (*request.dialogue, Turn(role="user", text=request.message), Turn(role="assistant", text=asked))
    request = request.model_copy(update={"message": answer, "dialogue": dialogue})
    conversation = (*case.conversation, *exchange) if case.conversation else ()
    return case.model_copy(update={"request": request, "conversation": conversation})
