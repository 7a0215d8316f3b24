"""Which writes the customer had not heard of when they wrote their message.

Such a customer may ask for the same thing again, and the worker may then word the call anew. So a
further write with that tool needs their yes. `Effect.untold` is the one signal for this, and it has
three causes:

- The write's request ended with no reply. The ledger sets the flag for that.
- An earlier attempt at this very request made the write.
- The message crossed the reply that told of the write.
"""

from collections.abc import Sequence
from datetime import timedelta

from hindgate.core.case import Case
from hindgate.core.reviews import Effect
from hindgate.core.runtime.waiting import sql
from hindgate.nodes.actions import effects
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run


async def flag(nearby: Sequence[Effect], case: Case, run: Run, parts: Parts) -> list[Effect]:
    """Return the ledger's effects, with `untold` set on each write that the customer has not heard of."""
    flagged = []
    for effect in nearby:
        if not effect.untold and await _is_untold(effect, case, run, parts):
            effect = effect.model_copy(update={"untold": True})
        flagged.append(effect)
    return flagged


async def _is_untold(effect: Effect, case: Case, run: Run, parts: Parts) -> bool:
    """Return whether a write was made by an earlier attempt at this request, or by one that this message crossed."""
    if effect.status != "executed" or effect.thread_id != run.thread_id or effect.key in run.writes:
        return False
    is_of_this_request = effect.key == effects.idempotency_key(effect.call, case.request.id, run)
    if case.review_id:
        return is_of_this_request and not await _came_before_the_review(effect, case.review_id, parts)
    if is_of_this_request:
        return True
    # Only a write that is no older than one request can be that of the request which this one waited behind.
    is_recent = parts.clock() < effect.expires_at + timedelta(seconds=parts.policy.limits.request_seconds)
    return run.crossed_last_reply and is_recent and not case.request.only_act


async def _came_before_the_review(effect: Effect, review_id: str, parts: Parts) -> bool:
    """Return whether a write had its result when the review opened, so that the reply then told of it."""
    review = await sql(parts.ledger.review, review_id)
    return any(action.call == effect.call and action.status != "proposed" for action in review.case.actions)
