"""The host's tools behind the gate. The host runs them, with its own state, context and middleware."""

import copy
import inspect
import math
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand
from langgraph.prebuilt.tool_node import ToolCallRequest

from hindgate.adapters.tools import toolbox
from hindgate.adapters.tools.arguments import Arguments
from hindgate.core.actions import Call
from hindgate.core.errors import ConflictError
from hindgate.core.protocols import Attempt
from hindgate.core.runtime.capacity import callers_loop
from hindgate.core.runtime.waiting import schedule
from hindgate.core.values import Json
from hindgate.policies.policy import Policy

_NOT_STARTED = object()


class HostTools:
    """The host's tools as `Tools` that can check a call's arguments, and cannot run it.

    Attributes:
        arguments: Each tool with what is known of its arguments, by its name.
    """

    def __init__(self, arguments: Mapping[str, Arguments]) -> None:
        self.arguments = arguments
        self.schemas = {name: tool_arguments.schema for name, tool_arguments in arguments.items()}

    def parameters(self, name: str) -> Json:
        """Return the JSON Schema of a tool's arguments, with their titles, to word a call from."""
        return self.arguments[name].titled_parameters

    def problem(self, call: Call, user: str) -> str | None:
        """Return why a call's arguments do not fit its tool's schema, or None if they fit."""
        return self.arguments[call.name].problem(call, user)

    def completed(self, call: Call, user: str) -> Call:
        """Return the call with the arguments that the tool will get, after its validators and defaults."""
        return self.arguments[call.name].completed(call, user)

    def run(self, call: Call, hidden: Json) -> Attempt | Awaitable[Attempt]:
        raise ConflictError("a tool runs only in the host's own tool step")

    def reconciler(self, name: str) -> Callable[[str], Any] | None:
        """Return the tool's hook for finding out whether a write ran, or None if it has none."""
        return self.arguments[name].reconciler if name in self.arguments else None


class CallChanged(GraphBubbleUp):
    """Middleware after ours has changed the checked call into `call`, which has not run.

    It is a `GraphBubbleUp` because middleware that retries a tool lets that kind of error through.
    """

    def __init__(self, call: Call) -> None:
        self.call = call


