"""Finding out and recording what became of a write."""

import json
from typing import Literal

import structlog

from hindgate.core.actions import Call
from hindgate.core.errors import HindgateError
from hindgate.core.evidence import Note
from hindgate.core.reviews import Effect, Review
from hindgate.core.values import digest
from hindgate.nodes.parts import Parts, Run

log = structlog.get_logger()
_OUTCOMES_AT_ONCE = 3  # this one, and a little of any backlog
_TIMED_OUT = "The tool gave no reply in time, and may yet finish."


def key(thread_id: str, request_id: str, call_hash: str) -> str:
    """One call in one request is one effect, however often it is proposed, resumed or replayed."""
    return digest(thread_id, request_id, call_hash)[:32]


def conclude(effect: Effect, status: Literal["executed", "failed", "unknown"], result: str, parts: Parts) -> Effect:
    effect = effect.model_copy(update={"status": status, "result": result})
    outcome = Note(
        text=f"{'Executed' if status == 'executed' else 'Failed, and changed nothing'}: {effect.description}",
        document_id=f"action-{effect.key}",
        kind="outcome",
        at=parts.clock(),
        source=f"tool:{effect.call.name}",
        status="executed" if status == "executed" else "failed",
    )
    retained = effect.retain and status != "unknown"
    parts.ledger.conclude(effect, outcome if retained else None)
    if retained:
        parts.deliver(_OUTCOMES_AT_ONCE)
    return effect


def _reconcile(effect: Effect, run: Run, parts: Parts) -> Effect | None:
    """Ask the tool's hook. Gives the effect, executed or still unknown, or None if it never ran."""
    if (hook := parts.tools.reconciler(effect.call.name)) is None:
        return effect
    try:
        result = run.call("tool", parts.policy.limits.tool_seconds, lambda: hook(effect.key))
    except HindgateError:
        log.warning("reconcile_failed", tool=effect.call.name, key=effect.key)
        return effect
    if result is None:
        return effect if effect.result == _TIMED_OUT else None
    return conclude(effect, "executed", result if isinstance(result, str) else json.dumps(result, default=str), parts)


def after_failure(effect: Effect, timed_out: bool, run: Run, parts: Parts) -> Effect:
    effect = conclude(effect, "unknown", _TIMED_OUT if timed_out else "", parts)
    return _reconcile(effect, run, parts) or conclude(effect, "failed", "The tool failed, and changed nothing.", parts)


def after_crash(effect: Effect, run: Run, parts: Parts) -> Effect | None:
    """If it never ran, its permission lapses, and the call can be checked like a new one."""
    if (found := _reconcile(effect, run, parts)) is None:
        parts.ledger.conclude(effect.model_copy(update={"status": "permitted", "expires_at": parts.clock()}), None)
    return found


def attempts(call: Call, run: Run, parts: Parts) -> list[Effect]:
    """Earlier attempts at a write, after asking the tool about any that a crash cut short."""
    if call.name not in parts.policy.tools or parts.policy.tools[call.name].read_only:
        return []
    earlier = parts.ledger.effects(call.hash(run.scope))
    found = (after_crash(effect, run, parts) if effect.status == "unknown" else effect for effect in earlier)
    return [effect for effect in found if effect is not None]


def conclude_by_hand(review: Review, parts: Parts) -> bool:
    """Whether the effect happened. An operator's approval says so, unless its fate is known by now."""
    effect = next((e for e in parts.ledger.effects(review.call_hash) if e.key == review.version), None)
    if effect and effect.status == "unknown":
        if review.status == "approved":
            effect = conclude(effect, "executed", f"An operator found that this was done: {effect.description}", parts)
        elif review.status == "rejected":
            effect = conclude(effect, "failed", "An operator found that it did not happen.", parts)
    return effect is not None and effect.status == "executed"
