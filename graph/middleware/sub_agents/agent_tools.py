"""Tools that run an agent, as far as that can be told before they are called."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.tools import BaseTool

from hindgate.adapters.langgraph_internals import hooks_and_tools
from hindgate.adapters.tools.arguments import Arguments
from hindgate.adapters.tools.reachable import agents_of, builds_an_agent, loses_its_context, registered_tools, tools_of
from hindgate.core.errors import ConfigError
from hindgate.policies.policy import Policy

FIX = "give that tool to the main agent too, or give the sub-agent a HindgateMiddleware of its own"


class AgentTools:
    """`is_a_gate` says whether a sub-agent's middleware checks its calls."""

    def __init__(self, policy: Policy, is_a_gate: Callable[[object], bool]) -> None:
        self._policy, self._is_a_gate = policy, is_a_gate
        self._agents: dict[str, tuple[BaseTool, list[Any]]] = {}
        self._threads_checked: dict[str, BaseTool] = {}

    def _agents_of(self, tool: BaseTool) -> list[Any]:
        known = self._agents.get(tool.name)
        if known is None or known[0] is not tool:
            known = self._agents[tool.name] = (tool, agents_of(tool))
        return known[1]

    def check(self, offered: Mapping[str, Arguments], handler: Callable[..., Any]) -> None:
        """Raise `ConfigError` if a sub-agent has a write that no gate could run. `handler` calls the main model."""
        for name, arguments in offered.items():
            self._check_threads(arguments.tool)
            lacking = self._ungated_writes(arguments.tool, set()) - offered.keys()
            if lacking:  # middleware before ours may offer only some of the main agent's tools
                lacking -= registered_tools(handler)
            if lacking:
                writes = ", ".join(sorted(lacking))
                raise ConfigError(f"a sub-agent behind {name} has {writes}, which only a gated agent may run; {FIX}")

    def _check_threads(self, tool: BaseTool) -> None:
        """Raise `ConfigError` if the tool could run a write in a thread where no callback is heard."""
        if self._threads_checked.get(tool.name) is tool:
            return
        writes = self._ungated_writes(tool, set())
        if not self._is_a_write(tool):
            writes |= {inner.name for inner in tools_of(tool) if self._is_a_write(inner)}
        if writes and loses_its_context(tool):
            raise ConfigError(
                f"{tool.name} can reach {', '.join(sorted(writes))} from a plain thread, where no call is checked; "
                "use ContextThreadPoolExecutor from langchain_core.runnables.config, or pass on the tool's config"
            )
        self._threads_checked[tool.name] = tool

    def _is_a_write(self, tool: BaseTool) -> bool:
        return tool.name in self._policy.tools and not self._policy.tools[tool.name].read_only

    def _ungated_writes(self, tool: BaseTool, seen: set[int]) -> set[str]:
        """Return the policy's writes that the tool's agents have, and theirs in turn."""
        writes = set()
        for agent in self._agents_of(tool):
            middleware, tools = hooks_and_tools(agent)
            if id(agent) in seen or any(map(self._is_a_gate, middleware)):
                continue
            seen.add(id(agent))
            for inner in tools:
                if self._is_a_write(inner):
                    writes.add(inner.name)
                writes |= self._ungated_writes(inner, seen)
        return writes

    def policy_for(self, tool: BaseTool | None) -> Policy:
        """Return the policy for a call of the tool. One that runs an agent has as long as a request."""
        policy, limits = self._policy, self._policy.limits
        if tool is None or not (self._agents_of(tool) or builds_an_agent(tool)):
            return policy
        longer = limits.model_copy(update={"tool_seconds": max(limits.tool_seconds, limits.request_seconds)})
        return policy.model_copy(update={"limits": longer, "version": policy.version})
