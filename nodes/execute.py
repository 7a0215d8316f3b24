"""Run the next call. State only says which one: the permission is found outside it."""

import structlog

from hindgate.core.actions import Action, Call
from hindgate.core.errors import HindgateError
from hindgate.core.protocols import Attempt
from hindgate.core.reviews import Effect
from hindgate.core.state import State
from hindgate.nodes import checking, effects
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import actions

log = structlog.get_logger()
_OUTCOMES_AT_ONCE = 3  # this one, and a little of any backlog


def execute(state: State, run: Run, parts: Parts) -> State:
    queue = state["actions"]
    index = next((i for i, action in enumerate(queue) if action.status == "proposed"), None)
    if index is None:
        return {}
    proposed = queue[index]
    current = checking.check(proposed.call, run, parts)
    if current.verdict == "deny":
        done = current
    elif current.write:
        done = _write(proposed, current.version, state["request"].id, run, parts)
    else:
        done = _read(current, state["request"].id, run, parts)
    return {"actions": [*queue[:index], done, *queue[index + 1 :]]}


def _attempt(call: Call, key: str, version: str, run: Run, parts: Parts) -> Attempt:
    hidden = {"idempotency_key": key, "expected_version": version, "acting_user": run.scope.user}
    attempt = run.call("tool", parts.policy.limits.tool_seconds, lambda: parts.tools.run(call, hidden))
    most = parts.policy.limits.tool_result_chars
    if len(attempt.result) <= most:
        return attempt
    return Attempt(done=attempt.done, result=f"{attempt.result[:most]} [cut: the result is longer than this]")


def _read(action: Action, request_id: str, run: Run, parts: Parts) -> Action:
    call_hash = action.call.hash(run.scope)
    if action.verdict != "allow":
        approvals = parts.ledger.approvals(run.thread_id, request_id, call_hash)
        if actions.missing_approval(action, approvals, parts.clock()):
            return actions.deny(action.call, "permission", "The call was not approved.")
    attempt = _attempt(action.call, effects.key(run.thread_id, request_id, call_hash), action.version, run, parts)
    return action.model_copy(update={"status": "executed" if attempt.done else "failed", "result": attempt.result})


def _write(action: Action, version: str, request_id: str, run: Run, parts: Parts) -> Action:
    call_hash = action.call.hash(run.scope)
    key = effects.key(run.thread_id, request_id, call_hash)
    effect = parts.ledger.claim(key, version, parts.clock())
    if effect is None:
        known = actions.already_known(Action(call=action.call), key, parts.ledger.effects(call_hash))
        return known or actions.deny(action.call, "permission", "No permission covers the record as it is now.")
    try:
        attempt = _attempt(effect.call, key, effect.version, run, parts)
    except HindgateError as error:
        log.warning("tool_fate_unknown", tool=effect.call.name, key=key)
        effect = _after_failure(effect, isinstance(error.__cause__, TimeoutError), run, parts)
    else:
        effect = effects.conclude(effect, "executed" if attempt.done else "failed", attempt.result, parts)
    if effect.status == "unknown":
        return action.model_copy(update={"status": "unknown", "version": key})
    if effect.retain:
        parts.deliver(_OUTCOMES_AT_ONCE)
    return action.model_copy(update={"status": effect.status, "result": effect.result, "write": True})


def _after_failure(effect: Effect, timed_out: bool, run: Run, parts: Parts) -> Effect:
    effect = effects.conclude(effect, "unknown", "", parts)
    found = effects.reconcile(effect, run, parts)
    if found is None and not timed_out:  # a tool that timed out may yet finish
        return effects.conclude(effect, "failed", "The tool failed, and changed nothing.", parts)
    return found or effect
