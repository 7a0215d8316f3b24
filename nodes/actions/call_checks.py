"""The exact checks on a call: an allowed tool, its argument schema, and the rules over current records."""

import functools
from collections.abc import Sequence

import structlog

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.core.runtime.waiting import in_pool, sql
from hindgate.core.values import Json
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import repeats, verdicts
from hindgate.policies.rules import readable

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
    if not any(rule.reads("actions") for rule in parts.policy.rules_for(call.name)):
        return None
    results = [*case.request.results, *(action.outcome for action in case.actions)] if case else []
    nearby = await sql(parts.ledger.effects_near, run.scope, run.thread_id)
    return repeats.history(results, [effect for effect in nearby if effect.thread_id == run.thread_id])


async def load_record(call: Call, run: Run, parts: Parts) -> Json | None:
    """Return what the user's record loader gives for a call, or None if there is no loader."""
    if parts.records is None:
        return None
    return await parts.call("records", run, functools.partial(parts.records, call.model_copy(deep=True), run.scope))


async def check(call: Call, run: Run, parts: Parts, earlier: Sequence[Json] | None = None) -> Action:
    """Return the call as an action with the verdict of the exact checks, on records that are loaded now.

    `earlier` is what `earlier_calls` gave. No judge is asked.

    Raises:
        ProviderError: The record loader failed, or returned something other than a dict or None.
    """
    call = with_final_arguments(call, run, parts)
    if denial := denial_without_records(call, run, parts):
        return denial
    record = await load_record(call, run, parts)
    fields = {} if record is None else readable.fields(record)
    if fields is None:
        raise ProviderError("records", f"the loader returned a {type(record).__name__}; return a dict or None")
    now = parts.clock()
    action = await in_pool(
        "compute", lambda: verdicts.examine(call, fields, run.scope, now, parts.policy, earlier or ())
    )
    for result in action.rules:
        if result.error:
            log.warning("rule_not_evaluated", tool=call.name, rule=result.rule, error=result.error)
    return action
