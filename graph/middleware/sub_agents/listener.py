"""Agents that run inside a tool, such as those behind deepagents' `task`. They have none of the host's middleware.

LangChain tells a callback handler of each tool and model that starts, however deep. So the gate can stop a sub-agent's
call, and can take what its tools returned as the evidence in place of the report that its model wrote.
"""

import copy
import json
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import ensure_config
from langchain_core.tools import ToolException
from langchain_core.tracers.context import register_configure_hook
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolInvocationError

from hindgate.adapters.chat import streams
from hindgate.adapters.tools import results as tool_results
from hindgate.adapters.tools.arguments import HIDDEN
from hindgate.core.actions import Call
from hindgate.core.runtime.waiting import for_caller, run_blocking, sql
from hindgate.core.values import Json
from hindgate.graph.middleware.sub_agents import reports
from hindgate.graph.middleware.sub_agents.model_files import ModelFiles
from hindgate.policies.evidence import authorship, scratch_files
from hindgate.policies.policy import Policy
from hindgate.policies.results import truncation

_MODEL_NODES = ("model", "agent")  # of create_agent, and of create_react_agent
_DELEGATES = "task"  # deepagents' tool, which runs whatever sub-agent its model names
_INSTRUCTIONS = "sub_agent_instructions"
_HANDED_UP = "The sub-agent may not make these calls, so they have not run. Make them yourself if they are needed:"


@dataclass(frozen=True)
class Refusal:
    """Why a sub-agent's call does not run. One that is `handed_up` is for the main agent to make."""

    reason: str
    handed_up: bool = False


Check = Callable[[Call], Coroutine[Any, Any, Refusal | None]]
KeepReport = Callable[[ToolMessage, str | list[Any]], None]


class _Refused(ToolInvocationError):
    """The one kind of error that a tool node gives to its model by default, in place of ending the run."""

    def __init__(self, reason: str) -> None:
        ToolException.__init__(self, reason)
        self.message = reason


class _AtTheEnd(BaseCallbackHandler):
    """Is given a tool's output before any other handler."""

    run_inline = raise_error = True

    def __init__(self, hear: Callable[[Any], None]) -> None:
        self._hear = hear

    def on_tool_end(self, output: Any, **_: Any) -> None:
        self._hear(output)


