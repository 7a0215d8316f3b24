"""Claiming and running a write. Its fate is recorded even if it outlasts its request or the database."""

from concurrent.futures import CancelledError, Future

import structlog

from hindgate.core import sensitive
from hindgate.core.actions import Action, ToolQuestion
from hindgate.core.case import Case
from hindgate.core.protocols import Attempt, Turn
from hindgate.core.reviews import TIMED_OUT, Effect
from hindgate.core.runtime import waiting
from hindgate.core.runtime.capacity import Reservation
from hindgate.core.values import Json
from hindgate.nodes.actions import effects, results
from hindgate.nodes.run import Parts, Run
from hindgate.policies.actions import fates
from hindgate.policies.results import truncation

log = structlog.get_logger()
_ERROR_CHARS = 500
_REPORTED = "tool error"
_NO_TRACE = "The tool failed, and changed nothing."


def hidden(key: str, version: str, case: Case, run: Run) -> Json:
    """What a tool may ask to be handed, beside the model's arguments."""
    surroundings = {"context": run.context, "conversation": [m for m in case.conversation if m.role != "system"]}
    surroundings["answers"] = case.current_action.answers if case.current_action else ()
    return {"idempotency_key": key, "expected_version": version, "acting_user": run.scope.user, **surroundings}


async def write(
    effect: Effect, action: Action, turn: Turn, room: Reservation, case: Case, run: Run, parts: Parts
) -> Effect | ToolQuestion | None:
    """Return the write with its fate. The turn is kept until the tool has really ended.

    After None, or a question that the tool has asked, the call has yet to run and needs a new permission.
    """
    if not await waiting.sql(parts.ledger.claim, effect, parts.clock(), turn):
        return None
    run.wrote[effect.key] = effect.ended("unknown", TIMED_OUT, "timeout")
    seconds = parts.policy.limits.tool_seconds
    call = room.start(lambda: parts.tools.run(effect.call, hidden(effect.key, effect.version, case, run)), seconds)
    checked: Effect | None = None  # stays None if the tool overruns

    def conclude() -> None:
        try:
            ended = run.wrote[effect.key] = checked or _fate(effect, call, action.record, parts)
            turn.record(lambda: effects.record(ended, parts, first_hand=True))
        finally:
            turn.release()

    turn.keep()
    try:
        if await waiting.ended(call, min(seconds, run.seconds_left)):
            read = await waiting.in_pool("compute", lambda: _fate(effect, call, action.record, parts))
            checked = await results.second_look(read, case, run, parts)
    finally:
        if checked is None:
            call.add_done_callback(lambda _: waiting.spawn(conclude))
    if checked is not None:
        await waiting.sql(conclude)
    if (fate := run.wrote[effect.key]).status == "unknown":
        log.warning("tool_fate_unknown", tool=effect.call.name, key=effect.key, error=fate.error)
        found = await effects.ask_hook(fate, run, parts)
        fate = found or fate.ended("failed", fate.result if fate.error == _REPORTED else _NO_TRACE)
        await waiting.sql(turn.record, lambda: effects.record(fate, parts))
    if fate.status == "permitted":
        del run.wrote[effect.key]
        return call.result().question
    run.wrote[effect.key] = fate
    return fate


def _fate(effect: Effect, call: Future[Attempt], record: Json, parts: Parts) -> Effect:
    try:
        attempt = call.result()
    except (TimeoutError, CancelledError):  # a loop that shuts down cancels it, and the other side may yet finish
        return effect.ended("unknown", TIMED_OUT, "timeout")
    except Exception as error:
        return effect.ended("unknown", _shown(f"{type(error).__name__}: {error}"), type(error).__name__)
    if attempt.paused:
        return effect.model_copy(update={"expires_at": parts.clock()})
    if attempt.done:
        return fates.of_write(effect, attempt.result, parts.policy, record)
    if attempt.sure or parts.policy.tools[effect.call.name].errors_change_nothing:
        return effect.ended("failed", truncation.cut(attempt.result, parts.policy.limits))
    return effect.ended("unknown", _shown(attempt.result), _REPORTED)


def _shown(error: str) -> str:
    return str(sensitive.redacted(error.encode(errors="replace").decode().replace("\0", "")))[:_ERROR_CHARS]
