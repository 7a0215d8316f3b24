"""Who may settle a review, in what ways, and how its request then continues."""

from datetime import datetime

from hindgate.core.actions import Action
from hindgate.core.case import Case
from hindgate.core.errors import ConflictError, InputError, NotFoundError
from hindgate.core.reviews import Review, ReviewStatus, Settlement
from hindgate.core.values import Actor
from hindgate.policies.actions import proposals, tool_questions


def allowed_decisions(review: Review) -> list[str]:
    """Return the types of settlement that a review takes."""
    if review.kind == "effect":  # the write either happened or did not, so there is nothing to edit
        return ["approve", "reject"]
    return ["approve", "edit", "reject"]


def check_actor(review: Review, settlement: Settlement, actor: Actor) -> None:
    """Raise an `InputError` unless this person may make this decision on the review.

    A customer may settle only their own confirmations. An operator may settle any other review,
    and may reject a confirmation.
    """
    if actor.role == "user" and actor.name != review.scope.user:
        raise NotFoundError(f"{actor.name} has no review {review.id}; an operator needs role='operator'")
    if review.kind != "confirm" and actor.role != "operator":
        raise InputError(f"review {review.id} needs an operator; a customer cannot settle it")
    if review.kind == "confirm" and actor.role == "operator" and settlement.type != "reject":
        raise InputError(f"review {review.id} waits for the customer; an operator can only reject it")


def status_after(review: Review, settlement: Settlement, actor: Actor, now: datetime) -> ReviewStatus:
    """Return the status that a person's decision gives a review.

    Raises:
        InputError: The decision does not fit the review, or is not this person's to make.
        ConflictError: The review is closed or has expired, or the customer may have withdrawn.
    """
    check_actor(review, settlement, actor)
    if settlement.type not in allowed_decisions(review):
        raise InputError(f"review {review.id} takes approve (it happened) or reject (it did not)")
    wants_text = review.kind in ("question", "draft")
    if settlement.type == "edit" and wants_text != (settlement.text is not None):
        field = "text" if wants_text else "args"
        raise InputError(f"an edit of review {review.id} takes {field}")
    last_number = max([len(settlement.each), *(settlement.only or ())])
    if last_number > len(review.actions):
        raise InputError(f"review {review.id} has no call {last_number}; it lists {len(review.actions)}")
    if settlement.each and len(review.actions) == 1:
        raise InputError(f"review {review.id} lists one call, so give its decision without `each`")
    if settlement.share and not (settlement.message and actor.role == "operator"):
        raise InputError("`share` sends an operator's message to the customer; give one, or leave it out")
    if review.status != "open":
        raise ConflictError(f"review {review.id} is already {review.status}")
    if now >= review.expires_at:
        raise ConflictError(f"review {review.id} has expired; ask again for a new one")
    is_final_edit = settlement.type == "edit" and not _customer_always_confirms(review)
    if settlement.type == "approve" or is_final_edit:
        _check_withdrawals_seen(review, settlement)
    return settlement.status


def _customer_always_confirms(review: Review) -> bool:
    """Return whether the customer confirms every call of the review's tool, even if edited."""
    rules = review.action.rules if review.action else ()
    return any((result.rule, result.verdict) == ("approval", "confirm") for result in rules)


def _check_withdrawals_seen(review: Review, settlement: Settlement) -> None:
    """Raise `ConflictError` if the customer may have withdrawn in a message not yet seen.

    `settlement.seen` is the number of the last message that the person deciding has read.
    """
    last_seen = settlement.seen or 0
    unseen = [message for message in review.later if message.doubtful and message.number > last_seen]
    if unseen:
        words = " ".join(f'"{message.text}"' for message in unseen)
        fix = f"if the request still stands, decide again with seen={review.later[-1].number}"
        raise ConflictError(f"since review {review.id} opened, the customer has written: {words}; {fix}")


def case_after_decision(review: Review, happened: bool) -> Case:
    """Return a closed review's case, with an edit of its draft or the decision on each of its actions.

    Args:
        happened: For a review of a write that was in doubt, whether the write ran.
    """
    case = review.case
    if review.action is None:
        if review.settlement and review.settlement.text:
            draft = review.settlement.text
            return case.model_copy(update={"draft": draft, "drafts": (*case.drafts, draft)})
        return case
    actions = list(case.actions)
    for part in proposals.split(review):
        assert part.action
        decided = _apply_decision(part.action, part, happened)
        if len(review.actions) > 1:
            agreed_as = part.action.shown_description if part.status == "approved" else ""
            decided = decided.model_copy(update={"agreed_as": agreed_as})
        actions[case.actions.index(part.action)] = decided
    return case.model_copy(update={"actions": tuple(actions)})


def _apply_decision(action: Action, review: Review, happened: bool) -> Action:
    """Return a review's action after the decision: edited, ended, or ready to be checked again.

    Args:
        happened: For a review of a write that was in doubt, whether the write ran.
    """
    settlement = review.settlement
    by_operator = review.actor is not None and review.actor.role == "operator"
    message = ""
    private_note = ""
    if settlement and settlement.message:
        message = settlement.message
        if by_operator and not settlement.share:
            private_note = message

    if settlement and settlement.args is not None:
        edited_call = action.call.edited(settlement.args)
        return Action(call=edited_call, edited=by_operator, note=private_note)
    if review.kind == "effect" and review.case.request.only_act:
        # Only a worker or a person may propose the write again, so the action ends here.
        status = "executed" if happened else "failed"
        label = "Done" if happened else "Not done"
        result = f"{label}: {action.description}"
        return action.model_copy(update={"status": status, "result": result, "error": ""})
    if review.kind != "effect" and review.status in ("rejected", "void"):
        result = "An operator declined." if by_operator else f"The customer declined. {message}".strip()
        return action.model_copy(update={"status": "rejected", "result": result, "note": private_note})
    return tool_questions.restart_with_answer(action, settlement)  # to be checked again, against fresh records
