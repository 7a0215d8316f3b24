"""A case's tool calls and their results, as messages for the host to store.

A batch is one message of the worker's that has calls.
"""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from hindgate.adapters.chat import transcript
from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.conversation import Message
from hindgate.core.values import digest
from hindgate.graph.middleware.history import Messages, note_of, results_after, with_note
from hindgate.graph.middleware.sub_agents.evidence import without_instructions
from hindgate.policies.actions import receipts
from hindgate.policies.conversation import threads
from hindgate.policies.policy import Policy


class StoredBatch(NamedTuple):
    """What the host has of a batch: its copy of the message, if any, and the results by call id."""

    message: AIMessage | None
    results: dict[str, ToolMessage]


@dataclass(frozen=True)
class Batch:
    """One message of the worker's, with an action for each of its calls.

    Attributes:
        start: The index of the first of these actions among the case's.
    """

    message: Message
    start: int
    actions: tuple[Action, ...]

    @property
    def ids(self) -> list[str]:
        """The id of each call. A call that has none gets one that is the same every time."""
        return [
            call_id or f"call{digest(self.message.id, number)[:20]}"
            for number, call_id in enumerate(self.message.call_ids)
        ]

    def calls(self) -> Iterator[tuple[str, Call, Action]]:
        """Yield each call's id, the call as the worker wrote it, and its action."""
        return zip(self.ids, self.message.calls, self.actions, strict=True)

    def find_in(self, messages: Messages) -> StoredBatch:
        """Return the last copy of this batch among the host's messages, with the results after it."""
        for index, message in reversed(list(enumerate(messages))):
            if isinstance(message, AIMessage) and note_of(message).get("id") == self.message.id:
                return StoredBatch(message, results_after(index, messages))
        return StoredBatch(None, {})


def in_case(case: Case) -> list[Batch]:
    """Return the batches of calls that the worker has written for the case, oldest first."""
    batches = []
    start = 0
    for message in case.written:
        if count := len(message.calls):
            batches.append(Batch(message, start, case.actions[start : start + count]))
            start += count
    return batches


def count_settled(case: Case) -> int:
    """Return how many of the case's messages with calls come before the first that is unfinished.

    That one has a call that waits, or whose fate is unknown. When the host has just taken a step,
    the earlier ones are those that it has stored for good.
    """
    batches = in_case(case)
    for count, batch in enumerate(batches):
        if any(action.status in ("proposed", "unknown") for action in batch.actions):
            return count
    return len(batches)


def with_call_messages(case: Case) -> Case:
    """Return the case with a message that calls each of its actions, if the worker has written none.

    A call from code has no message, and the host runs only what a message calls.
    """
    if case.written or not case.actions:
        return case
    written = tuple(threads.call_message(action.call, uuid.uuid4().hex) for action in case.actions)
    return case.model_copy(update={"written": written})


def result_message(call_id: str, call: Call, action: Action, policy: Policy) -> ToolMessage:
    """Return a call's result in our own words: a denial, a wait, or what an earlier attempt returned.

    `call` is as the worker wrote it. The action's own call may have been edited since.
    """
    action = action.model_copy(update={"result": without_instructions(action.result)})
    [_, answer] = transcript.to_langchain([threads.call_message(call), threads.result_message(call, action)])
    status = "success" if action.status == "executed" else "error"
    result = ToolMessage(answer.content, tool_call_id=call_id, name=call.name, status=status)
    [report] = receipts.reports([action], policy, waits=True)
    return with_note(result, {**report.model_dump(), "args": action.call.args})


def result_id(call_id: str, call_message: BaseMessage) -> str | None:
    """Return the message id for a call's result, or None if the call's message has no note of ours.

    The id is the same every time, so that a parent graph too replaces "it waits" with what came of it.
    """
    note = note_of(call_message)
    if "id" not in note:
        return None
    return digest(note["id"], call_id)[:32]


def messages_update(
    batches: Sequence[Batch],
    messages: Messages,
    models_messages: Mapping[str, AIMessage],
    policy: Policy,
    *,
    replying: bool,
) -> list[BaseMessage]:
    """Return the update that ends the host's `messages` with these batches and their results.

    A batch that the host has already, because it was held, moves to the end whole. Providers want a
    result just after its call, and the call with its signature.

    Args:
        models_messages: The model's own messages that are at hand, by their batch's id.
        replying: A reply follows, so a call that waits gets a result too. Otherwise it is left with
            none, and the host runs it. So are the calls after it, since Gemini matches results to
            calls by their order.
    """
    added: list[BaseMessage] = []
    moved_ids: set[str | None] = set()
    for batch in batches:
        stored = batch.find_in(messages)
        moved_ids |= {message.id for message in (stored.message, *stored.results.values()) if message}
        call_message = stored.message or _new_call_message(batch, models_messages)
        added.append(call_message)
        is_left_to_the_host = False
        for call_id, call, action in batch.calls():
            stored_result = stored.results.get(call_id)
            is_left_to_the_host = is_left_to_the_host or (action.status == "proposed" and not replying)
            if stored_result and note_of(stored_result).get("status") not in ("waiting", "unknown"):
                added.append(stored_result)
            elif not is_left_to_the_host:
                result = result_message(call_id, call, action, policy)
                added.append(result.model_copy(update={"id": result_id(call_id, call_message)}))
    if not moved_ids:
        return added
    kept = [message for message in messages if message.id not in moved_ids]
    return [RemoveMessage(id=REMOVE_ALL_MESSAGES), *kept, *added]


def _new_call_message(batch: Batch, models_messages: Mapping[str, AIMessage]) -> BaseMessage:
    """Return a batch's message with our note: the model's own if that is at hand, or else a rebuilt one."""
    [rebuilt] = transcript.to_langchain([batch.message.model_copy(update={"call_ids": tuple(batch.ids)})])
    return with_note(models_messages.get(batch.message.id, rebuilt), {"id": batch.message.id})
