"""The host's messages: what the gate reads from them, and what it writes to them.

Each message that we write or let through has a note under `response_metadata["hindgate"]`. That of a reply is the
`Reply`, that of a result its `CallReport`, and that of a message with calls is its id in the case.
"""

import itertools
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from hindgate.adapters.chat import transcript
from hindgate.adapters.chat.messages import KEY, read
from hindgate.core.actions import Action, Call
from hindgate.core.case import Case, Reply
from hindgate.core.conversation import Message
from hindgate.core.values import Json, digest
from hindgate.graph import inputs
from hindgate.graph.middleware.sub_agents import listener
from hindgate.nodes.conversation.intake import Thread
from hindgate.policies.actions import receipts
from hindgate.policies.conversation import threads
from hindgate.policies.policy import Policy

M = TypeVar("M", bound=BaseMessage)
Messages = Sequence[BaseMessage]
UNSETTLED = ("proposed", "unknown")


def note_of(message: BaseMessage) -> Json:
    note: Json = message.response_metadata.get(KEY, {}) if message.type != "human" else {}
    return note


def noted(message: M, note: Json, **changes: Any) -> M:
    return message.model_copy(update={"response_metadata": {**message.response_metadata, KEY: note}, **changes})


def is_spoken(message: BaseMessage) -> bool:
    return message.type == "human" or (isinstance(message, AIMessage) and not message.tool_calls)


def last_of_the_model(messages: Messages) -> AIMessage:
    return next((each for each in reversed(messages) if isinstance(each, AIMessage)), AIMessage(""))


def is_reply(message: BaseMessage, thread_id: str) -> bool:
    """Whether this agent sent it. Others in the same graph have threads of their own."""
    return "outcome" in (note := note_of(message)) and note["thread_id"] == thread_id


def asked_in(messages: Messages, thread_id: str) -> str:
    """The id of the customer's message, unless it has had this agent's reply."""
    last = next((each for each in reversed(messages) if each.type == "human" or is_reply(each, thread_id)), None)
    return last.id or "" if last and last.type == "human" else ""


def without_new_messages(messages: Messages, *, ids_are_stored: bool) -> list[BaseMessage]:
    """Return the update that removes what a user wrote since the model last did."""
    new = itertools.takewhile(lambda message: message.type != "ai", reversed(messages))
    removed = {message.id or "" for message in new if message.type == "human"}
    if ids_are_stored:
        return [RemoveMessage(id=id) for id in removed]
    return [RemoveMessage(id=REMOVE_ALL_MESSAGES), *(message for message in messages if message.id not in removed)]


def words_of(id: str, messages: Messages) -> str:
    """A digest, by which a message that is sent again is told from one that was changed."""
    return digest([message.text for message in messages if message.id == id])[:16]


def thread_of(messages: Messages, asked: BaseMessage, thread_id: str, policy: Policy) -> Thread:
    """What follows the `asked` message is the request's own traffic, or what other middleware tells the model."""
    place = next((place for place, each in enumerate(messages) if each.id == asked.id), len(messages))
    later = [SystemMessage(m.text) if m.type == "human" else m for m in messages[place + 1 :] if _is_kept(m)]
    given = read([*messages[:place], _worded(messages[place] if place < len(messages) else asked), *later])
    conversation = [inputs.stored(_cut(message, policy), policy) for message in given]
    shown = [message for message in conversation if message.spoken]
    inputs.text(shown[-1].text, policy)
    last = next((note_of(each) for each in reversed(messages[:place]) if is_reply(each, thread_id)), {})
    asked_at = datetime.fromisoformat(last["asked_at"]) if last.get("asked_at") else None
    return Thread(conversation, shown, last_asked_at=asked_at)


def _worded(message: BaseMessage) -> BaseMessage:
    """The host answers a lone emoji, and the nodes need a word to search and judge by."""
    if any(character.isalnum() for character in read([message])[0].text):
        return message
    return message.model_copy(update={"content": f"{message.text} (no words)".strip()})


def _is_kept(message: BaseMessage) -> bool:
    return message.type == "human" or not is_spoken(message)


def _cut(message: Message, policy: Policy) -> Message:
    """The host has stored a message that is too long, and it must not fail every later request."""
    most = 4 * policy.limits.message_chars
    return message.model_copy(update={"text": message.text[:most].replace("\0", "")}) if message.spoken else message


def note_for(reply: Reply, case: Case | None) -> Json:
    asked_at = case and case.request.today and case.request.today.isoformat()
    return {**reply.model_dump(mode="json"), "follows": case and case.review_id, "asked_at": asked_at}


