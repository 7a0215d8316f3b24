"""The exact checks on a call: allowed tool, argument schema, then the rules over current records."""

import functools
from collections.abc import Sequence

import structlog

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.core.runtime.waiting import in_pool, sql
from hindgate.core.values import Json
from hindgate.nodes.run import Parts, Run
from hindgate.policies.actions import repeats, verdicts
from hindgate.policies.rules import readable

log = structlog.get_logger()


def completed(call: Call, run: Run, parts: Parts) -> Call:
    """Return the call with the arguments that its tool will get, which are those that every check must see."""
    return parts.tools.completed(call, run.scope.user) if call.name in parts.tools.schemas else call


def refusal(call: Call, run: Run, parts: Parts) -> Action | None:
    """Return the denial of a call that needs no records to be refused."""
    if call.name not in parts.tools.schemas:
        return verdicts.unknown_tool(call)
    if refused := verdicts.refusal(call, parts.policy):
        return refused
    if problem := parts.tools.problem(call, run.scope.user):
        return verdicts.deny(call, "arguments", problem)
    return None


async def earlier(call: Call, case: Case | None, run: Run, parts: Parts) -> list[Json] | None:
    """The thread's calls that ran, or may have. None when no rule of this tool reads them."""
    if not any(rule.reads("actions") for rule in parts.policy.rules_for(call.name)):
        return None
    results = [*case.request.results, *(action.outcome for action in case.actions)] if case else []
    nearby = await sql(parts.ledger.effects_near, run.scope, run.thread_id)
    return repeats.history(results, [effect for effect in nearby if effect.thread_id == run.thread_id])


async def load(call: Call, run: Run, parts: Parts) -> Json | None:
    if parts.records is None:
        return None
    return await parts.call("records", run, functools.partial(parts.records, call.model_copy(deep=True), run.scope))


async def check(call: Call, run: Run, parts: Parts, earlier: Sequence[Json] | None = None) -> Action:
    call = completed(call, run, parts)
    if refused := refusal(call, run, parts):
        return refused
    record = await load(call, run, parts)
    fields = {} if record is None else readable.fields(record)
    if fields is None:
        raise ProviderError("records", f"the loader returned a {type(record).__name__}; return a dict or None")
    examine = functools.partial(verdicts.examine, call, fields, run.scope, parts.clock(), parts.policy, earlier or ())
    action = await in_pool("compute", examine)
    for result in action.rules:
        if result.error:
            log.warning("rule_not_evaluated", tool=call.name, rule=result.rule, error=result.error)
    return action
