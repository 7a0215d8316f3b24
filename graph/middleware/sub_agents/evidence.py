"""Marking on a tool's result what the gate is to read in its place, when a model wrote any of it.

A sub-agent's report is a model's words, and proves nothing. What its tools returned is the evidence.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest

from hindgate.adapters.tools import results as tool_results
from hindgate.adapters.tools.arguments import HIDDEN
from hindgate.core.actions import Call
from hindgate.core.values import Json
from hindgate.graph.middleware.sub_agents import reports
from hindgate.graph.middleware.sub_agents.model_files import ModelFiles
from hindgate.policies.evidence import authorship
from hindgate.policies.policy import Policy
from hindgate.policies.results import truncation

_INSTRUCTIONS_KEY = "sub_agent_instructions"
_HANDED_UP = "The sub-agent may not make these calls, so they have not run. Make them yourself if they are needed:"

KeepReport = Callable[[ToolMessage, str | list[Any]], None]
"""Stores a sub-agent's report, given the result that stands in for it and the report's content."""


class CallEvidence:
    """What has happened inside one tool call of the host, as far as it is evidence.

    Attributes:
        keep_report: If it is set, a sub-agent's report goes to it, and to no stream or state.
        has_sub_agent: The model of a sub-agent has run inside the call.
        notices: The replies that code wrote for a gate inside a sub-agent.
    """

    def __init__(
        self, request: ToolCallRequest, policy: Policy, files: ModelFiles, keep_report: KeepReport | None = None
    ) -> None:
        self.keep_report = keep_report
        self.has_sub_agent = False
        self.notices: list[str] = []
        self._call_id = request.tool_call["id"]
        self._tool_policy = policy.tools.get(request.tool_call["name"])
        self._limits = policy.limits
        self._files = files
        self._inner_calls: list[Json] = []
        self._handed_up_calls: list[Call] = []
        self._system_prompts: dict[str, None] = {}  # a set that keeps its order
        self._taken_report: str | list[Any] | None = None

    def add_sub_agent(self, system_prompts: Iterable[str]) -> None:
        """Note that a sub-agent's model has started, with these system prompts."""
        self.has_sub_agent = True
        self._system_prompts |= dict.fromkeys(system_prompts)

    def add_inner_call(self, call: Call, result: str, *, succeeded: bool) -> None:
        """Note a call that was made inside the host's, with its result or the reason why it was not done."""
        if succeeded:
            entry = {
                "tool": call.name,
                "args": without_hidden_args(call).args,
                "gave": tool_results.json_or_text(result),
            }
        else:  # its arguments were only a model's wish
            entry = {"tool": call.name, "args": {}, "gave": f"{call.name} was not done. {result}"}
        self._inner_calls.append(entry)

    def hand_up(self, call: Call) -> None:
        """Note a refused call that the main agent is to be asked to make."""
        self._handed_up_calls.append(without_hidden_args(call))

    def take_report(self, output: Any) -> None:
        """Take a sub-agent's report out of the tool's output, in place, and leave a stand-in."""
        if not self.has_sub_agent:
            return
        for result in self._results_in(output):
            if result.status != "error":
                self._taken_report = result.content
                result.content = reports.STAND_IN

    def add_to_output(self, call: Call, output: Any) -> None:
        """Note on the result in a call's output what the gate is to read in its place. This blocks.

        Nothing is noted if no model wrote any of the result. Calls that were handed up are listed at
        the end of its text.
        """
        results = self._results_in(output)
        if self._handed_up_calls:
            for result in results:
                has_failed = result.status == "error"
                if has_failed or not self.has_sub_agent:  # the refusal was raised in code, and no model read it
                    result.response_metadata[tool_results.EVIDENCE] = self._as_json()
                    text = "This call was stopped." if has_failed else result.text
                    result.content = self._with_handed_up_calls(text)
                    return

        for result in results:
            if result.status == "error":
                continue
            if self.has_sub_agent:
                result.response_metadata[tool_results.EVIDENCE] = self._as_json()
                self._finish_report(result)
                continue
            text = tool_results.text_of(result)
            evidence = self._files.result_without_model_lines(call, text)
            if evidence != text:
                result.response_metadata[tool_results.EVIDENCE] = evidence

    def instructions(self) -> list[str]:
        """Return the sub-agents' system prompts, less any lines that a model wrote. This blocks.

        Only a read has any, since a write's result is kept, and remembered for the customer.
        """
        if not (self._tool_policy and self._tool_policy.read_only):
            return []
        return [self._files.prompt_without_model_lines(prompt) for prompt in self._system_prompts]

    def _results_in(self, output: Any) -> list[ToolMessage]:
        """Return the messages in a tool's output that answer the host's own call."""
        return [result for result in tool_results.messages_in(output) if result.tool_call_id == self._call_id]

    def _finish_report(self, result: ToolMessage) -> None:
        """End a sub-agent's report with the calls that were handed up, and put it in the result.

        With `keep_report`, the report goes to that instead, and the result has a stand-in.
        """
        report = result.content if self._taken_report is None else self._taken_report
        if self._handed_up_calls and isinstance(report, str):
            report = self._with_handed_up_calls(report)
        if not self.keep_report:
            result.content = report
            return
        self.keep_report(result, report)
        if self._taken_report is None:  # otherwise the stand-in is there already
            result.content = reports.STAND_IN

    def _with_handed_up_calls(self, text: str) -> str:
        """Return the text, followed by a request that the main agent make the calls that were handed up."""
        lines = [f"{call.name} {json.dumps(call.args, default=str)}" for call in self._handed_up_calls]
        return "\n".join([text, "", _HANDED_UP, *dict.fromkeys(lines)])

    def _as_json(self) -> str:
        """Return the inner calls, notices and instructions as JSON, cut to the size of a tool's result."""
        evidence: dict[str, Any] = {authorship.SUB_AGENT_CALLS: self._inner_calls, "notices": self.notices}
        if instructions := self.instructions():
            evidence[_INSTRUCTIONS_KEY] = instructions
        text = json.dumps(evidence, ensure_ascii=False, default=str)
        return truncation.cut(tool_results.storable_text(text), self._limits)


def without_hidden_args(call: Call) -> Call:
    """Return the call as the main agent would write it, without the arguments that the gate supplies."""
    return Call(name=call.name, args={name: value for name, value in call.args.items() if name not in HIDDEN})


def without_instructions(result: str) -> str:
    """Return a result without any sub-agent's prompt, so that the host may store it. State is streamed."""
    if _INSTRUCTIONS_KEY not in result:
        return result
    evidence = tool_results.json_or_text(result)
    if not isinstance(evidence, dict):
        return result
    rest = {key: value for key, value in evidence.items() if key != _INSTRUCTIONS_KEY}
    return json.dumps(rest, ensure_ascii=False)


def hide_instructions(output: Any) -> None:
    """Take any sub-agent's prompt, in place, out of the evidence that a tool's output carries."""
    for result in tool_results.messages_in(output):
        if evidence := result.response_metadata.get(tool_results.EVIDENCE):
            result.response_metadata[tool_results.EVIDENCE] = without_instructions(evidence)
