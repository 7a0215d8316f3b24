"""Checks that the reads from which a policy takes records are among the agent's tools, and can be made."""

from collections.abc import Iterable, Mapping

from hindgate.adapters.tools import toolbox
from hindgate.adapters.tools.arguments import Arguments
from hindgate.core.errors import ConfigError
from hindgate.policies.actions import record_reads
from hindgate.policies.policy import Policy


def check_record_reads(names: Iterable[str], tools: Mapping[str, Arguments], policy: Policy, *, in_host: bool) -> None:
    """Raise `ConfigError` if the gate could not make the read that gives the record of a named tool.

    Args:
        tools: All of the agent's tools, by name.
        in_host: Whether they belong to an agent with the middleware, whose state a read may ask for.
    """
    schemas = {name: arguments.schema for name, arguments in tools.items()}
    for name in names:
        table = policy.tools[name].record if name in policy.tools else None
        if table is None:
            continue
        problem = next(record_reads.problems_with_tools(name, table, schemas), None)
        if not problem and (argument := toolbox.argument_nobody_injects(tools[table.tool], in_host=in_host)):
            problem = f"the gate cannot give {table.tool} its argument {argument}; name another read, or pass records="
        if problem:
            raise ConfigError(f"the `record` of [tools.{name}] cannot be read: {problem}")
