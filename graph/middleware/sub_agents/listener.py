"""Hearing the models and tools that run inside a tool call, where none of the host's middleware applies.

LangChain tells a callback handler of each tool and model that starts, however deep. So the gate can
stop a sub-agent's call, and can collect what its tools returned.
"""

import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.tools import ToolException
from langchain_core.tracers.context import register_configure_hook
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolInvocationError

from hindgate.adapters.chat import streams
from hindgate.adapters.tools import results as tool_results
from hindgate.core.actions import Call
from hindgate.core.runtime.waiting import run_blocking
from hindgate.core.values import Json
from hindgate.graph.middleware.sub_agents.calls import Refusal
from hindgate.graph.middleware.sub_agents.evidence import CallEvidence, KeepReport
from hindgate.graph.middleware.sub_agents.model_files import ModelFiles
from hindgate.policies.policy import Policy

_MODEL_NODES = ("model", "agent")  # of create_agent, and of create_react_agent
_TASK_TOOL = "task"  # deepagents' tool, which runs whatever sub-agent its model names

Check = Callable[[Call], Coroutine[Any, Any, Refusal | None]]
"""Says why a call inside the host's may not run, or gives None if it may."""


class _CallRefused(ToolInvocationError):
    """Stops a call. A tool node gives only this kind of error to its model by default, and goes on."""

    def __init__(self, reason: str) -> None:
        ToolException.__init__(self, reason)
        self.message = reason


class SubAgentListener(BaseCallbackHandler):
    """A callback handler for one tool call of the host. It checks and records the calls made inside that.

    Args:
        check: Decides on each inner call. With None, all of them run.
        keep_report: If it is given, a sub-agent's report goes to it, and to no stream or state.

    Attributes:
        evidence: What has been heard so far.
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
        self.files = files
        self.evidence = CallEvidence(request, policy, files, keep_report)
        self._check = check
        self._policy = policy
        self._host_call_id = request.tool_call["id"]
        self._host_tool_name = request.tool_call["name"]
        host_metadata = get_config().get("metadata", {})
        self._host_namespace = host_metadata.get("langgraph_checkpoint_ns")
        self._host_agent_name = host_metadata.get("lc_agent_name")
        self._lock = threading.Lock()
        self._tools_that_models_called: set[str] = set()
        self._running_calls: dict[UUID, Call] = {}

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, metadata: Json | None = None, **_: Any
    ) -> None:
        """If the model that starts is a sub-agent's, note that in the evidence, with its system prompts."""
        metadata = metadata or {}
        is_in_a_model_node = metadata.get("langgraph_node") in _MODEL_NODES
        is_another_agents = metadata.get("lc_agent_name") != self._host_agent_name
        if self._is_in_inner_graph(metadata) and (is_in_a_model_node or is_another_agents):
            self.evidence.add_sub_agent(message.text for message in messages[0] if message.type == "system")

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        """Remember which tools a model has called, so that they are not taken for helpers that code calls."""
        if not response.generations:
            return
        for generation in response.generations[0]:
            if isinstance(generation, ChatGeneration) and isinstance(generation.message, AIMessage):
                self._tools_that_models_called |= {call["name"] for call in generation.message.tool_calls}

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
        """Check a call that starts inside the host's, and raise if it may not run. Otherwise note that it runs.

        The host's own call, and the helpers that its code calls, are passed over.
        """
        name = serialized["name"]
        if tool_call_id == self._host_call_id and not self._is_in_inner_graph(metadata):
            return
        is_from_a_model = tool_call_id is not None or name in self._tools_that_models_called
        if not is_from_a_model and self._is_a_helper(name, metadata):
            return
        call = Call(name=name, args=inputs or {})
        self._raise_if_refused(call)
        self.files.note_written_lines(call)
        self._running_calls[run_id] = call

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        """Add the result of an inner call to the evidence, less any lines that a model wrote."""
        if call := self._running_calls.pop(run_id, None):
            for result in tool_results.messages_in(output):
                text = self.files.result_without_model_lines(call, tool_results.text_of(result))
                self.evidence.add_inner_call(call, text, succeeded=result.status != "error")

    def _raise_if_refused(self, call: Call) -> None:
        """Put an inner call to the check. If it is refused, add that to the evidence and raise `_CallRefused`."""
        # A gate further in takes over the checking. A thread that was given only the config has no listener.
        is_innermost = _current_listener.get() in (self, None)
        if not (self._check and is_innermost):
            return
        with self._lock, streams.using_config(None), listening(None):  # the record loader may call tools too
            refusal = run_blocking(self._check(call))
        if refusal:
            self.evidence.add_inner_call(call, refusal.reason, succeeded=False)
            if refusal.handed_up:
                self.evidence.hand_up(call)
            raise _CallRefused(refusal.reason)

    def _is_a_helper(self, tool_name: str, metadata: Json | None) -> bool:
        """Return whether a tool that code calls is just a part of the host's call, and needs no check.

        A write can be part only of another write, and never from inside a sub-agent.
        """
        if not self._is_a_write(tool_name):
            return True
        if not self._is_a_write(self._host_tool_name) or self._host_tool_name == _TASK_TOOL:
            return False
        is_in_a_sub_agent = self.evidence.has_sub_agent and self._is_in_inner_graph(metadata)
        return not is_in_a_sub_agent

    def _is_a_write(self, tool_name: str) -> bool:
        return tool_name in self._policy.tools and not self._policy.tools[tool_name].read_only

    def _is_in_inner_graph(self, metadata: Json | None) -> bool:
        """Return whether a callback's metadata comes from a graph that runs inside the host's call."""
        namespace = (metadata or {}).get("langgraph_checkpoint_ns", self._host_namespace)
        return bool(namespace != self._host_namespace)


_current_listener: ContextVar[SubAgentListener | None] = ContextVar("hindgate_sub_agents", default=None)
register_configure_hook(_current_listener, inheritable=True)


@contextmanager
def listening(listener: SubAgentListener | None) -> Iterator[None]:
    """Have this listener hear every model and tool that starts in the block. With None, no listener is added."""
    token = _current_listener.set(listener)
    try:
        yield
    finally:
        _current_listener.reset(token)


def has_outer_gate() -> bool:
    """Return whether the caller is itself running inside a tool call to which a gate listens."""
    return _current_listener.get() is not None


def tell_outer_gate(reply_text: str) -> None:
    """Give the gate outside this sub-agent, if any, a reply that code wrote. It is evidence there."""
    if outer_listener := _current_listener.get():
        outer_listener.evidence.notices.append(reply_text)
