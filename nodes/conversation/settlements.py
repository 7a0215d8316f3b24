"""Closing a review in the ledger: by a person's decision, or with none."""

from typing import Literal

from hindgate.core.audit import Record
from hindgate.core.reviews import Review, Settlement
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Actor
from hindgate.nodes import audit_log
from hindgate.nodes.parts import Parts
from hindgate.policies import routes
from hindgate.policies.actions.settlements import status_after
from hindgate.policies.audit import entries
from hindgate.policies.replies import reply_text


async def settle(review: Review, settlement: Settlement, actor: Actor, parts: Parts) -> Review:
    """Store a person's decision on a review, and return the settled review.

    The decision and its audit entry are written in one transaction.
    """
    settled, record = apply_decision(review, settlement, actor, parts)
    await sql(parts.ledger.settle, settled, record)
    return settled


def apply_decision(review: Review, settlement: Settlement, actor: Actor, parts: Parts) -> tuple[Review, Record]:
    """Return the review as this decision leaves it, and the decision's audit record. Neither is stored."""
    status = status_after(review, settlement, actor, parts.clock())
    subject = audit_log.new_subject(review.case, review.scope, parts)
    next_node = routes.after_settlement(review.kind, status)
    record = entries.settlement_record(subject, review, settlement, actor, next_node)
    return review.model_copy(update={"status": status, "settlement": settlement, "actor": actor}), record


async def lapse(review: Review, status: Literal["expired", "void"], parts: Parts) -> Review:
    """Close a review that nobody decided, and return it. Its reply tells the customer, through the feed."""
    reply = reply_text.reply_for_lapsed_review(review, status == "expired", parts.policy)
    lapsed = review.model_copy(update={"status": status, "reply": reply})
    await sql(parts.ledger.settle, lapsed)
    return lapsed
