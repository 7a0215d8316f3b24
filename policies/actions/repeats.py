"""What earlier effects mean for a call: its result, or a reason to ask a person first."""

import json
from collections.abc import Sequence

from hindgate.core.actions import Action, Call, Result, RuleResult
from hindgate.core.reviews import Effect
from hindgate.core.values import Json, Scope
from hindgate.policies.wording.sentences import ENGLISH


def action_of(effect: Effect) -> Action:
    """Return the ledger's record of a started write as an action with its result.

    A write that has neither run nor failed, such as one that is still running, is `unknown`.
    """
    fields = effect.model_dump(include={"call", "description", "translation", "result", "key", "error"})
    if effect.status in ("executed", "failed"):
        return Action.model_validate({**fields, "status": effect.status})
    return Action.model_validate({**fields, "status": "unknown", "version": effect.key})  # its review names the key


def attempts_at(call: Call, effects: Sequence[Effect]) -> list[Effect]:
    """Return the effects whose call this one repeats."""
    return [effect for effect in effects if call.repeats(effect.call)]


def already_known(call: Call, key: str, effects: Sequence[Effect]) -> Action | None:
    """Return the earlier attempt that stands in for this call, or None if the call may be checked and run.

    That is the attempt with the same idempotency `key`, once it has started, or else any of unknown fate.
    """
    own_first = sorted(attempts_at(call, effects), key=lambda effect: effect.key != key)
    for effect in own_first:
        if effect.status == "unknown" or (effect.key == key and effect.status != "permitted"):
            return action_of(effect)
    return None


def doubts(call: Call, effects: Sequence[Effect]) -> list[RuleResult]:
    """Return the reasons to ask a person because the call may do again what the same tool has done.

    The customer confirms an exact repeat, and any call after a write that they have not heard of. An
    operator decides on any call after a write of unknown fate.
    """
    same_tool = [effect for effect in effects if effect.call.name == call.name]
    executed = [effect for effect in same_tool if effect.status == "executed"]
    untold = [effect for effect in executed if effect.untold]
    results = []
    if attempts_at(call, executed):
        results.append(RuleResult(rule="repeat", verdict="confirm", message=ENGLISH.repeat))
    elif untold:
        message = f"{ENGLISH.on_top} {untold[-1].description}"
        results.append(RuleResult(rule="repeat", verdict="confirm", message=message))
    for effect in same_tool:
        if effect.status == "unknown":
            message = f"An earlier call may have run (idempotency key {effect.key}): {effect.description}"
            results.append(RuleResult(rule="repeat", verdict="review", message=message))
    return results


def doubts_of_others(records: Sequence[str], unknown: Sequence[Effect], scope: Scope) -> list[RuleResult]:
    """Return a `review` result for each `unknown` write that another user or project made on these records.

    `records` are keys from `shared_records.keys`, and `scope` is whose call is being checked.
    """
    results = []
    for effect in unknown:
        if effect.scope != scope and set(effect.records) & set(records):
            message = f"Another request's call on this record may have run (idempotency key {effect.key})."
            results.append(RuleResult(rule="repeat", verdict="review", message=message))
    return results


def history(results: Sequence[Result], effects: Sequence[Effect]) -> list[Json]:
    """Return what rules read as `actions`: the conversation's successful calls, then the ledger's.

    Of the ledger's writes, only those that ran or may have are listed. A write that both have is
    taken from the ledger, which never drops one.
    """
    calls = []
    for result in results:
        if result.done and not attempts_at(result.call, effects):
            calls.append(_history_item(result.call, "executed", result.text))
    for effect in effects:
        if effect.status not in ("permitted", "failed"):
            calls.append(_history_item(effect.call, action_of(effect).status, effect.result))
    return calls


def _history_item(call: Call, status: str, result: str) -> Json:
    """Return one item of `actions`. Its result is parsed if it is JSON, and otherwise stays text."""
    try:
        parsed = json.loads(result, parse_constant=str)
    except (ValueError, RecursionError):
        parsed = result
    return {"tool": call.name, "args": call.args, "status": status, "result": parsed}
