"""Open a review in the ledger, and tell the customer that the request waits."""

from datetime import timedelta

from hindgate.core.case import Case, Reply
from hindgate.core.reviews import Review
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import digest
from hindgate.nodes.replies.delivery import send
from hindgate.nodes.run import Changes, Parts, Run
from hindgate.policies.actions import approvals
from hindgate.policies.replies import reply_text

_NEVER = timedelta(days=36500)  # an effect of unknown fate stays unknown until someone looks


async def hold(case: Case, run: Run, parts: Parts) -> Changes:
    review, reply = review_of(case, run, parts)
    if review.kind == "effect" and (asked := await _already_asked(review, parts)):
        told = reply_text.reply(case, "review", reply_text.waiting(case, parts.policy.wording)[1], parts.policy)
        reply = told.model_copy(update={"review_id": asked.id})  # only the first request carries on from it
    else:
        await sql(parts.ledger.open_review, review, reply)
    return await send(reply, case, run, parts)


async def _already_asked(review: Review, parts: Parts) -> Review | None:
    """The thread's other open review of the same effect, so that an operator is asked about it once."""
    others = await sql(parts.ledger.reviews_for, review.case.request.thread_id, review.case.request.id)
    others = [other for other in others if other.kind == "effect" and other.status == "open"]
    return next((other for other in others if other.version == review.version and other.id != review.id), None)


def review_of(case: Case, run: Run, parts: Parts) -> tuple[Review, Reply]:
    limits, now, action = parts.policy.limits, parts.clock(), case.current_action
    kind, text, reasons = reply_text.waiting(case, parts.policy.wording)
    call_hash, version = (action.call.hash(run.scope), action.version) if action else ("", "")
    lasts = _NEVER if kind == "effect" else timedelta(hours=limits.review_hours)
    if kind == "confirm" and not approvals.follows_an_edit(case):
        lasts = timedelta(minutes=limits.confirm_minutes)
    # The id comes from the content, so that a replayed checkpoint opens no second review.
    identity = digest(run.thread_id, case.request.id, len(case.decisions), kind, case.draft, call_hash, version)
    review = Review(
        id=f"r-{identity[:16]}",
        kind=kind,
        scope=run.scope,
        case=case.model_copy(update={"request": case.request.model_copy(update={"thread_id": run.thread_id})}),
        reasons=reasons,
        opened_at=now,
        expires_at=now + lasts,
        call_hash=call_hash,
        version=version,
    )
    return review, reply_text.reply(case, "confirm" if kind == "confirm" else "review", text, parts.policy, review.id)
