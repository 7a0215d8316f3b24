"""What people have already decided about an action: whose approval it still needs, and who has refused it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from hindgate.core import records
from hindgate.core.actions import Action, Call, RuleResult
from hindgate.core.case import Case
from hindgate.core.reviews import Review

DECIDED = "already_decided"
_MOST_REFUSALS = 2


def _covers(approval: Review, action: Action) -> bool:
    """A person agrees to what they were shown: these words and reasons, on this version of the record."""
    shown, verdict = approval.action, "confirm" if approval.kind == "confirm" else "review"
    return (
        shown is not None
        and (approval.version, shown.description) == (action.version, action.description)
        and all(result in shown.rules for result in action.rules if result.verdict == verdict)
    )


def missing_approval(action: Action, approvals: Sequence[Review], now: datetime) -> Literal["confirm", "action"] | None:
    """The next approval that the action needs: the customer's first, then an operator's.

    A confirmation does not age while the operator's review that followed it is live.
    """
    covering = [approval for approval in approvals if _covers(approval, action)]
    operators = [r for r in covering if r.kind == "action" and now < r.expires_at]
    asked_at = min([now, *(r.opened_at for r in operators)])
    needed = {result.verdict for result in action.rules}
    if "confirm" in needed and not any(r.kind == "confirm" and asked_at < r.expires_at for r in covering):
        return "confirm"
    return "action" if "review" in needed and not operators else None


def follows_an_edit(case: Case) -> bool:
    """An operator proposed the waiting call, at a time when the customer was perhaps long gone."""
    return bool(case.current_action and case.current_action.edited)


def as_shown(action: Action, approvals: Sequence[Review]) -> Action | None:
    """This proposal as it was put to a person. What the judge said then stands: asking again could only loosen it."""
    held = (review.action for review in approvals[-1:])
    return next((each for each in held if each and (each.call, each.version) == (action.call, action.version)), None)


def refused_before(action: Action, request_id: str, refusals: Sequence[Review], now: datetime) -> list[RuleResult]:
    """A denial, if a person has just said no to this call. A customer may think again in their next message.

    An operator's no stands on the thread while its review would have, unless the record changes.
    """
    standing = [
        (review, refused.call)
        for review in refusals
        if (refused := review.action) and refused.call.name == action.call.name and review.kind != "effect"
        if not (review.settlement and review.settlement.args == action.call.args)
        if review.case.request.id == request_id
        or (review.kind == "action" and now < review.expires_at and review.version == action.version)
    ]
    # A call that was proposed beside the refused one is no answer to the refusal.
    later = [(r, call) for r, call in standing if action.call not in [each.call for each in r.case.actions]]
    again = [review for review, call in standing if call == action.call]
    again += [review for review, call in later if _asks_again(action.call, call, review)]
    in_this_request = [review for review, _ in later if review.case.request.id == request_id]
    if not again and len(in_this_request) < _MOST_REFUSALS:
        return []
    did = "changed" if (again or in_this_request)[-1].status == "edited" else "declined"
    return [RuleResult(rule=DECIDED, verdict="deny", message=f"A person has just {did} this, and is not asked again.")]


def _asks_again(new: Call, old: Call, review: Review) -> bool:
    """Other words in free text make no new proposal. Nor does a higher amount for an operator, or any after an edit."""

    def same(name: str) -> bool:
        one, other = new.args.get(name), old.args.get(name)
        if one == other or records.tree({name: 1}).ids:
            return one == other
        if type(one) in (int, float) and isinstance(other, int | float):
            return review.status == "edited" or (review.kind == "action" and other < new.args[name])
        return any(isinstance(each, str) and " " in each for each in (one, other))

    return all(map(same, new.args | old.args))
