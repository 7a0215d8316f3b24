"""Running a write that has been claimed. Its fate is recorded even if it outlasts its request or the database."""

import inspect
import time

import structlog

from hindgate.core import sensitive
from hindgate.core.protocols import Turn
from hindgate.core.reviews import TIMED_OUT, Effect
from hindgate.core.values import Json
from hindgate.core.waiting import spawn, wait_for
from hindgate.nodes.shared import effects
from hindgate.nodes.shared.run import Parts, Run
from hindgate.policies.answers import threads

log = structlog.get_logger()
_ERROR_CHARS = 500
_REPORTED = "tool error"
_NO_TRACE = "The tool failed, and changed nothing."


def hidden(key: str, version: str, run: Run) -> Json:
    return {"idempotency_key": key, "expected_version": version, "acting_user": run.scope.user}


def write(effect: Effect, turn: Turn, run: Run, parts: Parts) -> Effect:
    """The turn is kept until the tool has really ended, which for a sync tool may be after this returns."""

    def attempt() -> Effect:
        try:
            ended = run.wrote[effect.key] = _attempt(effect, run, parts)
            turn.record(lambda: effects.record(ended, parts, first_hand=True))
            return ended
        finally:
            turn.release()

    run.wrote[effect.key] = effects.ended(effect, "unknown", TIMED_OUT, "timeout")
    turn.keep()
    try:
        fate = spawn(attempt).result(min(parts.policy.limits.tool_seconds, run.deadline - time.monotonic()))
    except TimeoutError:
        fate = run.wrote[effect.key]
    if fate.status == "unknown":
        log.warning("tool_fate_unknown", tool=effect.call.name, key=effect.key, error=fate.error)
        found = effects.ask_hook(fate, run, parts)
        fate = found or effects.ended(fate, "failed", fate.result if fate.error == _REPORTED else _NO_TRACE)
        turn.record(lambda: effects.record(fate, parts))
    run.wrote[effect.key] = fate
    return fate


def _attempt(effect: Effect, run: Run, parts: Parts) -> Effect:
    limits = parts.policy.limits
    try:
        attempt = parts.tools.run(effect.call, hidden(effect.key, effect.version, run))
        attempt = wait_for(attempt, limits.tool_seconds, run.loop) if inspect.isawaitable(attempt) else attempt
    except TimeoutError:
        return effects.ended(effect, "unknown", TIMED_OUT, "timeout")
    except Exception as error:
        return effects.ended(effect, "unknown", _shown(f"{type(error).__name__}: {error}"), type(error).__name__)
    if attempt.done or attempt.sure or parts.policy.tools[effect.call.name].errors_change_nothing:
        return effects.ended(effect, "executed" if attempt.done else "failed", threads.cut(attempt.result, limits))
    return effects.ended(effect, "unknown", _shown(attempt.result), _REPORTED)


def _shown(error: str) -> str:
    return str(sensitive.redacted(error.encode(errors="replace").decode().replace("\0", "")))[:_ERROR_CHARS]
