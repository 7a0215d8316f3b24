"""Start a request with clean outputs, or pick up the one that a review left waiting."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AnyMessage, RemoveMessage

from hindgate.core.actions import Action
from hindgate.core.case import Case, Request
from hindgate.core.errors import InputError
from hindgate.core.evidence import Snapshot
from hindgate.core.reviews import Review, Settlement
from hindgate.core.state import STATE_FORMAT, State, state_of
from hindgate.core.text import uncited
from hindgate.core.values import Actor, Turn
from hindgate.nodes import recording
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import speech

_UNREAD = Snapshot.of([], "off")


def intake(state: State, run: Run, parts: Parts) -> State:
    messages = state.get("messages", [])
    kept = parts.policy.limits.dialogue_turns + 1
    dropped: list[Any] = [RemoveMessage(id=message.id or "") for message in messages[:-kept]]
    review = parts.ledger.review(run.continues) if run.continues else _confirmed(state, run, parts)
    return {
        **state_of(review.case if review else _new_case(messages[-kept:], run)),
        "format": STATE_FORMAT,
        "messages": dropped,
        "outcome": None,
        "text": "",
        "citations": [],
        "review_id": review.id if review else None,
        "settled": None,
        "worker_ms": 0.0,
        "worker_tokens": 0,
    }


def _new_case(messages: Sequence[AnyMessage], run: Run) -> Case:
    if not run.proposes and (not messages or messages[-1].type != "human"):
        raise InputError("there is no message to answer; send one from the user")
    # Citations in earlier replies name an earlier snapshot, and would mislead the worker.
    dialogue = tuple(
        Turn(role="user", text=str(m.text)) if m.type == "human" else Turn(role="assistant", text=uncited(m.text))
        for m in messages[:-1]
        if m.type in ("human", "ai")
    )
    request = Request(
        id=run.context.request_id or messages[-1].id or "",
        thread_id=run.thread_id,
        message=run.proposes.name if run.proposes else messages[-1].text.strip(),
        dialogue=dialogue,
        agent=run.context.agent,
        memory=run.context.memory,
        judge=run.context.judge,
        only_act=run.proposes is not None,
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
