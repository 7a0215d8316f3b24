"""A long queue, made quickly."""

from datetime import timedelta

from hindgate.core import Scope
from hindgate.graph.compiled import parts_of


def copies(agent, review_id, count):
    """Of an open review, for customer-1 and so on. Each expires a second before the last."""
    ledger, review = parts_of(agent.graph).ledger, agent.review(review_id)
    for n in range(1, count + 1):
        changes = {"scope": Scope(user=f"customer-{n}"), "expires_at": review.expires_at - timedelta(seconds=n)}
        ledger.open_review(review.model_copy(update={"id": f"r-{n:016}", **changes}), None)
