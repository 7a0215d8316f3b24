"""Adds messages, tool calls and replies to a thread's conversation, and drops what no longer fits.

The conversation is what the customer and the agent said, with each tool call and its result in
between. Those calls and results are its traffic.
"""

import itertools
import json
from collections.abc import Iterable, Sequence

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case, Reply
from hindgate.core.conversation import Message, last_turns
from hindgate.core.prompt_log import PromptLog
from hindgate.core.text.sentences import uncited
from hindgate.core.values import Turn
from hindgate.policies.conversation import speech
from hindgate.policies.conversation.steps import (
    Step,
    flatten_steps,
    group_with_results,
    merge_steps,
    merge_traffic,
    reword_step,
    split_into_steps,
)
from hindgate.policies.policy import Limits

Messages = Sequence[Message]

ATTACHMENT_BYTES = 20_000_000
"""The most that a thread keeps of images and files, as encoded."""


def attachment_bytes(message: Message) -> int:
    """Return the size of a message's images and files, as encoded in JSON."""
    return sum(len(json.dumps(part)) for part in message.attachments)


def merge_new_messages(kept: Messages, shown: Messages, sent: Messages) -> list[Message]:
    """Return a thread's conversation with a caller's new messages added, and none of them twice.

    Args:
        kept: The conversation that the thread has stored, with its tool calls and results.
        shown: The state's `messages`, which decide what was said. They may have been edited, or be
            all that a thread has.
        sent: What the caller has just sent. Any system messages in it replace those that are kept.
    """
    system_messages = _system_messages(sent) or _system_messages(kept)
    kept_steps, kept_traffic = split_into_steps(kept)
    sent_steps, sent_traffic = split_into_steps(sent)
    kept_by_id = {step.spoken.id: step for step in kept_steps}
    new_ids = {step.spoken.id for step in sent_steps} - kept_by_id.keys()

    steps = []
    for message in shown:
        if message.id not in new_ids:
            step = kept_by_id.get(message.id, Step([], message))
            steps.append(reword_step(step, message))

    closing_traffic: Messages = ()
    if sent_steps:
        *sent_history, newest_step = sent_steps
        is_retry = bool(steps) and steps[-1].spoken.id == newest_step.spoken.id
        if is_retry:  # the same message again, after a failure
            steps = [*merge_steps(steps[:-1], sent_history), steps[-1]]
            kept_traffic = merge_traffic(kept_traffic, sent_traffic)
        else:
            steps = [*merge_steps(steps, sent_history), newest_step]
            closing_traffic = sent_traffic

    # Traffic that no reply followed belongs after the last message that the thread had.
    last_kept_id = next(reversed(kept_by_id), None)
    messages = _insert_after(flatten_steps(steps), last_kept_id, kept_traffic)
    return [*system_messages, *messages, *closing_traffic]


def _system_messages(messages: Messages) -> list[Message]:
    return [message for message in messages if message.role == "system"]


def _insert_after(messages: Messages, message_id: str | None, inserted: Messages) -> list[Message]:
    """Return the messages with `inserted` after the first with this id, or else at the start."""
    for position, message in enumerate(messages, 1):
        if message.id == message_id:
            return [*messages[:position], *inserted, *messages[position:]]
    return [*inserted, *messages]


def trim_to_limits(messages: Messages, limits: Limits) -> list[Message]:
    """Return the conversation with its oldest turns dropped until it fits the limits.

    The system messages always stay, and so does the newest message with the traffic around it.
    """
    system_messages = _system_messages(messages)
    steps, closing_traffic = split_into_steps(messages)
    newest = [*flatten_steps(steps[-1:]), *closing_traffic]
    first_step_to_keep = max(0, len(steps) - 1 - limits.dialogue_turns)
    earlier = flatten_steps(steps[first_step_to_keep:-1])

    chars_left = limits.conversation_chars - sum(message.size for message in (*system_messages, *newest))
    earlier = last_turns(earlier, chars_left)
    while earlier and sum(map(attachment_bytes, (*earlier, *newest))) > ATTACHMENT_BYTES:
        earlier = _without_first_turn(earlier)
    return [*system_messages, *earlier, *newest]


def _without_first_turn(messages: Messages) -> list[Message]:
    """Return the messages without their oldest turn: all before the user's next message.

    The first message goes even if it is the user's. The result may be empty.
    """
    return list(itertools.dropwhile(lambda message: message.role != "user", messages[1:]))


def _request_traffic(case: Case, with_notes: bool = False) -> list[Message]:
    """Return this request's tool calls as messages, each followed by its results.

    The calls stand as the worker wrote them. A call whose message the case lacks gets a new one.
    With `with_notes`, each result also holds the operator's note on that call.
    """
    worker_messages = [message for message in case.written if message.calls]
    written_count = sum(len(message.calls) for message in worker_messages)
    unwritten_actions = case.actions[: len(case.actions) - written_count]
    made_up_messages = [
        call_message(action.call, f"{case.request.id}:{number}") for number, action in enumerate(unwritten_actions)
    ]
    actions = iter(case.actions)
    messages = []
    for message in (*made_up_messages, *worker_messages):
        messages.append(message)
        messages.extend(result_message(call, next(actions), with_notes) for call in message.calls)
    return messages


