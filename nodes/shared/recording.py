"""Putting decisions on record. If that fails, the error ends the request before anything is done."""

import uuid
from typing import Literal

from hindgate.core.audit import Record
from hindgate.core.case import Case
from hindgate.core.reviews import Review, Settlement
from hindgate.core.state import State, case_of
from hindgate.core.values import Actor, Scope
from hindgate.nodes.shared.run import Parts, Run
from hindgate.policies.actions import settling
from hindgate.policies.answers import replies
from hindgate.policies.audit import auditing


def subject(case: Case, scope: Scope, parts: Parts) -> auditing.Subject:
    return auditing.Subject(uuid.uuid4().hex, parts.clock(), case, scope, parts.policy)


def record(entry: Record, case: Case, parts: Parts) -> None:
    parts.ledger.record(entry)
    if case.request.memory:
        parts.recorded()


def record_gate(state: State, route: str, run: Run, parts: Parts) -> None:
    case = case_of(state)
    record(auditing.of_gate(subject(case, run.scope, parts), route), case, parts)


def settle(review: Review, settlement: Settlement, actor: Actor, parts: Parts) -> Review:
    """The decision and its audit entry are one transaction."""
    settled, entry = decided(review, settlement, actor, parts)
    parts.ledger.settle(settled, entry)
    return settled


def decided(review: Review, settlement: Settlement, actor: Actor, parts: Parts) -> tuple[Review, Record]:
    status = settling.status_after(review, settlement, actor, parts.clock())
    entry = auditing.of_settlement(subject(review.case, review.scope, parts), review, settlement, actor)
    return review.model_copy(update={"status": status, "settlement": settlement, "actor": actor}), entry


def lapse(review: Review, status: Literal["expired", "void"], parts: Parts) -> Review:
    """Close a review that nobody decided, and tell the customer through the feed."""
    told = replies.lapsed(review, status == "expired", parts.policy)
    parts.ledger.settle(lapsed := review.model_copy(update={"status": status, "reply": told}))
    return lapsed
