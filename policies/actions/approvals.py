"""Whose approval an action still needs, and whether a person has already refused it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from hindgate.core.actions import Action, Call, RuleResult
from hindgate.core.case import Case, Request
from hindgate.core.reviews import Review
from hindgate.core.text import json_records
from hindgate.core.text.sentences import terms
from hindgate.policies.actions.descriptions import says_the_same
from hindgate.policies.actions.verdict_kinds import VERDICTS

ALREADY_DECIDED = "already_decided"
"""The name of the rule that denies a call which a person has just refused."""

_MOST_REFUSALS = 2  # of one tool in one request


def missing_approval(action: Action, approvals: Sequence[Review], now: datetime) -> Literal["confirm", "action"] | None:
    """Return the kind of review that the action needs next, or None if it has all its approvals.

    The customer's (`confirm`) comes first, then an operator's (`action`). A confirmation does not
    age while the operator's review that followed it is live.
    """
    covering = [approval for approval in approvals if _covers(approval, action)]
    confirmations = [review for review in covering if review.kind == "confirm"]
    by_operators = [review for review in covering if review.kind == "action" and now < review.expires_at]
    operator_asked_at = min([now, *(review.opened_at for review in by_operators)])
    is_confirmed = any(operator_asked_at < review.expires_at for review in confirmations)

    verdicts = {result.verdict for result in action.rules}
    if "confirm" in verdicts and not is_confirmed:
        return "confirm"
    if "review" in verdicts and not by_operators:
        return "action"
    return None


def _covers(approval: Review, action: Action) -> bool:
    """Return whether an approval holds for the action as it is now.

    A person agrees only to what they were shown: the same arguments, description and reasons, on
    the same version of the record.
    """
    shown = approval.action
    if shown is None or approval.version != action.version:
        return False
    if shown.call.args != action.call.args or not says_the_same(shown.description, action.description, action):
        return False
    reasons_for_it = [result for result in action.rules if VERDICTS[result.verdict].review == approval.kind]
    return all(_is_among(reason, shown.rules, action) for reason in reasons_for_it)


def _is_among(reason: RuleResult, shown_reasons: Sequence[RuleResult], action: Action) -> bool:
    """Return whether a rule's result on the action is one of those that a person was shown."""
    for shown in shown_reasons:
        texts = {"message": reason.message, "translation": reason.translation}
        is_otherwise_equal = shown.model_copy(update=texts) == reason
        if is_otherwise_equal and says_the_same(shown.message, reason.message, action):
            return True
    return False


def follows_an_edit(case: Case) -> bool:
    """Return whether the waiting call is an operator's edit. The customer may have left by then."""
    return bool(case.current_action and case.current_action.edited)


def find_approved_action(action: Action, approvals: Sequence[Review]) -> Action | None:
    """Return the action as the last approval showed it, so that the judge is not asked again.

    None means that there is no approval, or its call or record differed. Asking the judge again
    could only loosen what it said then.
    """
    shown = approvals[-1].action if approvals else None
    if shown and shown.call == action.call and approvals[-1].version == action.version:
        return shown
    return None


def deny_if_refused(action: Action, request: Request, refusals: Sequence[Review], now: datetime) -> list[RuleResult]:
    """Return one denial if a person has just refused this call or one like it, or else [].

    A tool that was refused twice in one request is denied too, whatever its arguments, unless this
    call was proposed beside the refused ones or is a person's own edit.

    Args:
        refusals: The thread's reviews that a person rejected or edited.
    """
    of_same_call = []
    of_similar_call = []
    in_this_request = []
    for refusal in refusals:
        if refusal.action is None or not _still_applies(refusal, action, request, now):
            continue
        refused_call = refusal.action.call
        if refused_call.repeats(action.call):
            of_same_call.append(refusal)
        if action.call in [proposed.call for proposed in refusal.case.actions]:
            continue  # proposed beside the refused call, so it is no way around the refusal
        if _is_similar(action, refused_call, refusal, request):
            of_similar_call.append(refusal)
        if refusal.case.request.id == request.id:
            in_this_request.append(refusal)

    matching = of_same_call + of_similar_call
    if not matching and len(in_this_request) < _MOST_REFUSALS:
        return []
    last_refusal = matching[-1] if matching else in_this_request[-1]
    verb = "changed" if last_refusal.status == "edited" else "declined"
    message = f"A person has just {verb} this, and is not asked again."
    return [RuleResult(rule=ALREADY_DECIDED, verdict="deny", message=message)]


def _still_applies(refusal: Review, action: Action, request: Request, now: datetime) -> bool:
    """Return whether a refusal is about the action's tool, and is still in force.

    A customer may think again in their next message. An operator's refusal holds on the thread
    until its review would have expired, or the record changes.
    """
    if refusal.action is None or refusal.action.call.name != action.call.name:
        return False
    if refusal.kind == "effect" or is_edit_from(action.call, refusal):
        return False
    if refusal.case.request.id == request.id:
        return True
    return refusal.kind == "action" and now < refusal.expires_at and refusal.version == action.version


def is_edit_from(call: Call, review: Review) -> bool:
    """Return whether the call is the one that a person made by editing the review's call."""
    if review.action is None or review.settlement is None or review.settlement.args is None:
        return False
    return review.action.call.edited(review.settlement.args) == call


def _is_similar(action: Action, refused_call: Call, refusal: Review, request: Request) -> bool:
    """Return whether the action only proposes a refused call again, with no change that matters.

    It does if its description is the same and the customer has said nothing since, or if none of
    its arguments has a real change. `refused_call` is the call of `refusal`, and `request` is the
    one that proposes the action.
    """
    is_same_request = refusal.case.request.id == request.id
    customer_terms = frozenset() if is_same_request else terms(request.message)
    reads_the_same = refusal.action and says_the_same(refusal.action.description, action.description, action)
    if reads_the_same and not customer_terms:
        return True

    def is_real_change(name: str) -> bool:
        """Return whether the argument with this name differs enough to make a new proposal."""
        new_value = action.call.args.get(name)
        old_value = refused_call.args.get(name)
        if new_value == old_value:
            return False
        names_an_id = bool(json_records.tree({name: 1}).ids)  # any value would do
        if names_an_id:
            return True
        if type(new_value) in (int, float) and isinstance(old_value, int | float):
            if refusal.status == "edited" and is_same_request:
                return False  # a person has just chosen the amount
            asks_operator_for_more = refusal.kind == "action" and old_value < action.call.args[name]
            return not asks_operator_for_more
        return not _is_rewording(new_value, old_value, customer_terms)

    return not any(map(is_real_change, action.call.args | refused_call.args))


def _is_rewording(new_value: Any, old_value: Any, customer_terms: frozenset[str]) -> bool:
    """Return whether a changed argument is only free text that the worker has put in other words.

    An argument is free text if either of its values has a space. It is no rewording if it has new
    words, and all its words are in the customer's latest message (`customer_terms`).
    """
    if isinstance(new_value, str):
        has_new_words = bool(terms(new_value) - terms(str(old_value)))
        if has_new_words and terms(new_value) <= customer_terms:
            return False
    return any(isinstance(value, str) and " " in value for value in (new_value, old_value))
