"""Finding out and recording what became of a write."""

import functools
import json
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager

import structlog

from hindgate.core.actions import Call
from hindgate.core.case import Case
from hindgate.core.errors import HindgateError
from hindgate.core.evidence import Note
from hindgate.core.protocols import Turn
from hindgate.core.reviews import TIMED_OUT, UNCLEAR, Effect, Review
from hindgate.core.runtime.waiting import locked, sql
from hindgate.core.values import digest
from hindgate.nodes.run import Parts, Run
from hindgate.policies.actions import fates, repeats

log = structlog.get_logger()


def key(call: Call, request_id: str, run: Run) -> str:
    """One call in one request is one effect, however often it is proposed, resumed or replayed."""
    return digest(run.thread_id, request_id, call.hash(run.scope))[:32]


def record(effect: Effect, parts: Parts, *, first_hand: bool = False) -> None:
    outcome = Note(
        text=f"{'Executed' if effect.status == 'executed' else 'Failed, and changed nothing'}: {effect.description}",
        document_id=f"action-{effect.key}",
        kind="outcome",
        at=parts.clock(),
        source=f"tool:{effect.call.name}",
        status="executed" if effect.status == "executed" else "failed",
    )
    known = effect.status in ("executed", "failed")
    parts.ledger.conclude(
        effect,
        outcome if effect.retain and known else None,
        first_hand=first_hand and known,
    )


def note_queued(effect: Effect, run: Run) -> None:
    if effect.retain and effect.status != "unknown":
        run.queued = "outcome"


async def _conclude(effect: Effect, run: Run, parts: Parts) -> Effect:
    await sql(record, effect, parts)
    note_queued(effect, run)
    return effect


async def ask_hook(effect: Effect, run: Run, parts: Parts) -> Effect | None:
    """The effect as its tool's hook reports it. None: there is no trace of it, and it cannot be under way."""
    if (hook := parts.tools.reconciler(effect.call.name)) is None:
        return effect
    try:
        result = await parts.call("records", run, lambda: hook(effect.key))
    except HindgateError:
        log.warning("reconcile_failed", tool=effect.call.name, key=effect.key)
        return effect
    if result is None:
        return effect if effect.result == TIMED_OUT or effect.error == UNCLEAR else None
    text = result if isinstance(result, str) else json.dumps(result, default=str)
    return fates.of_write(effect, text, parts.policy)


async def reconcile(effect: Effect, run: Run, parts: Parts) -> Effect:
    """An effect of unknown fate, after asking its tool.

    "No trace" counts only on the scope's turn, which shows whether the first attempt can still be running. The
    permission then lapses, and the call can be checked like a new one.
    """
    if (found := await ask_hook(effect, run, parts)) is None:
        async with turn(run, parts):
            attempts = await sql(parts.ledger.effects, effect.call.hash(effect.scope))
            effect = next((each for each in attempts if each.key == effect.key), effect)
            if effect.status != "unknown":
                return effect
            if (found := await ask_hook(effect, run, parts)) is None:
                lapsed = effect.model_copy(update={"status": "permitted", "expires_at": parts.clock()})
                await sql(parts.ledger.conclude, lapsed, None)
                return lapsed
    return found if found.status == "unknown" else await _conclude(found, run, parts)


def turn(run: Run, parts: Parts, records: Sequence[str] = ()) -> AbstractAsyncContextManager[Turn]:
    take = functools.partial(parts.ledger.take_turn, run.scope, parts.policy.limits.tool_seconds, records)
    return locked(take, run.patience(parts.policy))


async def near(call: Call, run: Run, parts: Parts) -> list[Effect]:
    return list(await sql(parts.ledger.effects_near, run.scope, run.thread_id, call))


async def settled_near(call: Call, run: Run, parts: Parts) -> list[Effect]:
    """The effects that bear on a write, once any attempt at it has ended and the tool has been asked about it."""
    found = await near(call, run, parts)
    if any(effect.status == "running" for effect in repeats.attempts_at(call, found)):
        async with turn(run, parts):
            found = await near(call, run, parts)
    doubtful = [effect for effect in found if effect.status == "unknown" and effect.call.name == call.name]
    return [await reconcile(each, run, parts) if each in doubtful else each for each in found]


async def of_request(case: Case, run: Run, parts: Parts) -> list[Effect]:
    """The writes that this request has started, in this attempt or an earlier one."""
    if not parts.policy.writes:
        return []
    found = await sql(parts.ledger.effects_near, run.scope, run.thread_id)
    return [e for e in found if e.status != "permitted" and e.key == key(e.call, case.request.id, run)]


async def conclude_by_hand(review: Review, run: Run, parts: Parts) -> bool:
    """Whether the effect happened. An operator's approval says so, unless its fate is known by now."""
    attempts = await sql(parts.ledger.effects, review.call_hash)
    effect = next((each for each in attempts if each.key == review.version), None)
    if effect and effect.status == "unknown":
        if review.status == "approved":
            done = f"An operator found that this was done: {effect.description}"
            effect = await _conclude(effect.ended("executed", done), run, parts)
            await sql(parts.ledger.end_turn, effect)
        elif review.status == "rejected":
            effect = await _conclude(effect.ended("failed", "An operator found that it did not happen."), run, parts)
    return effect is not None and effect.status == "executed"