class SubAgents(BaseCallbackHandler):
    """Listens to one tool call of the host. `check` decides on the calls that are made within it.

    With `keep_report`, no stream and no state gets a sub-agent's words, and its report is given to that function.
    """

    raise_error = True

    def __init__(
        self,
        request: ToolCallRequest,
        policy: Policy,
        files: ModelFiles,
        check: Check | None,
        keep_report: KeepReport | None = None,
    ) -> None:
        self._files, self._keep_report = files, keep_report
        self._report: str | list[Any] | None = None
        self._call_id, self._limits, self._check = request.tool_call["id"], policy.limits, check
        self._name, self._tools = request.tool_call["name"], policy.tools
        self._tool = policy.tools.get(self._name)
        self._namespace = get_config().get("metadata", {}).get("langgraph_checkpoint_ns")
        self._agent_name = get_config().get("metadata", {}).get("lc_agent_name")
        self._lock = threading.Lock()
        self.has_run = False
        self._proposed: set[str] = set()  # the tools that a model within has asked for
        self._running: dict[UUID, Call] = {}
        self._calls: list[Json] = []
        self._handed_up: list[Call] = []
        self._instructions: dict[str, None] = {}
        self.notices: list[str] = []

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Hear all that starts within. A gate further in that listens too takes over the checking."""
        token = _listener.set(self)
        try:
            yield
        finally:
            _listener.reset(token)

    def around(self, handler: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Return the host's tool handler, listened to. Its result then says what of it is evidence."""

        async def awaited(request: ToolCallRequest) -> Any:
            if scratch_files.texts_written_by(call := call_in(request)):
                await sql(self._files.note, call)
            with self.listening():
                output = await handler(request)
            await sql(self.add_evidence, call, output)
            return output

        def blocking(request: ToolCallRequest) -> Any:
            self._files.note(call := call_in(request))
            with self.listening():
                output = handler(request)
            self.add_evidence(call, output)
            return output

        run = for_caller(blocking, awaited)
        return lambda request: run(self._with_our_config(request))

    def _with_our_config(self, request: ToolCallRequest) -> ToolCallRequest:
        """Return the request with a tool whose config names this listener, since it may go to another thread.

        With `keep_report`, no stream hears that tool's models and graphs.
        """
        inner = streams.heard_by(self, request.runtime.config)
        runtime = replace(request.runtime, config=streams.within_a_tool(inner) if self._keep_report else inner)
        if (tool := request.tool) is None:
            return replace(request, runtime=runtime)

        def ours(config: Any) -> Any:
            config = streams.heard_by(self, ensure_config(config))
            return streams.for_a_tool(config, _AtTheEnd(self._take_report)) if self._keep_report else config

        def invoke(given: Any, config: Any = None, **options: Any) -> Any:
            return tool.invoke(given, ours(config), **options)

        async def ainvoke(given: Any, config: Any = None, **options: Any) -> Any:
            return await tool.ainvoke(given, ours(config), **options)

        heard = copy.copy(tool)
        vars(heard).update(invoke=invoke, ainvoke=ainvoke)
        tools = [heard if each is tool else each for each in runtime.tools]
        return replace(request, tool=heard, runtime=replace(runtime, tools=tools))

    def _results_in(self, output: Any) -> list[ToolMessage]:
        results = tool_results.messages_in(output)
        return [each for each in results if each.tool_call_id == self._call_id and each.status != "error"]

    def _take_report(self, output: Any) -> None:
        for result in self._results_in(output) if self.has_run else ():
            self._report, result.content = result.content, reports.STAND_IN

    def add_evidence(self, call: Call, output: Any) -> None:
        """Note on a result what the gate is to read in its place, if a model wrote any of it. This blocks."""
        for result in tool_results.messages_in(output) if self._handed_up else ():
            was_stopped = result.status == "error" or not self.has_run  # a refusal was raised in code, not told a model
            if result.tool_call_id == self._call_id and was_stopped:
                result.response_metadata[tool_results.EVIDENCE] = self._evidence()
                result.content = self._with_handed_up(
                    "This call was stopped." if result.status == "error" else result.text
                )
                return
        for result in self._results_in(output):
            if self.has_run:
                result.response_metadata[tool_results.EVIDENCE] = self._evidence()
                self._finish_report(result)
                continue
            text = tool_results.text_of(result)
            if (own := self._files.left_out_of_result(call, text)) != text:
                result.response_metadata[tool_results.EVIDENCE] = own

    def _finish_report(self, result: ToolMessage) -> None:
        """End the report with the calls that were handed up, and put it where the main agent's model will get it."""
        report = result.content if self._report is None else self._report
        if self._handed_up and isinstance(report, str):
            report = self._with_handed_up(report)
        if self._keep_report:
            self._keep_report(result, report)
            report = result.content if self._report is not None else reports.STAND_IN
        result.content = report

    def _with_handed_up(self, text: str) -> str:
        calls = [f"{call.name} {json.dumps(call.args, default=str)}" for call in self._handed_up]
        return "\n".join([text, "", _HANDED_UP, *dict.fromkeys(calls)])

    @property
    def instructions(self) -> list[str]:
        """The sub-agents' system prompts, as far as they are evidence. This blocks."""
        if self._tool and self._tool.read_only:  # a write's result is kept, and remembered for the customer
            return [self._files.left_out_of_prompt(each) for each in self._instructions]
        return []

    def _evidence(self) -> str:
        known: dict[str, Any] = {authorship.SUB_AGENT_CALLS: self._calls, "notices": self.notices}
        if instructions := self.instructions:
            known[_INSTRUCTIONS] = instructions
        return truncation.cut(tool_results.cleaned(json.dumps(known, ensure_ascii=False, default=str)), self._limits)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, metadata: Json | None = None, **_: Any
    ) -> None:
        place = metadata or {}
        is_an_agents = place.get("langgraph_node") in _MODEL_NODES or place.get("lc_agent_name") != self._agent_name
        if self._is_nested(metadata) and is_an_agents:
            self.has_run = True
            self._instructions |= dict.fromkeys(each.text for each in messages[0] if each.type == "system")

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        for generation in response.generations[0] if response.generations else ():
            if isinstance(generation, ChatGeneration) and isinstance(generation.message, AIMessage):
                self._proposed |= {call["name"] for call in generation.message.tool_calls}

    def on_tool_start(
        self,
        serialized: Json,
        input_str: str,
        *,
        run_id: UUID,
        metadata: Json | None = None,
        inputs: Json | None = None,
        tool_call_id: str | None = None,
        **_: Any,
    ) -> None:
        """Raise if the call may not run."""
        name = serialized["name"]
        is_the_hosts_call = tool_call_id == self._call_id and not self._is_nested(metadata)
        is_a_models = tool_call_id is not None or name in self._proposed
        if is_the_hosts_call or (not is_a_models and self._is_a_helper(name, metadata)):
            return
        call = Call(name=name, args=inputs or {})
        if self._check and _listener.get() in (self, None):  # None in a thread that was given only the config
            with self._lock, streams.under(None), _unheard():
                refusal = run_blocking(self._check(call))
            if refusal:
                self._note(call, refusal.reason, ran=False)
                if refusal.handed_up:
                    self._handed_up.append(_as_written(call))
                raise _Refused(refusal.reason)
        self._files.note(call)
        self._running[run_id] = call

    def _is_a_helper(self, name: str, metadata: Json | None) -> bool:
        """Whether a tool that code calls is just a part of the host's call. A write can be part only of a write."""
        if name not in self._tools or self._tools[name].read_only:
            return True
        if self._tool is None or self._tool.read_only or self._name == _DELEGATES:
            return False
        return not (self.has_run and self._is_nested(metadata))

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        if call := self._running.pop(run_id, None):
            for result in tool_results.messages_in(output):
                text = self._files.left_out_of_result(call, tool_results.text_of(result))
                self._note(call, text, ran=result.status != "error")

    def _note(self, call: Call, text: str, *, ran: bool) -> None:
        """The arguments of a call that did not run were only a model's wish."""
        args = _as_written(call).args if ran else {}
        gave = tool_results.parsed(text) if ran else f"{call.name} was not done. {text}"
        self._calls.append({"tool": call.name, "args": args, "gave": gave})

    def _is_nested(self, metadata: Json | None) -> bool:
        return bool((metadata or {}).get("langgraph_checkpoint_ns", self._namespace) != self._namespace)


