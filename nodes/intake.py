"""Start a request with clean outputs, or pick up the one that a review left waiting."""

import uuid
from collections.abc import Sequence
from typing import Any

import structlog
from langchain_core.messages import AnyMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from hindgate.core.actions import Action
from hindgate.core.case import Case, Request
from hindgate.core.conversation import Message
from hindgate.core.evidence import Snapshot
from hindgate.core.state import STATE_FORMAT, State, case_of, state_of
from hindgate.core.values import Json
from hindgate.nodes.shared import answering
from hindgate.nodes.shared.replying import send
from hindgate.nodes.shared.run import Parts, Run
from hindgate.policies.answers import threads
from hindgate.policies.answers.conversation import request_fields

log = structlog.get_logger()
_UNREAD = Snapshot.of([], "off")


def intake(state: State, run: Run, parts: Parts) -> State:
    messages = state.get("messages", [])
    review, dropped = (parts.ledger.review(run.continues), ()) if run.continues else answering.take(state, run, parts)
    whole = _conversation(state, run)
    kept = threads.within(whole, parts.policy.limits)
    if len(kept) < len(whole):
        log.info("conversation_truncated", thread_id=run.thread_id, dropped=len(whole) - len(kept))
    truncated = len(kept) < len(whole) or state.get("truncated", False)
    known = {
        "truncated": truncated,
        "dropped": dropped,
        "previous": state["request"].today if "request" in state else None,
    }
    case = review.case if review else _new_case(messages, kept, run, parts, known)
    waits = review is not None and review.status == "open" and not run.continues
    update: State = {
        **state_of(case),
        "format": STATE_FORMAT,
        "messages": _to_match(messages, kept),
        "conversation": kept,
        "truncated": truncated,
        "resumed": None,
        "outcome": None,
        "text": "",
        "citations": [],
        "calls": [],
        "review_id": review.id if review and not waits else None,
        "settled": (review.kind, "open") if review and waits else None,
        "failure": "",
        "worker_ms": 0.0,
        "worker_tokens": 0,
    }
    if review and review.reply:
        sent = send(review.reply, update, run, parts)
        return update | sent | {"messages": [*update["messages"], *sent["messages"]]}
    return update


def _conversation(state: State, run: Run) -> list[Message]:
    kept = state.get("conversation", [])
    if "request" in state and not state.get("outcome"):  # the last request failed, but its calls were made
        kept = threads.with_traffic(kept, case_of(state))
    shown = [
        Message(role="user" if m.type == "human" else "assistant", text=m.text.strip(), id=m.id or "")
        for m in state.get("messages", [])
        if m.type in ("human", "ai") and m.text.strip()
    ]
    return threads.joined(kept, shown, run.given)


def _to_match(messages: Sequence[AnyMessage], conversation: Sequence[Message]) -> list[Any]:
    """The update after which `messages` holds what was spoken in the conversation."""
    by_id, ids = {message.id or "": message for message in messages}, [m.id for m in conversation if m.spoken]
    if [id for id in by_id if id in ids] == ids:
        return [RemoveMessage(id=id) for id in by_id if id not in ids]
    return [RemoveMessage(id=REMOVE_ALL_MESSAGES), *(by_id[id] for id in ids if id in by_id)]


def _new_case(messages: Sequence[AnyMessage], kept: Sequence[Message], run: Run, parts: Parts, known: Json) -> Case:
    stand_in = [Message(role="user", text=run.proposes.name)] if run.proposes else []
    fields = request_fields([*kept, *stand_in], parts.policy)
    role = parts.policy.agents[run.context.agent].instructions
    request = Request(
        id=run.context.request_id or (None if run.proposes else messages[-1].id) or uuid.uuid4().hex,
        thread_id=run.thread_id,
        agent=run.context.agent,
        memory=run.context.memory,
        judge=run.context.judge,
        only_act=run.proposes is not None,
        today=parts.clock(),
        **known,
        **fields | {"instructions": tuple(dict.fromkeys([role, *fields.get("instructions", ())]))},
    )
    return Case(request=request, evidence=_UNREAD, actions=(Action(call=run.proposes),) if run.proposes else ())
