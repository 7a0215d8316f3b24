"""Finding out and recording what became of a write."""

import json
from typing import Literal

import structlog

from hindgate.core.errors import HindgateError
from hindgate.core.evidence import Note
from hindgate.core.reviews import Effect, Review
from hindgate.core.values import digest
from hindgate.nodes.parts import Parts, Run

log = structlog.get_logger()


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
    parts.ledger.conclude(effect, outcome if effect.retain and status != "unknown" else None)
    return effect


def reconcile(effect: Effect, run: Run, parts: Parts) -> Effect | None:
    """Ask the tool's hook. Gives the effect, executed or still unknown, or None if it never ran."""
    if (hook := parts.tools.reconciler(effect.call.name)) is None:
        return effect
    try:
        result = run.call("tool", parts.policy.limits.tool_seconds, lambda: hook(effect.key))
    except HindgateError:
        log.warning("reconcile_failed", tool=effect.call.name, key=effect.key)
        return effect
    if result is None:
        return None
    return conclude(effect, "executed", result if isinstance(result, str) else json.dumps(result, default=str), parts)


def after_crash(effect: Effect, run: Run, parts: Parts) -> Effect | None:
    """If it never ran, its permission lapses, and the call can be checked like a new one."""
    if (found := reconcile(effect, run, parts)) is None:
        parts.ledger.conclude(effect.model_copy(update={"status": "permitted", "expires_at": parts.clock()}), None)
    return found


def conclude_by_hand(review: Review, parts: Parts) -> None:
    """An operator has looked: approve means that it happened, reject that it did not."""
    for effect in parts.ledger.effects(review.call_hash):
        if effect.status == "unknown" and effect.key == review.version:
            if review.status == "approved":
                conclude(effect, "executed", f"An operator found that this was done: {effect.description}", parts)
            elif review.status == "rejected":
                conclude(effect, "failed", "An operator found that it did not happen.", parts)
