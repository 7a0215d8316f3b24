"""What each verdict on a call means: how strict it is, whom it asks, and how the audit log names it."""

from typing import NamedTuple

from hindgate.core.actions import Verdict
from hindgate.core.audit import Ruled
from hindgate.core.reviews import ReviewKind


class VerdictKind(NamedTuple):
    """One row of `VERDICTS`.

    Attributes:
        strictness: Of several rules' verdicts on a call, the strictest wins.
        audited_as: The `action` of the audit entry for a call that this verdict stops.
        review: The kind of review that the call must pass first, if it needs a person's approval.
        reason: What that person is told when the tool's own `approval` asks for them.
    """

    strictness: int
    audited_as: Ruled
    review: ReviewKind | None = None
    reason: str = ""


VERDICTS: dict[Verdict, VerdictKind] = {
    "allow": VerdictKind(0, "ALLOW"),
    "confirm": VerdictKind(1, "REQUIRE_APPROVAL", review="confirm", reason="The customer must confirm."),
    "review": VerdictKind(2, "REFER", review="action", reason="An operator must approve."),
    "deny": VerdictKind(3, "DENY"),
}


def verdict_behind(review_kind: ReviewKind) -> Verdict:
    """Return the verdict that opens a review of this kind, as `review` does one of the kind `action`."""
    return next(verdict for verdict, kind in VERDICTS.items() if kind.review == review_kind)
