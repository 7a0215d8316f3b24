"""The exact checks on a call: an allowed tool, its argument schema, and the rules over current records."""

from collections.abc import Sequence

import structlog

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.runtime.waiting import in_pool, sql
from hindgate.core.values import Json
from hindgate.nodes.actions import records
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import record_reads, repeats, verdicts

log = structlog.get_logger()


def with_final_arguments(call: Call, run: Run, parts: Parts) -> Call:
    """Return the call with the arguments that its tool will get, after its schema's validators and defaults."""
    if call.name not in parts.tools.schemas:
        return call
    return parts.tools.completed(call, run.scope.user)


def denial_without_records(call: Call, run: Run, parts: Parts) -> Action | None:
    """Return the call as a denied action if its tool is not allowed or its arguments are bad, and else None."""
    if call.name not in parts.tools.schemas:
        return verdicts.deny_unknown_tool(call)
    if denial := verdicts.deny_without_records(call, parts.policy):
        return denial
    if problem := parts.tools.problem(call, run.scope.user):
        return verdicts.deny(call, "arguments", problem)
    return None


async def earlier_calls(call: Call, case: Case | None, run: Run, parts: Parts) -> list[Json] | None:
    """Return the thread's calls that ran or may have, which rules read as `actions`.

    Return None, and spare the ledger, if no rule of this call's tool reads them.
    """
    rules = [*parts.policy.rules_for(call.name), *record_reads.borrowed_rules(call.name, parts.policy)]
    if not any(rule.reads("actions") for rule in rules):
        return None
    results = [*case.request.results, *(action.outcome for action in case.actions)] if case else []
    nearby = await sql(parts.ledger.effects_near, run.scope, run.thread_id)
    return repeats.history(results, [effect for effect in nearby if effect.thread_id == run.thread_id])


async def check(call: Call, run: Run, parts: Parts, earlier: Sequence[Json] | None = None) -> Action:
    """Return the call as an action with the verdict of the exact checks, on records that are loaded now.

    `earlier` is what `earlier_calls` gave. No judge is asked.

    Raises:
        ProviderError: The record could not be loaded: its read or its loader failed.
    """
    call = with_final_arguments(call, run, parts)
    if denial := denial_without_records(call, run, parts):
        return denial
    loaded = parts.records_before_call or await records.load(call, run, parts)
    now = parts.clock()
    parameters = parts.tools.parameters(call.name)
    action = await in_pool(
        "compute", lambda: record_reads.examine(call, loaded, run.scope, now, parts.policy, earlier or (), parameters)
    )
    for result in action.rules:
        if result.error:
            log.warning("rule_not_evaluated", tool=call.name, rule=result.rule, error=result.error)
    return action
