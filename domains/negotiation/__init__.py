"""A buyer's brief before a vendor renewal, written as you would write your own domain."""

from hindgate.core import Review

ROLE = "buyer"


def owns(review: Review) -> bool:
    """Return whether a review is of a brief."""
    return review.case.request.agent == ROLE
