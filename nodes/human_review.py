"""Wait for a person, then carry on from what the ledger says they decided.

The interrupt lets Studio answer, but its resume value carries no authority: the graph's door has
by then checked the decision and written it to the ledger, and only the ledger is read here.
"""

from typing import Any

from langgraph.types import interrupt

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.errors import NotFoundError
from hindgate.core.reviews import Review
from hindgate.core.state import State, state_of
from hindgate.nodes import effects
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import settling


def human_review(state: State, run: Run, parts: Parts) -> State:
    review = parts.ledger.review(state["review_id"] or "")
    if review.scope != run.scope or review.case.request.thread_id != run.thread_id:
        raise NotFoundError(f"this thread has no review {review.id}")
    while review.status == "open":
        interrupt(_request(review))
        review = parts.ledger.review(review.id)
    happened = review.kind == "effect" and effects.conclude_by_hand(review, parts)
    case = _continued(review, happened)
    request = case.request.model_copy(update={"today": parts.clock()})
    if not request.instructions and (role := parts.policy.agents.get(request.agent)):
        request = request.model_copy(update={"instructions": (role.instructions,)})
    return {
        **state_of(case),
        "request": request,
        "settled": (review.kind, review.status),
        "outcome": None,
        "text": "",
    }


def _request(review: Review) -> dict[str, Any]:
    """LangChain's approval shape. It never holds the draft."""
    if (action := review.action) is None:
        name, args, description = "reply", {"text": ""}, f"Held for an operator: {', '.join(review.reasons)}"
    else:
        name, args, description = action.call.name, action.call.args, action.description
        if review.kind == "effect":
            description = f"Did this happen? Approve if it did, reject if not. {description}"
    return {
        "review_id": review.id,
        "action_requests": [{"name": name, "args": args, "description": description}],
        "review_configs": [{"action_name": name, "allowed_decisions": settling.allowed_decisions(review)}],
    }


def _continued(review: Review, happened: bool) -> Case:
    case, settlement = review.case, review.settlement
    if (action := review.action) is None:
        if settlement and settlement.text:
            return case.model_copy(update={"draft": settlement.text, "drafts": (*case.drafts, settlement.text)})
        return case
    index = case.actions.index(action)
    if settlement and settlement.args is not None:
        action = Action(call=Call(name=action.call.name, args=settlement.args))
    elif review.kind == "effect" and case.request.only_act:  # only a worker or a person may propose it anew
        result = f"{'Done' if happened else 'Not done'}: {action.description}"
        action = action.model_copy(update={"status": "executed" if happened else "failed", "result": result})
    elif review.kind != "effect" and review.status in ("rejected", "void"):
        who = "An operator" if review.actor and review.actor.role == "operator" else "The customer"
        why = settlement.message if settlement and settlement.message else ""
        action = action.model_copy(update={"status": "rejected", "result": f"{who} declined. {why}".strip()})
    else:
        action = Action(call=action.call)  # to be checked again, against fresh records
    return case.model_copy(update={"actions": (*case.actions[:index], action, *case.actions[index + 1 :])})
