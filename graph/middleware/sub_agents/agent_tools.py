"""Tools that run an agent, as far as that can be told before they are called."""

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.tools import BaseTool

from hindgate.adapters.langgraph_internals import middleware_and_tools
from hindgate.adapters.tools.arguments import Arguments
from hindgate.adapters.tools.reachable import agents_of, builds_an_agent, loses_its_context, registered_tools, tools_of
from hindgate.core.errors import ConfigError
from hindgate.policies.policy import Policy

FIX = "give that tool to the main agent too, or give the sub-agent a HindgateMiddleware of its own"


class AgentTools:
    """Finds the agents that the host's tools can run, and any writes of theirs that would escape the gate.

    Args:
        is_a_gate: Says whether a sub-agent's middleware checks its calls.
    """

    def __init__(self, policy: Policy, is_a_gate: Callable[[object], bool]) -> None:
        self._policy = policy
        self._is_a_gate = is_a_gate
        # Both are by name, and hold the tool too, since another tool may come under the same name.
        self._agents_by_tool: dict[str, tuple[BaseTool, list[Any]]] = {}
        self._tools_with_safe_threads: dict[str, BaseTool] = {}

    def check(self, offered: Mapping[str, Arguments], handler: Callable[..., Any]) -> None:
        """Raise `ConfigError` if a sub-agent behind one of the tools has a write that no gate could run.

        Args:
            offered: The tools that the main model is offered, by name.
            handler: Calls the main model.
        """
        for name, arguments in offered.items():
            self._check_python_threads(arguments.tool)
            only_sub_agents = self._ungated_writes(arguments.tool, set()) - offered.keys()
            if only_sub_agents:  # middleware before ours may offer only some of the main agent's tools
                only_sub_agents -= registered_tools(handler)
            if only_sub_agents:
                writes = ", ".join(sorted(only_sub_agents))
                raise ConfigError(f"a sub-agent behind {name} has {writes}, which only a gated agent may run; {FIX}")

    def policy_for(self, tool: BaseTool | None) -> Policy:
        """Return the policy for a call of the tool. One that runs an agent may take as long as a request."""
        policy = self._policy
        if tool is None or not (self._agents_run_by(tool) or builds_an_agent(tool)):
            return policy
        seconds = max(policy.limits.tool_seconds, policy.limits.request_seconds)
        limits = policy.limits.model_copy(update={"tool_seconds": seconds})
        return policy.model_copy(update={"limits": limits, "version": policy.version})

    def _check_python_threads(self, tool: BaseTool) -> None:
        """Raise `ConfigError` if the tool could run a write in a Python thread where no callback is heard."""
        if self._tools_with_safe_threads.get(tool.name) is tool:
            return
        writes = self._ungated_writes(tool, set())
        if not self._is_a_write(tool):
            writes |= {inner.name for inner in tools_of(tool) if self._is_a_write(inner)}
        if writes and loses_its_context(tool):
            raise ConfigError(
                f"{tool.name} can reach {', '.join(sorted(writes))} from a plain thread, where no call is checked; "
                "use ContextThreadPoolExecutor from langchain_core.runnables.config, or pass on the tool's config"
            )
        self._tools_with_safe_threads[tool.name] = tool

    def _ungated_writes(self, tool: BaseTool, seen_agent_ids: set[int]) -> set[str]:
        """Return the names of the writes that a tool's agents have, at any depth.

        An agent with a gate of its own is passed over, and so is one whose `id` has been seen.
        """
        writes = set()
        for agent in self._agents_run_by(tool):
            middleware, inner_tools = middleware_and_tools(agent)
            if id(agent) in seen_agent_ids or any(map(self._is_a_gate, middleware)):
                continue
            seen_agent_ids.add(id(agent))
            for inner_tool in inner_tools:
                if self._is_a_write(inner_tool):
                    writes.add(inner_tool.name)
                writes |= self._ungated_writes(inner_tool, seen_agent_ids)
        return writes

    def _agents_run_by(self, tool: BaseTool) -> list[Any]:
        """Return the agents that a tool's code can reach. Each tool is searched only once."""
        searched_tool, agents = self._agents_by_tool.get(tool.name, (None, []))
        if searched_tool is not tool:
            agents = agents_of(tool)
            self._agents_by_tool[tool.name] = (tool, agents)
        return agents

    def _is_a_write(self, tool: BaseTool) -> bool:
        return tool.name in self._policy.tools and not self._policy.tools[tool.name].read_only
