"""Wait for a person, then carry on from what the ledger says they decided.

Whoever runs this node may let a person answer in its own way, as the graph does with an interrupt. That answer
carries no authority: it is checked and written to the ledger first, and only the ledger is read here.
"""

from hindgate.core.case import Case
from hindgate.core.errors import NotFoundError
from hindgate.core.runtime.waiting import sql
from hindgate.nodes.actions import effects
from hindgate.nodes.run import Changes, Parts, Run
from hindgate.policies.actions import settlements
from hindgate.policies.conversation import speech, threads
from hindgate.policies.replies import reply_text


async def human_review(case: Case, run: Run, parts: Parts) -> Changes:
    review = await sql(parts.ledger.review, case.review_id or "")
    if review.scope != run.scope or review.case.request.thread_id != run.thread_id:
        raise NotFoundError(f"this thread has no review {review.id}")
    if review.status == "open":
        return {"waits_for": review}
    cost = {"worker_ms": case.worker_ms, "worker_tokens": case.worker_tokens}
    happened = review.kind == "effect" and await effects.conclude_by_hand(review, run, parts)
    case, said = settlements.continued(review, happened), review.settlement
    if review.answer and speech.consent(review.answer) is None:  # it may say more than yes
        case = threads.after_answer(case, reply_text.waiting(review.case, parts.policy.wording)[1], review.answer)
    shared = said.message if said and said.share else None
    request = case.request.model_copy(update={"today": parts.clock(), "dropped": (), "shared_note": shared or ""})
    if not request.instructions and (role := parts.policy.agents.get(request.agent)):
        request = request.model_copy(update={"instructions": (role.instructions,)})
    now = {"request": request, "review_id": review.id, "settled": (review.kind, review.status)}
    return {"case": case.model_copy(update=now | cost)}
