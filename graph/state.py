"""Graph state, and how it maps to what nodes take and give. Permission to act is never read from it."""

import uuid
from collections.abc import Sequence
from typing import Annotated, Any, Literal, cast

from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES, add_messages
from typing_extensions import TypedDict

from hindgate.core.actions import Action, CallReport
from hindgate.core.case import Case, Outcome, Request
from hindgate.core.conversation import Message
from hindgate.core.errors import ConfigError
from hindgate.core.evidence import Citation, Ruling, Snapshot
from hindgate.core.judging import Decision
from hindgate.core.values import Json
from hindgate.nodes.conversation.intake import Thread
from hindgate.nodes.node import Changes
from hindgate.policies.conversation import threads

STATE_FORMAT = 3
_CASE_FIELDS = frozenset(Case.model_fields)


class Input(TypedDict):
    """What the graph is invoked with."""

    messages: Annotated[list[AnyMessage], add_messages]


class State(TypedDict, total=False):
    """What a checkpoint stores of a thread: its conversation, and the case and reply of its last request."""

    format: int
    messages: Annotated[list[AnyMessage], add_messages]

    # `messages` with all that customers do not see, and whether its oldest turns have been dropped.
    conversation: list[Message]
    truncated: bool

    # The case, which `intake` replaces for each request.
    request: Request
    evidence: Snapshot
    rulings: list[Ruling]
    actions: list[Action]
    draft: str | None
    drafts: list[str]
    sent_chars: int
    decisions: list[Decision]
    written: list[Message]
    resumed: list[Message] | None  # the conversation of a case from a review, since the thread may have moved on
    settled: tuple[str, str] | None
    failure: str
    worker_ms: float
    worker_tokens: int

    # The reply.
    outcome: Outcome | None
    text: str
    citations: list[Citation]
    calls: list[CallReport]
    review_id: str | None


def check_format(state: Json) -> None:
    """Raise `ConfigError` if a later release of hindgate has stored this state."""
    stored_format = state.get("format", 1)
    if stored_format > STATE_FORMAT:
        raise ConfigError(f"this thread's state is at format {stored_format}, from a later release; upgrade hindgate")


def case_of(state: State) -> Case:
    """Return the case of the state's last request. One that a review has resumed has its own conversation."""
    fields = {name: value for name, value in state.items() if name in _CASE_FIELDS}
    resumed_conversation = state.get("resumed")
    if resumed_conversation is not None:
        fields["conversation"] = resumed_conversation
    return Case.model_validate(fields)


def thread_of(state: State) -> Thread:
    """Return the state's conversation and messages as the thread that `intake` takes."""
    spoken = []
    for message in state.get("messages", []):
        if message.type in ("human", "ai") and message.text.strip():
            role: Literal["user", "assistant"] = "user" if message.type == "human" else "assistant"
            spoken.append(Message(role=role, text=message.text.strip(), id=message.id or ""))
    conversation = state.get("conversation", [])
    truncated = state.get("truncated", False)
    if "request" not in state:
        return Thread(conversation, spoken, truncated)

    last_case = case_of(state)
    if not last_case.outcome:  # it failed, but its calls were made
        conversation = threads.with_traffic(conversation, last_case)
    return Thread(conversation, spoken, truncated, last_case.review_id or "", last_case.request.today)


def state_update(changes: Changes, state: State, streamed_id: str = "") -> State:
    """Return what a node changed, as an update of this state. A reply is added to the conversation too.

    `streamed_id` is the id under which the start of that reply was streamed, if it was.
    """
    new_case = changes.get("case")
    update: dict[str, Any]
    if new_case:
        update = {**dict(new_case), "text": ""}
        update["resumed"] = update.pop("conversation")
    else:
        update = {name: value for name, value in changes.items() if name in _CASE_FIELDS}
    for name, value in update.items():
        if isinstance(value, tuple) and name != "settled":  # the state has lists where a case has tuples
            update[name] = list(value)

    if reply := changes.get("reply"):
        message_id = streamed_id or uuid.uuid4().hex
        case = new_case or case_of(state)
        update |= {
            "outcome": reply.outcome,
            "text": reply.text,
            "citations": list(reply.citations),
            "calls": list(reply.calls),
            "review_id": reply.review_id,
            "settled": None,
            "messages": [AIMessage(reply.text, id=message_id)],
            "conversation": threads.with_reply(state.get("conversation", []), case, reply, message_id),
            "resumed": None,
        }
    return cast(State, update)


def intake_update(thread: Thread, changes: Changes, state: State) -> State:
    """Return what `intake` changed, as an update of this state.

    It also clears the last reply, and brings the conversation and the messages into line with `thread`.
    """
    conversation = list(thread.conversation)
    new_state: State = {"format": STATE_FORMAT, "conversation": conversation, "truncated": thread.truncated}
    update = state_update(changes, new_state)
    messages = [*_messages_update(state.get("messages", []), conversation), *update.get("messages", [])]
    return {**new_state, "citations": [], "calls": [], **update, "messages": messages, "resumed": None}


def _messages_update(messages: Sequence[AnyMessage], conversation: Sequence[Message]) -> list[Any]:
    """Return the update that leaves only those `messages` which are spoken in the conversation, in its order."""
    by_id = {message.id or "": message for message in messages}
    spoken_ids = [message.id for message in conversation if message.spoken]
    is_in_order = [message_id for message_id in by_id if message_id in spoken_ids] == spoken_ids
    if is_in_order:
        return [RemoveMessage(id=message_id) for message_id in by_id if message_id not in spoken_ids]
    kept = [by_id[message_id] for message_id in spoken_ids if message_id in by_id]
    return [RemoveMessage(id=REMOVE_ALL_MESSAGES), *kept]
