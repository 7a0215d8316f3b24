"""The verdict on a call that a sub-agent makes. It may read what the rules allow. Writes are for the main agent."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from langchain_core.tools import StructuredTool

from hindgate.adapters.tools.arguments import Arguments
from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.errors import ConfigError
from hindgate.graph.middleware.host_tools import HostTools
from hindgate.graph.middleware.steps import Position, Steps
from hindgate.graph.middleware.sub_agents import agent_tools
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies import routes


@dataclass(frozen=True)
class Refusal:
    """Why a sub-agent's call does not run. One that is `handed_up` is for the main agent to make."""

    reason: str
    handed_up: bool = False


_FOR_THE_MAIN_AGENT = Refusal(
    "This call has not run, and only the main agent can make it. Say in your report that it is still to be made.",
    handed_up=True,
)


async def check(
    call: Call, arguments: Mapping[str, Arguments], case: Case, steps: Steps, run: Run, parts: Parts
) -> Refusal | None:
    """Return why a sub-agent's call may not run, or None if it may.

    A read gets the verdict of `action_review`. Any call that needs more is handed up to the main
    agent, since a sub-agent cannot reach the customer and is given no idempotency key.

    Args:
        arguments: Those of the main agent's tools, by name.

    Raises:
        ConfigError: The call would be handed up, but the main agent lacks its tool.
    """
    tool = parts.policy.tools.get(call.name)
    if tool is None:  # it is part of the tool that started the sub-agent, whose call has been checked
        return None
    takes_hidden_args = call.name in arguments and arguments[call.name].hidden
    if tool.read_only and not takes_hidden_args:
        settled = [action for action in case.actions if action.status != "proposed"]
        case = case.model_copy(update={"actions": (*settled, Action(call=call))})
        parts = replace(parts, tools=tools_for(call, arguments))
        position = await steps.take(Position(case, routes.NEW_CALL), run, parts)
        action = position.case.actions[-1]
        if action.status == "denied":
            return Refusal(action.outcome.text)
        if position.next_node == "execute":
            return None
    if call.name not in arguments:
        raise ConfigError(
            f"a sub-agent or a tool's code called {call.name}, which only a gated agent may run; {agent_tools.FIX}. "
            "If it is the helper of a tool that writes, take read_only off that tool in the policy"
        )
    return _FOR_THE_MAIN_AGENT


def tools_for(call: Call, arguments: Mapping[str, Arguments]) -> HostTools:
    """Return the tools against which a call is checked: the main agent's, whose `arguments` these are.

    If only the sub-agent has the call's tool, a stand-in is added that takes any arguments. The real
    tool checks them itself.
    """
    if call.name in arguments:
        return HostTools(arguments)
    any_arguments = {"type": "object", "properties": {}, "additionalProperties": True}
    stand_in = StructuredTool(name=call.name, description=call.name, args_schema=any_arguments)
    return HostTools({**arguments, call.name: Arguments(stand_in)})