def call_in(request: ToolCallRequest) -> Call:
    return Call(name=request.tool_call["name"], args=request.tool_call["args"])


def _as_written(call: Call) -> Call:
    """Return the call as the main agent would write it, without the arguments that the gate supplies."""
    return Call(name=call.name, args={name: value for name, value in call.args.items() if name not in HIDDEN})


_listener: ContextVar[SubAgents | None] = ContextVar("hindgate_sub_agents", default=None)
register_configure_hook(_listener, inheritable=True)


@contextmanager
def _unheard() -> Iterator[None]:
    """The record loader may call tools too."""
    token = _listener.set(None)
    try:
        yield
    finally:
        _listener.reset(token)


def is_within_one() -> bool:
    """Whether the agent that asks is itself running inside a tool call that a gate listens to."""
    return _listener.get() is not None


def note_notice(text: str) -> None:
    """For a gate inside a sub-agent: code wrote this reply, so it is evidence for the agent outside, if any."""
    if outer := _listener.get():
        outer.notices.append(text)


def without_instructions(result: str) -> str:
    """Return a result as the host may store it. State is streamed, so it holds no sub-agent's prompt."""
    if _INSTRUCTIONS not in result or not isinstance(known := tool_results.parsed(result), dict):
        return result
    return json.dumps({key: value for key, value in known.items() if key != _INSTRUCTIONS}, ensure_ascii=False)


def hide_instructions(output: Any) -> None:
    """Do the same, in place, to the evidence that a tool's output carries."""
    for report in tool_results.messages_in(output):
        if evidence := report.response_metadata.get(tool_results.EVIDENCE):
            report.response_metadata[tool_results.EVIDENCE] = without_instructions(evidence)
