"""Run the next call. State only says which one: the permission is found outside it."""

from hindgate.core.actions import Action, ToolQuestion
from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.core.judging import Decision
from hindgate.core.runtime.waiting import sql, uninterrupted
from hindgate.nodes.actions import call_checks, effects, permissions, writes
from hindgate.nodes.run import Changes, Parts, Run
from hindgate.policies.actions import approvals, fates, repeats, shared_records, tool_questions, verdicts


async def execute(case: Case, run: Run, parts: Parts) -> Changes:
    index = next((i for i, action in enumerate(case.actions) if action.status == "proposed"), None)
    if index is None:
        return {}
    proposed = case.actions[index]
    tool = parts.policy.tools.get(proposed.call.name)
    if tool and tool.write:
        return permissions.with_action(case, index, *await _write(proposed, case, run, parts))
    return permissions.with_action(case, index, await _read(proposed, case, run, parts))


async def _read(proposed: Action, case: Case, run: Run, parts: Parts) -> Action:
    call = proposed.call
    action = await call_checks.check(call, run, parts, await call_checks.earlier(call, case, run, parts))
    if action.verdict == "deny":
        return action
    if action.verdict != "allow":
        given = await sql(parts.ledger.approvals, run.thread_id, case.request.id, call.hash(run.scope))
        if approvals.missing_approval(action, given, parts.clock()):
            return verdicts.deny(call, "permission", "The call was not approved.")
    hidden = writes.hidden(effects.key(call, case.request.id, run), action.version, case, run)
    attempt = await parts.call("tool", run, lambda: parts.tools.run(action.call, hidden))
    if attempt.question:
        return tool_questions.asked(action, attempt.question)
    return action.model_copy(update=fates.of_other_call(action.call, attempt.result, attempt.done, parts.policy))


async def _write(proposed: Action, case: Case, run: Run, parts: Parts) -> tuple[Action, Decision | None]:
    """The call is examined once more on its turn, since another write may have gone first.

    One that is given back as it was proposed returns to `action_review`.
    """
    call, key, decision = proposed.call, effects.key(proposed.call, case.request.id, run), None
    records = shared_records.keys(proposed, run.scope)
    async with effects.turn(run, parts, records) as turn, parts.reserved("tool", run) as room:
        nearby = await effects.near(call, run, parts)
        if not any(e.key == key and e.status == "permitted" and e.expires_at > parts.clock() for e in nearby):
            return proposed.anew(), None
        examined = await permissions.examine(call, nearby, case, run, parts, judged=proposed)
        action = examined.action
        if action.waits_for or action.status == "unknown":
            return proposed.anew(), None
        if (action.version, set(action.rules)) != (proposed.version, set(proposed.rules)):
            action, decision = permissions.decided(examined)
            await permissions.put_on_record(action, decision, examined, None, case, run, parts)
        if action.status != "proposed":
            return action, decision
        if run.seconds_left <= 0:
            raise ProviderError("tool", "the request has no time left to run it; raise limits.request_seconds")
        permission = permissions.permission(action, case, run, parts)
        if not (effect := await uninterrupted(writes.write(permission, action, turn, room, case, run, parts))):
            return proposed.anew(), decision
    if isinstance(effect, ToolQuestion):
        return tool_questions.asked(action, effect), decision
    effects.note_queued(effect, run)
    found = repeats.action_of(effect)
    fate = {name: getattr(found, name) for name in ("status", "result", "key", "error")}
    return action.model_copy(update=fate | {"version": found.version or action.version}), decision
