"""Who may settle a review, and how."""

from datetime import datetime

from hindgate.core.errors import ConflictError, InputError, NotFoundError
from hindgate.core.reviews import Review, ReviewStatus, Settlement
from hindgate.core.values import Actor

_STATUS: dict[str, ReviewStatus] = {"approve": "approved", "edit": "edited", "reject": "rejected"}


def allowed_decisions(review: Review) -> list[str]:
    return ["approve", "reject"] if review.kind == "effect" else ["approve", "edit", "reject"]


def check_actor(review: Review, settlement: Settlement, actor: Actor) -> None:
    if actor.role == "user" and actor.name != review.scope.user:
        raise NotFoundError(f"{actor.name} has no review {review.id}; an operator needs role='operator'")
    if review.kind != "confirm" and actor.role != "operator":
        raise InputError(f"review {review.id} needs an operator; a customer cannot settle it")
    if review.kind == "confirm" and actor.role == "operator" and settlement.type != "reject":
        raise InputError(f"review {review.id} waits for the customer; an operator can only reject it")


def status_after(review: Review, settlement: Settlement, actor: Actor, now: datetime) -> ReviewStatus:
    """The review's new status. Raises if this actor cannot settle it so, or not any more."""
    check_actor(review, settlement, actor)
    if settlement.type not in allowed_decisions(review):
        raise InputError(f"review {review.id} takes approve (it happened) or reject (it did not)")
    wants_text = review.kind in ("question", "draft")
    if settlement.type == "edit" and wants_text != (settlement.text is not None):
        raise InputError(f"an edit of review {review.id} takes {'text' if wants_text else 'args'}")
    if review.status != "open":
        raise ConflictError(f"review {review.id} is already {review.status}")
    if now >= review.expires_at:
        raise ConflictError(f"review {review.id} has expired; ask again for a new one")
    return _STATUS[settlement.type]
