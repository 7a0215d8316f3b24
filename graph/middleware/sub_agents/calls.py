"""The verdict on a call that a sub-agent makes. It may read what the rules allow. Writes are for the main agent."""

from collections.abc import Mapping
from dataclasses import replace

from langchain_core.tools import StructuredTool

from hindgate.adapters.tools.arguments import Arguments
from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.errors import ConfigError
from hindgate.graph.middleware.host_tools import HostTools
from hindgate.graph.middleware.steps import Position, Steps
from hindgate.graph.middleware.sub_agents import agent_tools
from hindgate.graph.middleware.sub_agents.listener import Refusal
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies import routes

_FOR_THE_MAIN_AGENT = Refusal(
    "This call has not run, and only the main agent can make it. Say in your report that it is still to be made.",
    handed_up=True,
)


async def check(
    call: Call, arguments: Mapping[str, Arguments], case: Case, steps: Steps, run: Run, parts: Parts
) -> Refusal | None:
    """Return why the call may not run, or None if it may. `arguments` are those of the main agent's tools.

    A sub-agent cannot reach the customer, and is handed no idempotency key. A tool that the policy does not list is
    part of the tool that started the sub-agent, whose call has been checked.
    """
    tool = parts.policy.tools.get(call.name)
    if tool is None:
        return None
    if tool.read_only and not (call.name in arguments and arguments[call.name].hidden):
        settled = (action for action in case.actions if action.status != "proposed")
        at = Position(case.model_copy(update={"actions": (*settled, Action(call=call))}), routes.NEW_CALL)
        reviewed = await steps.take(at, run, replace(parts, tools=tools_for(call, arguments)))
        action = reviewed.case.actions[-1]
        if action.status == "denied":
            return Refusal(action.outcome.text)
        if reviewed.next_node == "execute":
            return None
    if call.name not in arguments:
        raise ConfigError(
            f"a sub-agent or a tool's code called {call.name}, which only a gated agent may run; {agent_tools.FIX}. "
            "If it is the helper of a tool that writes, take read_only off that tool in the policy"
        )
    return _FOR_THE_MAIN_AGENT


def tools_for(call: Call, arguments: Mapping[str, Arguments]) -> HostTools:
    """The main agent's tools. One that only the sub-agent has takes any arguments, and checks them itself."""
    if call.name in arguments:
        return HostTools(arguments)
    any_arguments = {"type": "object", "properties": {}, "additionalProperties": True}
    stand_in = StructuredTool(name=call.name, description=call.name, args_schema=any_arguments)
    return HostTools({**arguments, call.name: Arguments(stand_in)})
