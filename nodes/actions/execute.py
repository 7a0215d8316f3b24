"""The `execute` node: run the next call. State only says which one. Its permission is found in the ledger."""

from collections.abc import Sequence

from hindgate.core.actions import Action, ToolQuestion
from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.core.judging import Decision
from hindgate.core.reviews import Effect
from hindgate.core.runtime.waiting import sql, uninterrupted
from hindgate.nodes.actions import call_checks, effects, next_call, verdicts, writes
from hindgate.nodes.node import Changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import approvals, fates, proposals, repeats, shared_records, tool_questions
from hindgate.policies.actions.verdicts import deny


async def execute(case: Case, run: Run, parts: Parts) -> Changes:
    """Check the case's next call once more, run it, and return its result as a change to the case."""
    index = next_call.next_index(case)
    if index is None:
        return {}
    proposed = case.actions[index]
    tool = parts.policy.tools.get(proposed.call.name)
    if tool and tool.write:
        action, decision = await _run_write(proposed, case, run, parts)
        return next_call.replace_action(case, index, action, decision)
    return next_call.replace_action(case, index, await _run_read(proposed, case, run, parts))


async def _run_read(proposed: Action, case: Case, run: Run, parts: Parts) -> Action:
    """Run a read if the exact checks and its approvals still allow it. Return it with its result or denial."""
    call = proposed.call
    earlier_calls = await call_checks.earlier_calls(call, case, run, parts)
    action = await call_checks.check(call, run, parts, earlier_calls)
    if action.verdict == "deny":
        return action
    if action.verdict != "allow":
        reviews = await sql(parts.ledger.request_reviews, run.thread_id, case.request.id)
        approved = proposals.standing_approvals(action, reviews, effects=())
        if approvals.missing_approval(action, approved, parts.clock()):
            return deny(call, "permission", "The call was not approved.")

    key = effects.idempotency_key(call, case.request.id, run)
    hidden = writes.hidden_arguments(key, action.version, case, run)
    attempt = await parts.call("tool", run, lambda: parts.tools.run(action.call, hidden))
    if attempt.question:
        return tool_questions.wait_for_answer(action, attempt.question)
    return action.model_copy(update=fates.result_fields(action.call, attempt.result, attempt.done, parts.policy))


async def _run_write(proposed: Action, case: Case, run: Run, parts: Parts) -> tuple[Action, Decision | None]:
    """Run a permitted write on its turn. Return it with its fate, and the new decision if its verdict changed.

    The call is examined once more on its turn, since another write may have gone first. If it has lost
    its permission or now needs a person, it is returned unchecked, and so goes back to `action_review`.
    """
    call = proposed.call
    decision = None
    records = shared_records.keys(proposed, run.scope)
    async with effects.write_turn(run, parts, records) as turn, parts.reserved("tool", run) as room:
        nearby = await effects.near(call, run, parts)
        if not _is_permitted(effects.idempotency_key(call, case.request.id, run), nearby, parts):
            return proposed.without_verdict(), None
        examination = await verdicts.examine(call, nearby, case, run, parts, judged=proposed)
        action = examination.action
        if action.waits_for or action.status == "unknown":
            return proposed.without_verdict(), None
        if action.version != proposed.version or set(action.rules) != set(proposed.rules):
            action, decision = examination.conclusion
            await verdicts.record_and_permit(examination, None, case, run, parts)
        if action.status != "proposed":
            return action, decision
        if run.seconds_left <= 0:
            raise ProviderError("tool", "the request has no time left to run it; raise limits.request_seconds")
        permission = effects.permission_for(action, case, run, parts)
        outcome = await uninterrupted(writes.claim_and_run(permission, action, turn, room, case, run, parts))

    if outcome is None:
        return proposed.without_verdict(), decision
    if isinstance(outcome, ToolQuestion):
        return tool_questions.wait_for_answer(action, outcome), decision
    effects.note_outcome_queued(outcome, run)
    return _with_fate(action, outcome), decision


def _is_permitted(key: str, nearby: Sequence[Effect], parts: Parts) -> bool:
    """Return whether a write may start: `nearby` has an unused, unexpired permission for its key."""
    permissions = (effect for effect in nearby if effect.key == key and effect.status == "permitted")
    return any(permission.expires_at > parts.clock() for permission in permissions)


def _with_fate(action: Action, effect: Effect) -> Action:
    """Return a checked action with the status, result, key and error of the write that ran for it."""
    ended = repeats.action_of(effect)
    fate = {"status": ended.status, "result": ended.result, "key": ended.key, "error": ended.error}
    return action.model_copy(update={**fate, "version": ended.version or action.version})
