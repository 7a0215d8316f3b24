"""What people have already decided about an action: whose approval it still needs, and who has refused it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from hindgate.core.actions import Action, Call, RuleResult
from hindgate.core.case import Case, Request
from hindgate.core.reviews import Review
from hindgate.core.text import json_records
from hindgate.core.text.sentences import terms

DECIDED = "already_decided"
_MOST_REFUSALS = 2


def _covers(approval: Review, action: Action) -> bool:
    """A person agrees to what they were shown: these arguments, words and reasons, on this version of the record."""
    shown, verdict = approval.action, "confirm" if approval.kind == "confirm" else "review"
    return (
        shown is not None
        and (approval.version, shown.description) == (action.version, action.description)
        and shown.call.args == action.call.args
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


def refused_before(action: Action, request: Request, refusals: Sequence[Review], now: datetime) -> list[RuleResult]:
    """A denial, if a person has just said no to this call. A customer may think again in their next message.

    An operator's no stands on the thread while its review would have, unless the record changes.
    """
    standing = [
        (review, refused.call)
        for review in refusals
        if (refused := review.action) and refused.call.name == action.call.name and review.kind != "effect"
        if not _is_its_edit(action.call, review)
        if review.case.request.id == request.id
        or (review.kind == "action" and now < review.expires_at and review.version == action.version)
    ]
    # A call that was proposed beside the refused one is no answer to the refusal.
    later = [(r, call) for r, call in standing if action.call not in [each.call for each in r.case.actions]]
    again = [review for review, call in standing if call.repeats(action.call)]
    again += [review for review, call in later if _asks_again(action, call, review, request)]
    in_this_request = [review for review, _ in later if review.case.request.id == request.id]
    if not again and len(in_this_request) < _MOST_REFUSALS:
        return []
    did = "changed" if (again or in_this_request)[-1].status == "edited" else "declined"
    return [RuleResult(rule=DECIDED, verdict="deny", message=f"A person has just {did} this, and is not asked again.")]


def _is_its_edit(call: Call, review: Review) -> bool:
    """Whether the call is what a person made of the review's call."""
    if review.action is None or review.settlement is None or review.settlement.args is None:
        return False
    return review.action.call.edited(review.settlement.args) == call


def _asks_again(action: Action, old: Call, review: Review, request: Request) -> bool:
    """A call that reads the same is no new proposal, and nor is one with other words in free text, unless the customer
    has since supplied them. For an operator nor is a higher amount, or any, just after an edit."""
    same_request = review.case.request.id == request.id
    supplied = frozenset() if same_request else terms(request.message)

    def same(name: str) -> bool:
        one, other = action.call.args.get(name), old.args.get(name)
        if one == other or json_records.tree({name: 1}).ids:
            return one == other
        if type(one) in (int, float) and isinstance(other, int | float):
            return (review.status == "edited" and same_request) or (
                review.kind == "action" and other < action.call.args[name]
            )
        is_new = isinstance(one, str) and terms(one) - terms(str(other)) and terms(one) <= supplied
        return not is_new and any(isinstance(each, str) and " " in each for each in (one, other))

    reads_the_same = review.action is not None and review.action.description == action.description
    return (reads_the_same and not supplied) or all(map(same, action.call.args | old.args))
