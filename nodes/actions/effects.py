"""The ledger's record of a write, its effect: permitting it, finding out its fate, and storing that."""

import functools
import json
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from datetime import timedelta

import structlog

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.errors import HindgateError
from hindgate.core.evidence import Note
from hindgate.core.protocols import Turn
from hindgate.core.reviews import TIMED_OUT, UNCLEAR, Effect, Review
from hindgate.core.runtime.waiting import locked, sql
from hindgate.core.values import digest
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import fates, repeats, shared_records

log = structlog.get_logger()
_PERMISSION_LASTS = timedelta(minutes=1)


def idempotency_key(call: Call, request_id: str, run: Run) -> str:
    """Return the key of a call in a request. It is the same however often that is proposed, resumed or replayed."""
    return digest(run.thread_id, request_id, call.hash(run.scope))[:32]


def permission_for(action: Action, case: Case, run: Run, parts: Parts) -> Effect:
    """Return the effect that permits a checked write to start within the next minute. It is not stored."""
    return Effect(
        key=idempotency_key(action.call, case.request.id, run),
        scope=run.scope,
        thread_id=run.thread_id,
        request_id=case.request.id,
        call=action.call,
        version=action.version,
        description=action.description,
        translation=action.translation,
        language=case.request.language,
        expires_at=parts.clock() + _PERMISSION_LASTS,
        retain=case.request.memory,
        records=shared_records.keys(action, run.scope),
    )


def write_turn(run: Run, parts: Parts, records: Sequence[str] = ()) -> AbstractAsyncContextManager[Turn]:
    """Return the lock under which no other write runs for this scope, or on any of these shared records."""
    take_turn = functools.partial(parts.ledger.take_turn, run.scope, parts.policy.limits.tool_seconds, records)
    return locked(take_turn, run.seconds_to_wait(parts.policy))


async def near(call: Call, run: Run, parts: Parts) -> list[Effect]:
    """Return the scope's effects that bear on a call: those it repeats, the thread's, and any unsettled or untold."""
    return list(await sql(parts.ledger.effects_near, run.scope, run.thread_id, call))


async def settled_near(call: Call, run: Run, parts: Parts) -> list[Effect]:
    """Return the effects that bear on a write, with their fates as far as those can be known.

    Wait for any attempt at the same call to end, and ask the tool about its writes of unknown fate.
    """
    nearby = await near(call, run, parts)
    if any(effect.status == "running" for effect in repeats.attempts_at(call, nearby)):
        async with write_turn(run, parts):
            nearby = await near(call, run, parts)
    settled = []
    for effect in nearby:
        if effect.status == "unknown" and effect.call.name == call.name:
            effect = await reconcile(effect, run, parts)
        settled.append(effect)
    return settled


async def started_by_request(case: Case, run: Run, parts: Parts) -> list[Effect]:
    """Return the writes that the case's request has started, in this attempt or an earlier one."""
    if not parts.policy.writes:
        return []
    nearby = await sql(parts.ledger.effects_near, run.scope, run.thread_id)
    started = [effect for effect in nearby if effect.status != "permitted"]
    return [effect for effect in started if effect.key == idempotency_key(effect.call, case.request.id, run)]


def store_fate(effect: Effect, parts: Parts, *, first_hand: bool = False) -> None:
    """Store a write's fate. If that is known and its request uses memory, queue a note of it too.

    `first_hand` says that the fate is the tool's own result, which may correct one that is on
    record. This blocks.
    """
    was_executed = effect.status == "executed"
    outcome = Note(
        text=f"{'Executed' if was_executed else 'Failed, and changed nothing'}: {effect.description}",
        document_id=f"action-{effect.key}",
        kind="outcome",
        at=parts.clock(),
        source=f"tool:{effect.call.name}",
        status="executed" if was_executed else "failed",
    )
    is_known = effect.status in ("executed", "failed")
    parts.ledger.conclude(effect, outcome if effect.retain and is_known else None, first_hand=first_hand and is_known)


def note_outcome_queued(effect: Effect, run: Run) -> None:
    """Have the run wake the outbox as it ends, if `store_fate` has queued a note of this effect."""
    if effect.retain and effect.status != "unknown":
        run.queued = "outcome"


async def _conclude(effect: Effect, run: Run, parts: Parts) -> Effect:
    """Store an effect's fate, have its note sent on to memory, and return the effect."""
    await sql(store_fate, effect, parts)
    note_outcome_queued(effect, run)
    return effect


async def ask_reconcile_hook(effect: Effect, run: Run, parts: Parts) -> Effect | None:
    """Return an effect of unknown fate as its tool's reconcile hook reports it. Nothing is stored.

    It comes back unchanged if there is no hook, or the hook fails. None means that the hook finds no
    trace of the write, and that the write cannot still be under way.
    """
    hook = parts.tools.reconciler(effect.call.name)
    if hook is None:
        return effect
    try:
        result = await parts.call("records", run, lambda: hook(effect.key))
    except HindgateError:
        log.warning("reconcile_failed", tool=effect.call.name, key=effect.key)
        return effect
    if result is None:
        may_be_under_way = effect.result == TIMED_OUT or effect.error == UNCLEAR
        return effect if may_be_under_way else None
    text = result if isinstance(result, str) else json.dumps(result, default=str)
    return fates.settle_write(effect, text, parts.policy)


async def reconcile(effect: Effect, run: Run, parts: Parts) -> Effect:
    """Ask the tool's hook about an effect of unknown fate, store what it says, and return the effect.

    "No trace" counts only on the scope's write turn, when the first attempt cannot still be running.
    The effect then becomes an expired permission, so that the call is checked like a new one.
    """
    reported = await ask_reconcile_hook(effect, run, parts)
    if reported is None:
        async with write_turn(run, parts):
            effect = await _stored_effect(effect.call.hash(effect.scope), effect.key, parts) or effect
            if effect.status != "unknown":
                return effect
            reported = await ask_reconcile_hook(effect, run, parts)
            if reported is None:
                expired = effect.model_copy(update={"status": "permitted", "expires_at": parts.clock()})
                await sql(parts.ledger.conclude, expired, None)
                return expired
    if reported.status == "unknown":
        return reported
    return await _conclude(reported, run, parts)


async def _stored_effect(call_hash: str, key: str, parts: Parts) -> Effect | None:
    """Return the effect with this idempotency key as the ledger has it now, or None."""
    attempts = await sql(parts.ledger.effects, call_hash)
    return next((attempt for attempt in attempts if attempt.key == key), None)


async def apply_operators_finding(review: Review, run: Run, parts: Parts) -> bool:
    """Store what an operator found about a write of unknown fate, and return whether the write happened.

    An approval says that it did, and a rejection that it did not. A fate that is known by now stands.
    """
    effect = await _stored_effect(review.call_hash, review.version, parts)
    if effect is None:
        return False
    if effect.status == "unknown" and review.status == "approved":
        result = f"An operator found that this was done: {effect.description}"
        effect = await _conclude(effect.with_fate("executed", result), run, parts)
        await sql(parts.ledger.end_turn, effect)
    elif effect.status == "unknown" and review.status == "rejected":
        effect = await _conclude(effect.with_fate("failed", "An operator found that it did not happen."), run, parts)
    return effect.status == "executed"