class HostCall(HostTools):
    """The host's tools during the step in which the host makes one call, which `run` passes to `handler`.

    Middleware after ours gets guarded copies of the tools. Those run only the call that was checked,
    and a write only once.

    Attributes:
        output: What the handler returned, for the host to store.
        raised: What the handler raised, if anything.
        hidden: The arguments that the gate supplies and the model never sees, such as the idempotency key.
    """

    def __init__(
        self,
        arguments: Mapping[str, Arguments],
        request: ToolCallRequest,
        handler: Callable[[Any], Any],
        policy: Policy,
    ) -> None:
        super().__init__(arguments)
        self.output: Any = None
        self.raised: Exception | None = None
        self.hidden: Json = {}
        self._request = request
        self._handler = handler
        self._policy = policy
        self._checked_call = Call(name="")
        self._tool_outcome: Any = _NOT_STARTED  # what the tool itself last returned or raised

    @property
    def hands_off(self) -> bool:
        """Whether the tool passes the conversation to a parent graph, so that the host takes no further step."""
        outputs = self.output if isinstance(self.output, list) else [self.output]
        return isinstance(self.raised, ParentCommand) or any(getattr(output, "graph", None) for output in outputs)

    def run(self, call: Call, hidden: Json) -> Attempt | Awaitable[Attempt]:
        """Have the host's handler run a checked call, and return how it ended. Raise if its fate is unknown.

        The result is to be awaited if the host is async.
        """
        self._checked_call = call
        self.hidden = hidden
        self._tool_outcome = _NOT_STARTED
        self.raised = None
        request = self._guarded_request(call)
        try:
            output = self._handler(request)
        except Exception as error:
            self.raised = error
            return self._read_attempt()
        if inspect.isawaitable(output):
            return self._await_attempt(output)
        self.output = output
        return self._read_attempt()

    def _guarded_request(self, call: Call) -> ToolCallRequest:
        """Return the host's request with this call, its hidden arguments, and a guarded copy of each tool."""
        tools = {name: self._guarded_copy(arguments.tool) for name, arguments in self.arguments.items()}
        args = self._checked_arguments.with_hidden(call.as_written.args, self.hidden)
        tool_call: Any = {**self._request.tool_call, "name": call.name, "args": args}
        request = self._request.override(tool_call=tool_call, tool=tools[call.name])
        return replace(request, runtime=replace(request.runtime, tools=list(tools.values())))

    async def _await_attempt(self, output: Awaitable[Any]) -> Attempt:
        """Await an async handler's output, keep it or its error, and return how the call ended."""
        try:
            self.output = await output
        except Exception as error:
            self.raised = error
        return self._read_attempt()

    def _read_attempt(self) -> Attempt:
        """Return how the call ended, from what the handler gave. Raise an error that leaves its fate unknown.

        A write's fate is what the tool itself did, whatever other middleware has made of that.
        """
        outcome = self.raised or self.output
        if self._has_started_a_write and (_is_failure(self._tool_outcome) or _is_failure(outcome)):
            outcome = self._tool_outcome
        if isinstance(outcome, GraphInterrupt | CallChanged):
            return Attempt(done=False, result="It has yet to run.", paused=True)
        if isinstance(outcome, Exception) and not isinstance(outcome, ToolException | ParentCommand):
            raise outcome
        return toolbox.attempt_from_output(outcome, self._checked_arguments.tool)

    @property
    def _checked_arguments(self) -> Arguments:
        return self.arguments[self._checked_call.name]

    @property
    def _has_started_a_write(self) -> bool:
        is_a_write = not self._policy.tools[self._checked_call.name].read_only
        return is_a_write and self._tool_outcome is not _NOT_STARTED

    def _guarded_copy(self, tool: BaseTool) -> BaseTool:
        """Return a copy of the tool that runs only the checked call, and a write only once."""

        def checked_tool() -> BaseTool:
            return self._checked_arguments.tool_for(self._checked_call)

        def invoke(tool_call: Json, *args: Any, **kwargs: Any) -> Any:
            """Run the checked call, even if its tool is async, and return the output. A write is not run again."""
            with self._guard(tool, tool_call) as call_to_run:
                host_blocks = callers_loop.get() is None  # as when an operator's command runs it
                if call_to_run and host_blocks and toolbox.is_awaited(tool):
                    future = schedule(checked_tool().ainvoke(call_to_run, *args, **kwargs), math.inf)
                    self._tool_outcome = future.result()
                elif call_to_run:
                    self._tool_outcome = checked_tool().invoke(call_to_run, *args, **kwargs)
            return self._tool_outcome

        async def ainvoke(tool_call: Json, *args: Any, **kwargs: Any) -> Any:
            with self._guard(tool, tool_call) as call_to_run:
                if call_to_run:
                    self._tool_outcome = await checked_tool().ainvoke(call_to_run, *args, **kwargs)
            return self._tool_outcome

        guarded = copy.copy(tool)
        vars(guarded).update(invoke=invoke, ainvoke=ainvoke)
        return guarded

    @contextmanager
    def _guard(self, tool: BaseTool, tool_call: Json) -> Iterator[dict[str, Any] | None]:
        """Yield the tool call to run, with its hidden arguments, and keep any error that the block raises.

        A write that has been tried ends as it did then: its error is raised again, or None is yielded.

        Raises:
            CallChanged: This is not the call that was checked.
        """
        if self._has_started_a_write:
            if isinstance(self._tool_outcome, Exception):
                raise self._tool_outcome
            yield None
            return

        schema_names = self.schemas[tool.name]["function"]["parameters"]["properties"]
        models_names = {*schema_names, *self._checked_call.as_written.args}
        models_args = {name: value for name, value in tool_call["args"].items() if name in models_names}
        call = Call(name=tool.name, args=models_args)
        if call != self._checked_call:
            raise CallChanged(call)

        self._tool_outcome = TimeoutError("it is still running")
        try:
            hidden_args = self._checked_arguments.with_hidden({}, self.hidden)
            yield {**tool_call, "args": {**tool_call["args"], **hidden_args}}
        except Exception as error:
            self._tool_outcome = error
            raise


def _is_failure(outcome: object) -> bool:
    """Return whether a tool's outcome is an exception, or a message with the status "error"."""
    return isinstance(outcome, Exception) or getattr(outcome, "status", "") == "error"
