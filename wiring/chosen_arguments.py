"""Checks that the arguments which a policy leaves to the worker are arguments of their tools."""

from collections.abc import Mapping

from hindgate.adapters.tools.arguments import Arguments
from hindgate.core.errors import ConfigError
from hindgate.policies.policy import Policy


def check_chosen_arguments(tools: Mapping[str, Arguments], policy: Policy) -> None:
    """Raise `ConfigError` if a tool's `worker_chooses` has a name that its schema does not list."""
    for tool_name, table in policy.tools.items():
        if not table.worker_chooses or tool_name not in tools:
            continue
        known_names = list(tools[tool_name].titled_parameters.get("properties", ()))
        for name in table.worker_chooses:
            if known_names and name not in known_names:
                problem = f"the `worker_chooses` of [tools.{tool_name}] names {name!r}, which is not an argument"
                raise ConfigError(f"{problem}; choose from {', '.join(known_names)}")
