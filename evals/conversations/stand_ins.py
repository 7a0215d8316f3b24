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


class LoggedTool(BaseTool):
    """A tool that answers each call with the result that the log has for it.

    Attributes:
        expected_calls: This tool's logged calls in the turn being replayed, less those answered.
    """

    description: str = "Returns what the log has."
    expected_calls: list[LoggedCall] = []

    def invoke(self, input: Any, config: Any = None, **_: Any) -> ToolMessage:
        """Use up the first expected call with these arguments, and return its result."""
        for logged in self.expected_calls:
            if _worker_arguments(logged) == input["args"]:
                self.expected_calls.remove(logged)
                status = "success" if logged.done else "error"
                return ToolMessage(logged.result, tool_call_id=input["id"], status=status)
        raise InputError(f"the log has no result for this call of {self.name}")

    def _run(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("`invoke` answers from the log")


class _Undescribed(ToolPolicy):
    """A tool that the user's policy lacks. As in `check`, nobody says whether it is a write."""

    @property
    def write(self) -> None:
        return None


def parameters(conversations: Iterable[Conversation]) -> dict[str, set[str]]:
    """Return the name of each tool that the logs call, with the names of all its arguments."""
    names_by_tool: dict[str, set[str]] = {}
    for conversation in conversations:
        for logged in conversation.calls:
            names_by_tool.setdefault(logged.call.name, set()).update(_worker_arguments(logged))
    return names_by_tool


def build_tool(name: str, argument_names: Iterable[str]) -> LoggedTool:
    """Return a stand-in tool whose arguments are all optional, and of any type."""
    properties: dict[str, Any] = {argument: {} for argument in sorted(argument_names)}
    return LoggedTool(name=name, args_schema={"type": "object", "properties": properties})


def worker_message(step: Step) -> AIMessage:
    """Return the message in which the stand-in worker makes a logged step's calls."""
    calls = [{"id": logged.id, "name": logged.call.name, "args": _worker_arguments(logged)} for logged in step.calls]
    return AIMessage(step.text, tool_calls=calls)


def with_unclear_writes_failed(turn: Turn, policy: Policy) -> Turn:
    """Return the turn with each known write whose result is unclear marked as not done.

    Otherwise the graph would stop at that write for an operator, and never reach the reply.
    """

    def fail_if_unclear_write(logged: LoggedCall) -> LoggedCall:
        if logged.unclear and policy.tools[logged.call.name].write:
            return replace(logged, done=False)
        return logged

    steps = [replace(step, calls=tuple(map(fail_if_unclear_write, step.calls))) for step in turn.steps]
    return replace(turn, steps=tuple(steps))


def policy_for(conversation: Conversation, policy: Policy, tool_names: Iterable[str]) -> Policy:
    """Return the user's policy, changed so that the conversation replays as it was logged.

    The log's system prompt is the role's instructions, no draft is revised, and no call is stopped.
    """
    tables = policy.model_dump()
    tables["gate"]["revisions"] = 0
    tables["gate"]["judge_reads_writes"] = False  # writes are checked apart from the replay
    tables["history"]["denials"] = 0
    tables["limits"]["tool_calls"] = max(1, *(len(turn.calls) for turn in conversation.turns))
    tables["judges"] = {name: thresholds | {"requested": 0.0} for name, thresholds in tables["judges"].items()}
    if conversation.system:
        tables["agents"]["assistant"] = {"instructions": conversation.system}
    tables["tools"] = _tools_always_allowed(policy, tool_names)
    tables["action_rules"] = ()
    return parse(Policy, tables, "the system prompt cannot be a role's instructions")


def _tools_always_allowed(policy: Policy, tool_names: Iterable[str]) -> dict[str, Any]:
    """Return a policy's `tools` table that allows every call of its tools and the named ones."""
    allowed = {"approval": "allow", "may_receive": policy.sensitive.kinds}
    tools: dict[str, Any] = {}
    for name, tool in policy.tools.items():
        # `succeeded` always holds, because `LoggedTool` says how a call went.
        tools[name] = {**allowed, "succeeded": "true", "read_only": tool.read_only}
    for name in tool_names:
        if name not in policy.tools:
            tools[name] = _Undescribed.model_validate(allowed)
    return tools


def _worker_arguments(logged: LoggedCall) -> dict[str, Any]:
    """Return a call's arguments less those that the graph supplies and refuses from a worker."""
    return {name: value for name, value in logged.call.args.items() if name not in HIDDEN}
