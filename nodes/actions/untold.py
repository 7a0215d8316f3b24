"""Which writes the customer had not heard of when they wrote their message.

Such a customer may ask for the same thing again, and the worker may then word the call anew. So a
further write with that tool needs their yes. `Effect.untold` is the one signal for this, and it has
three causes:

- The write's request ended with no reply. The ledger sets the flag for that.
- An earlier attempt at this very request began the write, whichever attempt finished it.
- The message crossed the reply that told of the write.
"""

import uuid
from collections.abc import Sequence
from datetime import timedelta

from hindgate.core.actions import Call
from hindgate.core.case import Case
from hindgate.core.conversation import Message
from hindgate.core.reviews import Effect
from hindgate.core.runtime.waiting import sql
from hindgate.nodes.actions import effects
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.conversation import threads

_RETRY_ID_PREFIX = "retry-"


def retry_message(call: Call) -> Message:
    """Return the message that proposes a call again which an earlier attempt began. Its id says so."""
    return threads.call_message(call, f"{_RETRY_ID_PREFIX}{uuid.uuid4().hex}")


async def flag(nearby: Sequence[Effect], case: Case, run: Run, parts: Parts) -> list[Effect]:
    """Return the ledger's effects, with `untold` set on each write that the customer has not heard of."""
    flagged = []
    for effect in nearby:
        if not effect.untold and await _is_untold(effect, case, run, parts):
            effect = effect.model_copy(update={"untold": True})
        flagged.append(effect)
    return flagged


async def _is_untold(effect: Effect, case: Case, run: Run, parts: Parts) -> bool:
    """Return whether a write comes from an earlier attempt at this request, or from one that this message crossed."""
    if effect.status != "executed" or effect.thread_id != run.thread_id:
        return False
    if effect.key != effects.idempotency_key(effect.call, case.request.id, run):
        return _was_crossed(effect, case, run, parts)
    if effect.key in run.writes:
        retries = [message for message in case.written if message.id.startswith(_RETRY_ID_PREFIX)]
        return any(effect.call in message.calls for message in retries)
    return not await _was_told_with_review(effect, case, parts)


def _was_crossed(effect: Effect, case: Case, run: Run, parts: Parts) -> bool:
    """Return whether another request's write may be one that was under way as the customer wrote this message."""
    is_new_message = not case.review_id and not case.request.only_act
    # An older write cannot be that of the request which this one waited behind.
    is_recent = parts.clock() < effect.expires_at + timedelta(seconds=parts.policy.limits.request_seconds)
    return run.crossed_last_reply and is_new_message and is_recent


async def _was_told_with_review(effect: Effect, case: Case, parts: Parts) -> bool:
    """Return whether the case carries on from a review whose opening reply reported this write as done.

    That no longer counts once the worker has proposed the write again, since it has then lost track of it.
    """
    if not case.review_id:
        return False
    review = await sql(parts.ledger.review, case.review_id)
    before = [action for action in review.case.actions if action.call == effect.call]
    by_now = [action for action in case.actions if action.call == effect.call]
    return len(by_now) == len(before) and any(action.status == "executed" for action in before)
