"""Graph state, and how it maps to what nodes take and give. Permission to act is never read from it."""

import uuid
from collections.abc import Sequence
from typing import Annotated, Any, cast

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
_FIELDS = frozenset(Case.model_fields)


class Input(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


class State(TypedDict, total=False):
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
    if (found := state.get("format", 1)) > STATE_FORMAT:
        raise ConfigError(f"this thread's state is at format {found}, from a later release; upgrade hindgate")


def case_of(state: State) -> Case:
    fields = {name: value for name, value in state.items() if name in _FIELDS}
    resumed = state.get("resumed")
    return Case.model_validate(fields if resumed is None else {**fields, "conversation": resumed})


def thread_of(state: State) -> Thread:
    shown = [
        Message(role="user" if m.type == "human" else "assistant", text=m.text.strip(), id=m.id or "")
        for m in state.get("messages", [])
        if m.type in ("human", "ai") and m.text.strip()
    ]
    kept, truncated = state.get("conversation", []), state.get("truncated", False)
    if "request" not in state:
        return Thread(kept, shown, truncated)
    if not (last := case_of(state)).outcome:  # it failed, but its calls were made
        kept = threads.with_traffic(kept, last)
    return Thread(kept, shown, truncated, last.review_id or "", last.request.today)


def state_update(changes: Changes, state: State) -> State:
    """What a node changed, as an update of this state."""
    update: dict[str, Any] = {name: value for name, value in changes.items() if name in _FIELDS}
    if case := changes.get("case"):
        update = {**dict(case), "text": ""}
        update["resumed"] = update.pop("conversation")
    update |= {name: list(value) for name, value in update.items() if isinstance(value, tuple) and name != "settled"}
    if reply := changes.get("reply"):
        id = uuid.uuid4().hex
        update |= {
            "outcome": reply.outcome,
            "text": reply.text,
            "citations": list(reply.citations),
            "calls": list(reply.calls),
            "review_id": reply.review_id,
            "settled": None,
            "messages": [AIMessage(reply.text, id=id)],
            "conversation": threads.with_reply(state.get("conversation", []), case or case_of(state), reply, id),
            "resumed": None,
        }
    return cast(State, update)


def intake_update(thread: Thread, changes: Changes, state: State) -> State:
    """The same for `intake`, which also brings the conversation up to date."""
    kept = list(thread.conversation)
    start: State = {"format": STATE_FORMAT, "conversation": kept, "truncated": thread.truncated}
    update = state_update(changes, start)
    messages = [*_to_match(state.get("messages", []), kept), *update.get("messages", [])]
    return {**start, "citations": [], "calls": [], **update, "messages": messages, "resumed": None}


def _to_match(messages: Sequence[AnyMessage], conversation: Sequence[Message]) -> list[Any]:
    """The update after which `messages` holds what was spoken in the conversation."""
    by_id, ids = {message.id or "": message for message in messages}, [m.id for m in conversation if m.spoken]
    if [id for id in by_id if id in ids] == ids:
        return [RemoveMessage(id=id) for id in by_id if id not in ids]
    return [RemoveMessage(id=REMOVE_ALL_MESSAGES), *(by_id[id] for id in ids if id in by_id)]
