"""The `human_review` node: wait for a person, then carry on from what the ledger says they decided.

Whoever runs this node may let a person answer in its own way, as the graph does with an interrupt. That
answer carries no authority: it is checked and written to the ledger first, and only the ledger is read here.
"""

from hindgate.core.case import Case, Request
from hindgate.core.errors import NotFoundError
from hindgate.core.reviews import Settlement
from hindgate.core.runtime.waiting import sql
from hindgate.nodes.actions import effects
from hindgate.nodes.node import Changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import settlements
from hindgate.policies.conversation import speech, threads
from hindgate.policies.replies import reply_text


async def human_review(case: Case, run: Run, parts: Parts) -> Changes:
    """Return the review's stored case with the person's decision applied, or `waits_for` while it is open.

    Raises:
        NotFoundError: The case names a review of another user or thread.
    """
    review = await sql(parts.ledger.review, case.review_id or "")
    if review.scope != run.scope or review.case.request.thread_id != run.thread_id:
        raise NotFoundError(f"this thread has no review {review.id}")
    if review.status == "open":
        return {"waits_for": review}

    write_happened = review.kind == "effect" and await effects.apply_operators_finding(review, run, parts)
    continued = settlements.case_after_decision(review, write_happened)
    if review.answer and speech.consent(review.answer) is None:  # the answer may say more than yes
        question = reply_text.needed_review(review.case, parts.policy.wording_for(review.case.request)).text
        continued = threads.with_confirmation_answer(continued, question, review.answer)
    fields = {
        "request": _brought_up_to_date(continued.request, review.settlement, parts),
        "review_id": review.id,
        "settled": (review.kind, review.status),
        "worker_ms": case.worker_ms,
        "worker_tokens": case.worker_tokens,
    }
    return {"case": continued.model_copy(update=fields)}


def _brought_up_to_date(request: Request, settlement: Settlement | None, parts: Parts) -> Request:
    """Return a stored request as it carries on: with today's date, and any note that the operator shares.

    Its dropped calls go, since the reply that opened the review told of them.
    """
    shared_note = settlement.message if settlement and settlement.share else None
    request = request.model_copy(update={"today": parts.clock(), "dropped": (), "shared_note": shared_note or ""})
    role = parts.policy.agents.get(request.agent)
    if role and not request.instructions:  # the first release stored none
        return request.model_copy(update={"instructions": (role.instructions,)})
    return request
