"""Run the next call. State only says which one: the permission is found outside it."""

import structlog

from hindgate.core.actions import Action, Call
from hindgate.core.errors import HindgateError
from hindgate.core.protocols import Attempt
from hindgate.core.state import State
from hindgate.nodes import checking, effects
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import actions, threads

log = structlog.get_logger()


def execute(state: State, run: Run, parts: Parts) -> State:
    queue = state["actions"]
    index = next((i for i, action in enumerate(queue) if action.status == "proposed"), None)
    if index is None:
        return {}
    done = _result(queue[index], state["request"].id, run, parts)
    return {"actions": [*queue[:index], done, *queue[index + 1 :]]}


def _result(proposed: Action, request_id: str, run: Run, parts: Parts) -> Action:
    """The ledger is asked before the rules, which may deny a write for the very reason that it has run."""
    call = proposed.call
    key = effects.key(run.thread_id, request_id, call.hash(run.scope))
    if known := actions.already_known(Action(call=call), key, effects.attempts(call, run, parts)):
        return known
    current = checking.check(call, run, parts)
    if current.verdict == "deny":
        return current
    if not current.write:
        return _read(current, key, request_id, run, parts)
    if current.version != proposed.version:
        return actions.deny(call, "permission", "The record changed while the call was being checked.")
    return _write(proposed, key, run, parts)


def _attempt(call: Call, key: str, version: str, run: Run, parts: Parts) -> Attempt:
    hidden = {"idempotency_key": key, "expected_version": version, "acting_user": run.scope.user}
    attempt = run.call("tool", parts.policy.limits.tool_seconds, lambda: parts.tools.run(call, hidden))
    return Attempt(done=attempt.done, result=threads.cut(attempt.result, parts.policy.limits))


def _read(action: Action, key: str, request_id: str, run: Run, parts: Parts) -> Action:
    if action.verdict != "allow":
        approvals = parts.ledger.approvals(run.thread_id, request_id, action.call.hash(run.scope))
        if actions.missing_approval(action, approvals, parts.clock()):
            return actions.deny(action.call, "permission", "The call was not approved.")
    attempt = _attempt(action.call, key, action.version, run, parts)
    return action.model_copy(update={"status": "executed" if attempt.done else "failed", "result": attempt.result})


def _write(action: Action, key: str, run: Run, parts: Parts) -> Action:
    effect = parts.ledger.claim(key, action.version, parts.clock())
    if effect is None:  # the permission lapsed in a crash, or there never was one: back to action_review
        return Action(call=action.call)
    try:
        attempt = _attempt(effect.call, key, effect.version, run, parts)
    except HindgateError as error:
        log.warning("tool_fate_unknown", tool=effect.call.name, key=key)
        effect = effects.after_failure(effect, isinstance(error.__cause__, TimeoutError), run, parts)
    else:
        effect = effects.conclude(effect, "executed" if attempt.done else "failed", attempt.result, parts)
    if effect.status == "unknown":
        return action.model_copy(update={"status": "unknown", "version": key})
    return action.model_copy(update={"status": effect.status, "result": effect.result, "write": True})
