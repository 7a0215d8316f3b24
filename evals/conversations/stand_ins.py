"""The tools and the policy under which a log is replayed. No real tool is ever called."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool

from hindgate.adapters.tools.arguments import HIDDEN
from hindgate.core import InputError
from hindgate.core.values import parse
from hindgate.evals.conversations.turns import Conversation, LoggedCall, Step, Turn
from hindgate.graph import Policy
from hindgate.policies.policy import ToolPolicy


def _arguments(logged: LoggedCall) -> dict[str, Any]:
    """The graph supplies some arguments itself, and refuses them from a worker."""
    return {name: value for name, value in logged.call.args.items() if name not in HIDDEN}


def proposal(step: Step) -> AIMessage:
    """The worker's message, as the log has it."""
    calls = [{"id": each.id, "name": each.call.name, "args": _arguments(each)} for each in step.calls]
    return AIMessage(step.text, tool_calls=calls)


class LoggedTool(BaseTool):
    """Answers a call with its result from `waiting`, the logged calls of the turn being replayed."""

    description: str = "Returns what the log has."
    waiting: list[LoggedCall] = []

    def invoke(self, input: Any, config: Any = None, **_: Any) -> ToolMessage:
        logged = next((each for each in self.waiting if _arguments(each) == input["args"]), None)
        if logged is None:
            raise InputError(f"the log has no result for this call of {self.name}")
        self.waiting.remove(logged)
        return ToolMessage(logged.result, tool_call_id=input["id"], status="success" if logged.done else "error")

    def _run(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("`invoke` answers from the log")


def parameters(conversations: Iterable[Conversation]) -> dict[str, set[str]]:
    """The agent's tools with their arguments' names, as far as the logs show them."""
    found: dict[str, set[str]] = {}
    for logged in (call for each in conversations for turn in each.turns for call in turn.calls):
        found.setdefault(logged.call.name, set()).update(_arguments(logged))
    return found


def tool(name: str, arguments: Iterable[str]) -> LoggedTool:
    return LoggedTool(name=name, args_schema={"type": "object", "properties": {each: {} for each in sorted(arguments)}})


class _Undescribed(ToolPolicy):
    """A tool that the given policy does not have. As in `check`, nobody says whether it changes things."""

    @property
    def write(self) -> None:
        return None


def under_policy(turn: Turn, policy: Policy) -> Turn:
    """The turn, in which a known write with an unclear result is not done. The graph would stop there for a person."""

    def settled(logged: LoggedCall) -> LoggedCall:
        return replace(logged, done=False) if logged.unclear and policy.tools[logged.call.name].write else logged

    return replace(turn, steps=tuple(replace(step, calls=tuple(map(settled, step.calls))) for step in turn.steps))


def policy_for(conversation: Conversation, given: Policy, tools: Iterable[str]) -> Policy:
    """The given policy with the log's system prompt as the role, no revision, and nothing that stops a call."""
    tables = given.model_dump()
    tables["gate"]["revisions"] = 0
    tables["history"]["denials"] = 0
    tables["limits"]["tool_calls"] = max(1, *(len(turn.calls) for turn in conversation.turns))
    tables["judges"] = {name: thresholds | {"requested": 0.0} for name, thresholds in tables["judges"].items()}
    if conversation.system:
        tables["agents"]["assistant"] = {"instructions": conversation.system}
    allowed = {"approval": "allow", "may_receive": given.sensitive.kinds}
    as_logged = {**allowed, "succeeded": "true"}  # `LoggedTool` says how a call went
    tables["tools"] = {name: {**as_logged, "read_only": each.read_only} for name, each in given.tools.items()}
    tables["tools"] |= {name: _Undescribed.model_validate(allowed) for name in tools if name not in given.tools}
    return parse(Policy, tables | {"action_rules": ()}, "the system prompt cannot be a role's instructions")
