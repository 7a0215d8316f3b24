"""The exact checks on a call: allowed tool, argument schema, then the rules over current records."""

import functools
import json
from collections.abc import Mapping
from datetime import UTC, date, datetime

from hindgate.core.actions import Action, Call
from hindgate.core.errors import ProviderError
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import actions


def refusal(call: Call, parts: Parts) -> Action | None:
    if call.name not in parts.tools.schemas:
        return actions.unknown_tool(call)
    if refused := actions.refusal(call, parts.policy):
        return refused
    if problem := parts.tools.problem(call):
        return actions.deny(call, "arguments", problem)
    return None


def _plain(value: object) -> object:
    """Rules read times as `timestamp(record.at)`, which needs an offset."""
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()
    if isinstance(value, date):
        return f"{value.isoformat()}T00:00:00+00:00"
    return dict(value) if isinstance(value, Mapping) else str(value)


def check(call: Call, run: Run, parts: Parts) -> Action:
    if refused := refusal(call, parts):
        return refused
    record = None
    if parts.records is not None:
        load = functools.partial(parts.records, call.model_copy(deep=True), run.scope)
        record = run.call("records", parts.policy.limits.tool_seconds, load)
    if not isinstance(record, Mapping | None):
        raise ProviderError("records", f"the loader returned a {type(record).__name__}; return a dict or None")
    plain = json.loads(json.dumps(record or {}, default=_plain))
    return actions.examine(call, plain, run.scope, parts.clock(), parts.policy)
