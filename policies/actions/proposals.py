"""A proposal of several writes: which it lists, and what a decision on it means for each of them.

The ledger keeps such a proposal as one review. `split` makes a review of each of its calls, so that
the code for approvals and refusals needs to know only of single calls.
"""

from collections.abc import Iterable, Sequence

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.reviews import Effect, Review
from hindgate.policies.actions import repeats, shared_records


def opens_a_proposal(action: Action) -> bool:
    """Return whether a checked call waits for a yes that later writes of its message may share.

    An operator's edit is put to the customer alone, since it comes outside the conversation.
    """
    return bool(action.write) and action.waits_for == "confirm" and not action.edited


def may_join(call: Call, listed: Sequence[Action]) -> bool:
    """Return whether a call is worth checking for a place in a proposal: it repeats none that is listed."""
    return not any(call.repeats(action.call) for action in listed)


def needs_a_yes(action: Action) -> bool:
    """Return whether a checked call may run once the customer agrees, and perhaps an operator too."""
    return action.status == "proposed" and any(result.verdict == "confirm" for result in action.rules)


def split(review: Review) -> list[Review]:
    """Return a review of each call that this one lists, with the decision on that call alone.

    A call that the decision passes over is `open`. Any review of one thing comes back as it is.
    """
    if len(review.actions) < 2:
        return [review]
    parts = []
    for number, action in enumerate(review.actions, 1):
        others = [other.without_verdict() for other in review.case.actions if other is not action]
        fields = {
            "case": review.case.model_copy(update={"actions": (action, *others)}),
            "call_hash": action.call.hash(review.scope),
            "version": action.version,
        }
        if review.settlement:
            decision = review.settlement.for_call(number)
            fields |= {"settlement": decision, "status": decision.status if decision else "open"}
        parts.append(review.model_copy(update=fields))
    return parts


def agreed_actions(review: Review) -> list[Action]:
    """Return the calls of a review that were approved, in order."""
    return [part.action for part in split(review) if part.status == "approved" and part.action]


def refusals(reviews: Iterable[Review]) -> list[Review]:
    """Return a review of each call that a person has rejected or edited in these reviews."""
    parts = (part for review in reviews for part in split(review))
    return [part for part in parts if part.action and part.status in ("rejected", "edited")]


def standing_approvals(action: Action, reviews: Sequence[Review], effects: Sequence[Effect]) -> list[Review]:
    """Return a review for each approval of this call that nothing has overtaken, oldest first.

    A customer's yes is overtaken if they were asked about the call again and did not agree.

    Args:
        reviews: All those of the action's request, oldest first.
        effects: The ledger's effects on the action's thread.
    """
    approvals: list[Review] = []
    for position, review in enumerate(reviews):
        part = _part_for(action.call, review)
        if part is None or review.status == "open":
            continue
        if part.status != "approved":
            if part.kind == "confirm":
                approvals = [approval for approval in approvals if approval.kind != "confirm"]
        elif len(review.actions) < 2:
            approvals.append(part)
        elif shared_yes := _shared_yes(action, part, review, reviews[position + 1 :], effects):
            approvals.append(shared_yes)
    return approvals


def _part_for(call: Call, review: Review) -> Review | None:
    """Return the review of this call alone, or None if the review does not list it."""
    return next((part for part in split(review) if part.call_hash == call.hash(review.scope)), None)


def _shared_yes(
    action: Action, part: Review, proposal: Review, later_reviews: Sequence[Review], effects: Sequence[Effect]
) -> Review | None:
    """Return one call's approval as it stands now that the proposal's earlier writes have had their turn.

    The customer agreed to the writes together. So return None, which has them asked again, if an
    earlier one did not run, or if they may have had second thoughts while it waited for an operator.

    Args:
        action: The call as it has just been checked.
        part: The review of that call alone, as `split` gives it for the `proposal`.
        later_reviews: Those that the request has had since the proposal.
    """
    assert part.action
    agreed = agreed_actions(proposal)
    earlier_writes = agreed[: agreed.index(part.action)]
    version = part.version
    for write in earlier_writes:
        effect = _effect_of(write.call, proposal, effects)
        if effect is None or effect.status != "executed":
            return None
        # That write found the record as the customer saw it, so the change since then is taken for its own.
        if _is_same_record(write, part.action) and effect.version == write.version:
            version = action.version

    expires_at = part.expires_at
    for review in later_reviews:
        if review.call_hash == part.call_hash:
            continue
        if review.later or review.kind == "effect":  # nobody has read what the customer wrote with this call in mind
            return None
        if review.kind == "action" and review.opened_at < expires_at:  # a yes does not age while an operator decides
            expires_at = max(expires_at, review.expires_at)
    return part.model_copy(update={"version": version, "expires_at": expires_at})


def _effect_of(call: Call, review: Review, effects: Sequence[Effect]) -> Effect | None:
    """Return the ledger's effect for a call of the review's request, or None if it has none."""
    request = review.case.request
    for effect in effects:
        if (effect.thread_id, effect.request_id, effect.call) == (request.thread_id, request.id, call):
            return effect
    return None


def _is_same_record(one: Action, other: Action) -> bool:
    """Return whether two calls that were checked together are about the same record.

    Its ids tell, and so does a digest. A record's own `version`, such as 1, does not.
    """
    if shared_records.have_the_same_ids(one, other):
        return True
    is_a_digest = one.record.get("version") is None
    return one.version == other.version and (is_a_digest or one.record == other.record)


def with_agreed_writes_told(call: Call, reviews: Sequence[Review], effects: Sequence[Effect]) -> list[Effect]:
    """Return the effects, with `untold` cleared on each write that was agreed to together with this call.

    The customer asked for both, so the call does not repeat that write, whatever they have heard of it.
    """
    keys = set()
    for review in reviews:
        agreed_calls = [action.call for action in agreed_actions(review)]
        if call in agreed_calls:
            keys |= {effect.key for other in agreed_calls if (effect := _effect_of(other, review, effects))}
    return [effect.model_copy(update={"untold": False}) if effect.key in keys else effect for effect in effects]


def with_started_writes(case: Case, started: Sequence[Effect]) -> Case:
    """Return a review's stored case with the fate of each of its calls that has since `started`."""
    fates = [repeats.action_of(effect) for effect in started]
    actions = [next((fate for fate in fates if fate.call == action.call), action) for action in case.actions]
    return case.model_copy(update={"actions": tuple(actions)})
