"""Start a request with clean outputs, or pick up the one that a review left waiting."""

from collections.abc import Sequence
from typing import Any

import structlog
from langchain_core.messages import AnyMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from hindgate.core.actions import Action
from hindgate.core.case import Case, Request
from hindgate.core.conversation import Message
from hindgate.core.errors import InputError
from hindgate.core.evidence import Snapshot
from hindgate.core.reviews import Review, Settlement
from hindgate.core.state import STATE_FORMAT, State, case_of, state_of
from hindgate.core.values import Actor
from hindgate.nodes import recording
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import speech, threads
from hindgate.policies.conversation import request_fields

log = structlog.get_logger()
_UNREAD = Snapshot.of([], "off")


def intake(state: State, run: Run, parts: Parts) -> State:
    messages = state.get("messages", [])
    review = parts.ledger.review(run.continues) if run.continues else _confirmed(state, run, parts)
    whole = _conversation(state, run)
    kept = threads.within(whole, parts.policy.limits)
    if dropped := len(whole) - len(kept):
        log.info("conversation_truncated", thread_id=run.thread_id, dropped=dropped)
    truncated = bool(dropped) or state.get("truncated", False)
    case = review.case if review else _new_case(messages, kept, truncated, run, parts)
    return {
        **state_of(case),
        "format": STATE_FORMAT,
        "messages": _to_match(messages, kept),
        "conversation": kept,
        "truncated": truncated,
        "resumed": None,
        "outcome": None,
        "text": "",
        "citations": [],
        "review_id": review.id if review else None,
        "settled": None,
        "worker_ms": 0.0,
        "worker_tokens": 0,
    }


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


def _new_case(messages: Sequence[AnyMessage], kept: Sequence[Message], truncated: bool, run: Run, parts: Parts) -> Case:
    if not run.proposes and (not messages or messages[-1].type != "human"):
        raise InputError("there is no message to answer; send one from the user")
    fields = {"message": run.proposes.name} if run.proposes else request_fields(kept, parts.policy)
    role = parts.policy.agents[run.context.agent].instructions
    request = Request(
        id=run.context.request_id or messages[-1].id or "",
        thread_id=run.thread_id,
        agent=run.context.agent,
        memory=run.context.memory,
        judge=run.context.judge,
        only_act=run.proposes is not None,
        today=parts.clock(),
        truncated=truncated,
        **fields | {"instructions": tuple(dict.fromkeys([role, *fields.get("instructions", ())]))},
    )
    return Case(request=request, evidence=_UNREAD, actions=(Action(call=run.proposes),) if run.proposes else ())


def _confirmed(state: State, run: Run, parts: Parts) -> Review | None:
    """A plain yes or no settles the proposal just shown. Any other message voids it.

    A settled review can add a second proposal, which the customer may not have seen. A yes is then for neither.
    """
    waiting = [r for r in parts.ledger.thread_reviews(run.thread_id, only_open=True) if r.kind == "confirm"]
    # A request that is sent again after a crash must not void the proposal that it made itself.
    waiting = [review for review in waiting if review.case.request.id != run.context.request_id]
    messages = state.get("messages", [])
    consent = None if run.proposes or not messages else speech.consent(messages[-1].text)
    if consent is None or len(waiting) != 1 or state.get("review_id", waiting[0].id) != waiting[0].id:
        for review in waiting:
            parts.ledger.settle(review.id, "void", None, None)
        return None
    review, now = waiting[0], parts.clock()
    if now >= review.expires_at:
        return parts.ledger.settle(review.id, "expired", None, None)
    settlement, actor = Settlement(type="approve" if consent else "reject"), Actor(name=run.scope.user)
    return recording.settle(review, settlement, actor, parts)
