"""Memory, draft review and the action gate, for an agent from LangChain's `create_agent`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import PrivateStateAttr
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime

from hindgate.adapters.judges.words.judge import WordJudge
from hindgate.adapters.langgraph_internals import middleware_and_tools, model_of
from hindgate.adapters.ledger import SqlLedger
from hindgate.adapters.tools.toolbox import Toolbox
from hindgate.core.errors import ConfigError
from hindgate.core.protocols import Check, Memory, Recall, RecordLoader
from hindgate.core.runtime.waiting import run_blocking
from hindgate.core.values import Scope
from hindgate.graph.middleware import requirements
from hindgate.graph.middleware.enforce_mode import EnforceMode
from hindgate.graph.middleware.hooks import Hooks
from hindgate.graph.middleware.host import Graph, Host
from hindgate.graph.middleware.monitor_mode import MonitorMode
from hindgate.graph.middleware.structured.answers import prose_in
from hindgate.policies.policy import Policy
from hindgate.wiring.parts import Wiring, wire
from hindgate.wiring.policy_file import load_policy
from hindgate.wiring.providers import AnyJudge
from hindgate.wiring.settings import Settings


class _State(AgentState[Any]):
    """The host's state, with the note that `Hooks.before_agent` makes for each request."""

    hindgate: NotRequired[Annotated[dict[str, Any], PrivateStateAttr]]  # ids alone: anyone may stream state


class HindgateMiddleware(AgentMiddleware[_State, Any]):
    """Gives an agent memory, draft review, the action gate, approvals and the audit log. List it first.

    The agent needs a checkpointer, and a context with a `user` and optionally a `project`. Each reply has its `Reply`
    under `response_metadata["hindgate"]`. Operators settle reviews through `Agent(agent)`. Whatever is left out comes
    from HINDGATE_* settings, or else is embedded.

    Args:
        policy: `default`, a policy file or a `Policy`. With `actions`, it needs an entry for each tool.
        records: Loads the current records for a call and a scope, unless its tool's table has a `record`.
        memory: Where facts are kept and searched, or False for no memory.
        judge: A chat model, a decision model, a `Judge`, `"local"`, or False for the checks in code alone. By default
            the agent's own model judges, once it has passed a short trial.
        ledger: A SQLite or PostgreSQL URL.
        review: Whether replies are checked before anyone sees them.
        actions: Whether tool calls are checked before they run.
        monitor: Change nothing, and record what would have been stopped. No memory is read.
        citation_marks: Put marks such as [o1] in a reply's text, beside the citations in its metadata.
        draft_of: Gives the text to review of a structured response. By default, each field but a rating is reviewed.
        context: Gives the agent's context for a scope, if that has other required fields. `Agent` runs it with this.
        agent: Its name in the audit log. Agents that share a ledger each need their own.
        recall: Gives a message's facts in place of the default search.
        checks: Your own invariants. Each says what is wrong with a draft.
        clock: Gives the time, with its zone.

    Raises:
        ConfigError: A setting or the policy cannot be used. A run raises it for a tool that the policy lacks, a
            missing `user` or a missing checkpointer.

    Example:
        `create_agent(model, tools, middleware=[HindgateMiddleware(policy="rules.toml", records=load)], ...)`
    """

    state_schema = _State

    def __init__(
        self,
        *,
        policy: str | Path | Policy | None = None,
        records: RecordLoader | None = None,
        memory: Memory | bool | None = None,
        judge: AnyJudge | bool | None = None,
        ledger: str | SqlLedger | None = None,
        review: bool = True,
        actions: bool = True,
        monitor: bool = False,
        citation_marks: bool = False,
        draft_of: Callable[[Any], str] = prose_in,
        context: Callable[[Scope], object] | None = None,
        agent: str = "assistant",
        recall: Recall | None = None,
        checks: Sequence[Check] = (),
        clock: Callable[[], datetime] | None = None,
    ) -> None:
        loaded_policy = load_policy(policy or Settings.load().policy or "default")
        adapted_policy = requirements.adapt_policy(
            loaded_policy, agent, citation_marks=citation_marks, checks_calls=actions
        )
        uses_memory = memory is not False and not monitor
        uses_judge = judge is not False and (review or actions)
        # True asks for the default, as None does.
        own_memory = None if isinstance(memory, bool) else memory
        own_judge = None if isinstance(judge, bool) else judge
        parts = wire(
            memory=own_memory if uses_memory else requirements.NoMemory(),
            judge=own_judge if uses_judge else WordJudge(),
            records=records,
            policy=adapted_policy,
            ledger=ledger,
            clock=clock,
            recall=recall,
            checks=checks,
            hosts_model=lambda: self.hooks.models.model_for(),
        )
        if not uses_memory:
            parts = replace(parts, governance=None)

        fixed_context = {"agent": agent, "memory": uses_memory, "judge": uses_judge}
        mode = MonitorMode if monitor else EnforceMode
        self.hooks: Hooks = mode(parts, fixed_context, review, actions, draft_of)
        self.context = context

    def flush(self) -> None:
        """In monitor mode, wait until every check so far is in the audit log. A process does so as it exits."""
        self.hooks.flush()

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return run_blocking(self.hooks.before_agent(state, runtime))

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return await self.hooks.before_agent(state, runtime)

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> ModelResponse[Any]:
        return run_blocking(self.hooks.around_model(request, handler))

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> ModelResponse[Any]:
        return await self.hooks.around_model(request, handler)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        return run_blocking(self.hooks.around_tool(request, handler))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        return await self.hooks.around_tool(request, handler)

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return run_blocking(self.hooks.after_agent(state, runtime))

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await self.hooks.after_agent(state, runtime)


def parts_for(graph: Graph) -> Wiring:
    """Return the parts with which `Agent` serves a user's agent: its middleware's, with its tools and itself.

    Raises:
        ConfigError: The agent lacks the middleware, or has a tool that the policy lacks.
    """
    all_middleware, tools = middleware_and_tools(graph)
    ours = next((middleware for middleware in all_middleware if isinstance(middleware, HindgateMiddleware)), None)
    if ours is None:
        raise ConfigError("this is neither a graph from build_graph() nor an agent with HindgateMiddleware")
    hooks = ours.hooks
    if model := model_of(graph):  # an operator's process may judge before the agent has run in it
        hooks.models.remember(model)
    arguments = hooks.arguments_of(tools)
    hooks.check_tools(list(arguments))
    host = Host(graph, hooks.agent, hooks.parts.ledger, ours.context, monitor_only=not hooks.enforces)
    return replace(hooks.parts, tools=Toolbox(tools, in_host=True), reader=host.reader(arguments), host=host)
