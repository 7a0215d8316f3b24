"""Claiming and running a write. Its fate is recorded even if it outlasts its request or the database."""

from collections.abc import Awaitable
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
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import fates
from hindgate.policies.results import truncation

log = structlog.get_logger()
_ERROR_CHARS = 500
_REPORTED_ERROR = "tool error"
_NO_TRACE = "The tool failed, and changed nothing."


def hidden_arguments(key: str, version: str, case: Case, run: Run) -> Json:
    """Return the values that a tool may ask to be handed, beside the arguments that the model wrote."""
    return {
        "idempotency_key": key,
        "expected_version": version,
        "acting_user": run.scope.user,
        "context": run.context,
        "conversation": [message for message in case.conversation if message.role != "system"],
        "answers": case.current_action.answers if case.current_action else (),
    }


async def claim_and_run(
    effect: Effect, action: Action, turn: Turn, room: Reservation, case: Case, run: Run, parts: Parts
) -> Effect | ToolQuestion | None:
    """Use a write's permission, run its tool, and return the effect with its fate, which is also stored.

    Return the tool's question if it stopped to ask one, and None if the permission was gone or the
    tool paused. In both cases the call has yet to run, and needs a new permission. `turn` is the
    lock on writing, and `room` the place reserved for one call of a tool.
    """
    if not await waiting.sql(parts.ledger.claim, effect, parts.clock(), turn):
        return None
    run.writes[effect.key] = effect.with_fate("unknown", TIMED_OUT, "timeout")

    def run_tool() -> Attempt | Awaitable[Attempt]:
        return parts.tools.run(effect.call, hidden_arguments(effect.key, effect.version, case, run))

    tool_call = room.start(run_tool, parts.policy.limits.tool_seconds)
    await _wait_and_store(effect, tool_call, action.record, turn, case, run, parts)

    ended = run.writes[effect.key]
    if ended.status == "unknown":
        ended = await _ask_hook_and_store(ended, turn, run, parts)
    if ended.status == "permitted":
        del run.writes[effect.key]
        return tool_call.result().question
    run.writes[effect.key] = ended
    return ended


async def _wait_and_store(
    effect: Effect, tool_call: Future[Attempt], record: Json, turn: Turn, case: Case, run: Run, parts: Parts
) -> None:
    """Wait for a running tool, and put its fate in the ledger and in `run.writes`.

    If the tool overruns, return at once, and store its fate whenever it does end. Either way the
    write turn is kept until then. `record` is what the record loader gave before the write.
    """
    fate_in_time: Effect | None = None

    def store_and_release() -> None:
        try:
            ended = fate_in_time or _read_fate(effect, tool_call, record, parts)
            run.writes[effect.key] = ended
            turn.record(lambda: effects.store_fate(ended, parts, first_hand=True))
        finally:
            turn.release()

    turn.keep()
    try:
        if await waiting.ended(tool_call, min(parts.policy.limits.tool_seconds, run.seconds_left)):
            read_by_code = await waiting.in_pool("compute", lambda: _read_fate(effect, tool_call, record, parts))
            fate_in_time = await results.with_judges_reading(read_by_code, case, run, parts)
    finally:
        if fate_in_time is None:
            tool_call.add_done_callback(lambda _: waiting.spawn(store_and_release))
    if fate_in_time is not None:
        await waiting.sql(store_and_release)


async def _ask_hook_and_store(effect: Effect, turn: Turn, run: Run, parts: Parts) -> Effect:
    """Ask the reconcile hook about a write that has just ended in doubt, and store and return its fate.

    If the hook finds no trace of the write, it has failed.
    """
    log.warning("tool_fate_unknown", tool=effect.call.name, key=effect.key, error=effect.error)
    reported = await effects.ask_reconcile_hook(effect, run, parts)
    ended = reported or effect.with_fate("failed", effect.result if effect.error == _REPORTED_ERROR else _NO_TRACE)
    await waiting.sql(turn.record, lambda: effects.store_fate(ended, parts))
    return ended


def _read_fate(effect: Effect, tool_call: Future[Attempt], record: Json, parts: Parts) -> Effect:
    """Return the effect as executed, failed or unknown, going by how its finished tool call ended.

    A tool that paused gives an expired permission. `record` is what the record loader gave before
    the write, and no audit record.
    """
    try:
        attempt = tool_call.result()
    except (TimeoutError, CancelledError):  # a loop that shuts down cancels it, and the other side may yet finish
        return effect.with_fate("unknown", TIMED_OUT, "timeout")
    except Exception as error:
        error_kind = type(error).__name__
        return effect.with_fate("unknown", _safe_to_store(f"{error_kind}: {error}"), error_kind)
    if attempt.paused:
        return effect.model_copy(update={"expires_at": parts.clock()})
    if attempt.done:
        return fates.settle_write(effect, attempt.result, parts.policy, record)
    if attempt.sure or parts.policy.tools[effect.call.name].errors_change_nothing:
        return effect.with_fate("failed", truncation.cut(attempt.result, parts.policy.limits))
    return effect.with_fate("unknown", _safe_to_store(attempt.result), _REPORTED_ERROR)


def _safe_to_store(error: str) -> str:
    """Return an error's text shortened, with sensitive values masked, and with no character that SQL refuses."""
    storable = error.encode(errors="replace").decode().replace("\0", "")
    return str(sensitive.redacted(storable))[:_ERROR_CHARS]