def call_message(call: Call, id: str = "") -> Message:
    """Return an assistant's message, with this id, that only makes the one tool call."""
    return Message(role="assistant", id=id, calls=(call.as_written,), call_ids=("",))


def result_message(call: Call, action: Action, with_notes: bool = False) -> Message:
    """Return the tool message that tells the worker what became of its call.

    Args:
        call: The call as the worker wrote it. The message says so if a person has changed it.
        action: The gate's verdict on the call, and its result if it has one.
        with_notes: Whether to add the operator's private note on the call.
    """
    result = action.outcome
    if action.status == "proposed":
        if action.waits_for:
            text = "It was held for a person's confirmation, and it did not run."
        elif action.verdict:
            return Message(role="tool", text="It is not known whether this call ran.")
        else:
            text = "An earlier call was held up, and it did not run."
        result = result.model_copy(update={"text": text})
    if with_notes and action.note:
        result = result.model_copy(update={"text": f"{result.text} {action.note}"})
    remark = ""
    if action.call != call:
        remark = f"(A person changed the arguments to {json.dumps(action.call.args)}.)"
    return Message(role="tool", text=remark, result=result)


def with_traffic(conversation: Messages, case: Case) -> list[Message]:
    """Return the conversation with the tool calls and results of the case's request added.

    A call that is there already with another result, as one that was held is, moves to the end.
    """
    groups = group_with_results(conversation)
    for new_group in group_with_results(_request_traffic(case)):
        if new_group not in groups:
            groups = [group for group in groups if group[0].id != new_group[0].id]
            groups.append(new_group)
    return list(itertools.chain.from_iterable(groups))


def with_reply(conversation: Messages, case: Case, reply: Reply, id: str) -> list[Message]:
    """Return the conversation with the request's tool calls added, then its reply under this id.

    The reply keeps the provider's own parts of the draft, such as its thinking, only if the draft
    was sent.
    """
    drafts = (message for message in case.written if not message.calls and message.text == case.draft)
    draft = next(drafts, None)
    native_parts = {}
    if draft and reply.outcome in ("answered", "clarify") and uncited(draft.text) in uncited(reply.text):
        native_parts = draft.native
    reply_message = Message(role="assistant", text=reply.text, id=id, native=native_parts)
    return [*with_traffic(conversation, case), reply_message]


def messages_for_worker(case: Case, with_notes: bool) -> list[Message]:
    """Return what the worker reads: the conversation, then this request's calls and results.

    System messages are left out. With `with_notes`, results also hold the operators' private notes.
    """
    conversation = [message for message in case.conversation if message.role != "system"]
    if not conversation:
        conversation = _rebuild_conversation(case)
    messages = [*conversation, *_request_traffic(case, with_notes)]
    # Without our ids, so that two briefs that read alike are equal.
    return [message.model_copy(update={"id": ""}) for message in messages]


def _rebuild_conversation(case: Case) -> list[Message]:
    """Return a conversation made from the request, for a case that was stored without one."""
    request = case.request
    conversation = [Message(role=turn.role, text=turn.text) for turn in request.dialogue]
    conversation.append(Message(role="user", text=request.message))
    for result in request.results:
        conversation += [call_message(result.call), Message(role="tool", result=result)]
    return conversation


def bare_answers(customer_texts: Iterable[str]) -> tuple[str, ...]:
    """Return, once each, those of the customer's messages that say nothing but yes or no."""
    plain_answers = [text.strip() for text in customer_texts if speech.consent(text) is not None]
    return tuple(dict.fromkeys(plain_answers))


def usable_log(log: PromptLog, case: Case, limits: Limits) -> PromptLog:
    """Return the log of the thread's prompts, or an empty one if this request must start afresh.

    It must if the logged prompts hold an operator's note on another request. It also must at its
    first prompt, if old memories and withheld drafts take over a quarter of the conversation's
    room.
    """
    if log.private_to not in ("", case.request.id):
        return PromptLog()
    is_first_prompt = not case.actions and not case.drafts
    if is_first_prompt and sum(message.size for message in log.added) > limits.conversation_chars // 4:
        return PromptLog()
    return log


def with_confirmation_answer(case: Case, question: str, answer: str) -> Case:
    """Return the case with a confirmation's question and the customer's answer in its dialogue.

    The answer becomes the request's message, so the case's calls come after it.
    """
    dialogue = (
        *case.request.dialogue,
        Turn(role="user", text=case.request.message),
        Turn(role="assistant", text=question),
    )
    request = case.request.model_copy(update={"message": answer, "dialogue": dialogue})
    conversation: tuple[Message, ...] = ()
    if case.conversation:
        exchange = (Message(role="assistant", text=question), Message(role="user", text=answer))
        conversation = (*case.conversation, *exchange)
    return case.model_copy(update={"request": request, "conversation": conversation})
