"""Who may settle a review, how, and what that makes of its case."""

from datetime import datetime

from hindgate.core.actions import Action
from hindgate.core.case import Case
from hindgate.core.errors import ConflictError, InputError, NotFoundError
from hindgate.core.reviews import Review, ReviewStatus, Settlement
from hindgate.core.values import Actor
from hindgate.policies.actions import tool_questions

STATUS: dict[str, ReviewStatus] = {"approve": "approved", "edit": "edited", "reject": "rejected"}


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
    if settlement.share and not (settlement.message and actor.role == "operator"):
        raise InputError("`share` sends an operator's message to the customer; give one, or leave it out")
    if review.status != "open":
        raise ConflictError(f"review {review.id} is already {review.status}")
    if now >= review.expires_at:
        raise ConflictError(f"review {review.id} has expired; ask again for a new one")
    if settlement.type == "approve" or (settlement.type == "edit" and not _customer_confirms(review)):
        _check_seen(review, settlement)
    return STATUS[settlement.type]


def _customer_confirms(review: Review) -> bool:
    """Whether every call of the review's tool is put to the customer, as an edited one then is."""
    rules = review.action.rules if review.action else ()
    return any((result.rule, result.verdict) == ("approval", "confirm") for result in rules)


def _check_seen(review: Review, settlement: Settlement) -> None:
    """Nobody lets an action go ahead without having read a message that may take it back."""
    unseen = [message for message in review.later if message.doubtful and message.number > (settlement.seen or 0)]
    if unseen:
        words = " ".join(f'"{message.text}"' for message in unseen)
        fix = f"if the request still stands, decide again with seen={review.later[-1].number}"
        raise ConflictError(f"since review {review.id} opened, the customer has written: {words}; {fix}")


def continued(review: Review, happened: bool) -> Case:
    """The case to carry on with. `happened` is the fate of an effect that was in doubt."""
    case, settlement = review.case, review.settlement
    if (action := review.action) is None:
        if settlement and settlement.text:
            return case.model_copy(update={"draft": settlement.text, "drafts": (*case.drafts, settlement.text)})
        return case
    index, operator = case.actions.index(action), bool(review.actor and review.actor.role == "operator")
    said = settlement.message or "" if settlement else ""
    note = said if operator and settlement and not settlement.share else ""
    if settlement and settlement.args is not None:
        action = Action(call=action.call.edited(settlement.args), edited=operator, note=note)
    elif review.kind == "effect" and case.request.only_act:  # only a worker or a person may propose it anew
        result = f"{'Done' if happened else 'Not done'}: {action.description}"
        action = action.model_copy(
            update={"status": "executed" if happened else "failed", "result": result, "error": ""}
        )
    elif review.kind != "effect" and review.status in ("rejected", "void"):
        result = "An operator declined." if operator else f"The customer declined. {said}".strip()
        action = action.model_copy(update={"status": "rejected", "result": result, "note": note})
    else:
        action = tool_questions.answered(action, settlement)  # to be checked again, against fresh records
    return case.model_copy(update={"actions": (*case.actions[:index], action, *case.actions[index + 1 :])})
