"""The `hold` node: open a review in the ledger, and tell the customer that the request waits."""

from datetime import timedelta

from hindgate.core.case import Case, Outcome, Reply
from hindgate.core.reviews import Review, ReviewKind
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import digest
from hindgate.nodes.node import Changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.replies.delivery import send
from hindgate.nodes.run import Run
from hindgate.policies.actions import approvals
from hindgate.policies.policy import Limits
from hindgate.policies.replies import pieces, reply_text

_FOR_EVER = timedelta(days=36500)


async def hold(case: Case, run: Run, parts: Parts) -> Changes:
    """Open the review that the case needs, and return the reply which tells the customer so.

    A write of unknown fate that has an open review already gets no second one.
    """
    review, reply = build_review(case, run, parts)
    if review.kind == "effect" and (other := await _find_review_of_same_write(review, parts)):
        # An operator is asked once, and only the request that asked first carries on from the answer.
        text = reply_text.needed_review(case, parts.policy.wording_for(case.request)).text
        reply = reply_text.build_reply(case, "review", text, parts.policy).model_copy(update={"review_id": other.id})
    else:
        await sql(parts.ledger.open_review, review, reply)
    return await send(reply, case, run, parts)


async def _find_review_of_same_write(review: Review, parts: Parts) -> Review | None:
    """Return the thread's other open review of the same write of unknown fate, if there is one."""
    request = review.case.request
    for other in await sql(parts.ledger.reviews_for, request.thread_id, request.id):
        is_open_effect = other.kind == "effect" and other.status == "open"
        if is_open_effect and other.version == review.version and other.id != review.id:
            return other
    return None


def build_review(case: Case, run: Run, parts: Parts) -> tuple[Review, Reply]:
    """Return the review that a held case needs, and what the customer is told meanwhile. Nothing is stored."""
    wording = parts.policy.wording_for(case.request)
    if run.sent.text:
        wording = wording.model_copy(update={"review": wording.unfinished})
    kind, text, reasons = reply_text.needed_review(case, wording)
    action = case.current_action
    call_hash = action.call.hash(run.scope) if action else ""
    version = action.version if action else ""
    # The id comes from the content, so that a replayed checkpoint opens no second review.
    identity = digest(run.thread_id, case.request.id, len(case.decisions), kind, case.draft, call_hash, version)
    request = case.request.model_copy(update={"thread_id": run.thread_id})
    now = parts.clock()
    review = Review(
        id=f"r-{identity[:16]}",
        kind=kind,
        scope=run.scope,
        case=case.model_copy(update={"request": request}),
        reasons=reasons,
        opened_at=now,
        expires_at=now + _lifetime(kind, case, parts.policy.limits),
        call_hash=call_hash,
        version=version,
    )
    outcome: Outcome = "confirm" if kind == "confirm" else "review"
    return review, pieces.whole_reply(run.sent, reply_text.build_reply(case, outcome, text, parts.policy, review.id))


def _lifetime(kind: ReviewKind, case: Case, limits: Limits) -> timedelta:
    """Return how long a review of this kind stays open before it expires."""
    if kind == "effect":  # a write of unknown fate stays unknown until someone looks
        return _FOR_EVER
    if kind == "confirm" and not approvals.follows_an_edit(case):
        return timedelta(minutes=limits.confirm_minutes)
    return timedelta(hours=limits.review_hours)
