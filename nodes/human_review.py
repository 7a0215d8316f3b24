"""Wait for a person, then carry on from what the ledger says they decided.

The interrupt lets Studio answer, but its resume value carries no authority: the graph's door has
by then checked the decision and written it to the ledger, and only the ledger is read here.
"""

from typing import Any

from langgraph.types import interrupt

from hindgate.core.errors import NotFoundError
from hindgate.core.reviews import Review
from hindgate.core.state import State, state_of
from hindgate.nodes.shared import effects
from hindgate.nodes.shared.run import Parts, Run
from hindgate.policies.actions import settling
from hindgate.policies.answers import replies, speech, threads


def human_review(state: State, run: Run, parts: Parts) -> State:
    review = parts.ledger.review(state["review_id"] or "")
    if review.scope != run.scope or review.case.request.thread_id != run.thread_id:
        raise NotFoundError(f"this thread has no review {review.id}")
    while review.status == "open":
        interrupt(_request(review))
        review = parts.ledger.review(review.id)
    happened = review.kind == "effect" and effects.conclude_by_hand(review, parts)
    case, said = settling.continued(review, happened), review.settlement
    if review.answer and speech.consent(review.answer) is None:  # it may say more than yes
        case = threads.after_answer(case, replies.waiting(review.case, parts.policy.wording)[1], review.answer)
    shared = said.message if said and said.share else None
    request = case.request.model_copy(update={"today": parts.clock(), "dropped": (), "shared_note": shared or ""})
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
            description = f"Did this happen? Approve if it did, reject if not. {description} {action.outcome.text}"
    return {
        "review_id": review.id,
        "action_requests": [{"name": name, "args": args, "description": description}],
        "review_configs": [{"action_name": name, "allowed_decisions": settling.allowed_decisions(review)}],
    }
