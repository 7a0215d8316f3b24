"""Open a review in the ledger, and tell the customer that the request waits."""

from datetime import timedelta

from hindgate.core.case import Case, Reply
from hindgate.core.reviews import Review
from hindgate.core.state import State, case_of
from hindgate.core.values import digest
from hindgate.nodes.parts import Parts, Run
from hindgate.nodes.replying import reply_to, send
from hindgate.policies import replies

_NEVER = timedelta(days=36500)  # an effect of unknown fate stays unknown until someone looks


def hold(state: State, run: Run, parts: Parts) -> State:
    return send(open_review(case_of(state), run, parts), state, parts)


def open_review(case: Case, run: Run, parts: Parts) -> Reply:
    limits, now, action = parts.policy.limits, parts.clock(), case.current_action
    kind, text, reasons = replies.waiting(case, parts.policy.wording)
    call_hash, version = (action.call.hash(run.scope), action.version) if action else ("", "")
    lasts = {"confirm": timedelta(minutes=limits.confirm_minutes), "effect": _NEVER}
    # The id comes from the content, so that a replayed checkpoint opens no second review.
    identity = digest(run.thread_id, case.request.id, len(case.decisions), kind, case.draft, call_hash, version)
    review = Review(
        id=f"r-{identity[:16]}",
        kind=kind,
        scope=run.scope,
        case=case.model_copy(update={"request": case.request.model_copy(update={"thread_id": run.thread_id})}),
        reasons=reasons,
        opened_at=now,
        expires_at=now + lasts.get(kind, timedelta(hours=limits.review_hours)),
        call_hash=call_hash,
        version=version,
    )
    reply = reply_to(case, "confirm" if kind == "confirm" else "review", text, review.id)
    parts.ledger.open_review(review, reply)
    return reply