def said(reply: Reply, case: Case | None = None) -> AIMessage:
    return noted(AIMessage(reply.text, id=uuid.uuid4().hex), note_for(reply, case))


def results_after(place: int, messages: Messages) -> dict[str, ToolMessage]:
    """Those of the calls in the message at that place, by call id."""
    following = itertools.takewhile(lambda message: not isinstance(message, AIMessage), messages[place + 1 :])
    return {message.tool_call_id: message for message in following if isinstance(message, ToolMessage)}


@dataclass(frozen=True)
class Batch:
    """One message of the worker's, with an action for each of its calls. `start` is their place in the case."""

    message: Message
    start: int
    actions: tuple[Action, ...]

    @property
    def ids(self) -> list[str]:
        return [id or f"call{digest(self.message.id, n)[:20]}" for n, id in enumerate(self.message.call_ids)]

    def calls(self) -> Iterator[tuple[str, Call, Action]]:
        return zip(self.ids, self.message.calls, self.actions, strict=True)

    def within(self, messages: Messages) -> tuple[AIMessage | None, dict[str, ToolMessage]]:
        """The host's copy of the message, and its results by call id."""
        for place, message in reversed(list(enumerate(messages))):
            if isinstance(message, AIMessage) and note_of(message).get("id") == self.message.id:
                return message, results_after(place, messages)
        return None, {}


def with_calls_written(case: Case) -> Case:
    """A call from code has no message of the worker's, and the host runs only what a message calls."""
    if case.written or not case.actions:
        return case
    return case.model_copy(update={"written": tuple(threads.calling(a.call, uuid.uuid4().hex) for a in case.actions)})


def batches(case: Case) -> list[Batch]:
    found, start = [], 0
    for message in case.written:
        if count := len(message.calls):
            found.append(Batch(message, start, case.actions[start : start + count]))
            start += count
    return found


def published(case: Case) -> int:
    """How many batches the host has for good, when it has just taken a step: those before the first unsettled call."""
    unsettled = (n for n, batch in enumerate(batches(case)) if any(a.status in UNSETTLED for a in batch.actions))
    return next(unsettled, len(batches(case)))


def result_of(id: str, call: Call, action: Action, policy: Policy) -> ToolMessage:
    """An action's result in our own words: a denial, a wait, or what an earlier attempt returned."""
    action = action.model_copy(update={"result": listener.without_instructions(action.result)})
    [_, message] = transcript.written([threads.calling(call), threads.answer(call, action)])
    status = "success" if action.status == "executed" else "error"
    result = ToolMessage(message.content, tool_call_id=id, name=call.name, status=status)
    [report] = receipts.reports([action], policy, waits=True)
    return noted(result, {**report.model_dump(), "args": action.call.args})


def ending_with(
    owed: Sequence[Batch], messages: Messages, own: Mapping[str, AIMessage], policy: Policy, *, replying: bool
) -> list[BaseMessage]:
    """The update that ends the host's messages with these batches. The host runs the calls that have no result.

    A batch that was held moves there whole, since providers want a result just after its call, and the call signed.
    `own` has the model's messages that are at hand, by their batch's id.
    """
    added: list[BaseMessage] = []
    moved: set[str | None] = set()
    for batch in owed:
        copy, results = batch.within(messages)
        moved |= {each.id for each in (copy, *results.values()) if each}
        [written] = transcript.written([batch.message.model_copy(update={"call_ids": tuple(batch.ids)})])
        added.append(calling := copy or noted(own.get(batch.message.id, written), {"id": batch.message.id}))
        for id, call, action in batch.calls():
            if id in results and note_of(results[id]).get("status") not in ("waiting", "unknown"):
                added.append(results[id])
            elif replying or action.status != "proposed":
                added.append(result_of(id, call, action, policy).model_copy(update={"id": result_id(id, calling)}))
    kept = [RemoveMessage(id=REMOVE_ALL_MESSAGES), *(message for message in messages if message.id not in moved)]
    return [*kept, *added] if moved else added


def result_id(call_id: str, calling: BaseMessage) -> str | None:
    """A call's result always has one id, so that a parent graph too replaces "it waits" with what came of it."""
    return digest(note_of(calling)["id"], call_id)[:32] if "id" in note_of(calling) else None


def stand_in(id: str) -> HumanMessage:
    """For a run that no message of the customer's started."""
    return HumanMessage(transcript.SILENT_USER, id=id)
