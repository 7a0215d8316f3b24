"""The host's tools behind the gate. The host runs them, with its own state, context and middleware."""

import copy
import math
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from hindgate.adapters import tools
from hindgate.adapters.tool_arguments import Arguments
from hindgate.core.actions import Call
from hindgate.core.capacity import callers_loop
from hindgate.core.errors import ConflictError
from hindgate.core.protocols import Attempt
from hindgate.core.values import Json
from hindgate.core.waiting import is_blocking, schedule


class HostTools:
    """The tools that the host offers, by their arguments."""

    def __init__(self, arguments: Mapping[str, Arguments]) -> None:
        self.arguments = arguments
        self.schemas = {name: each.schema for name, each in arguments.items()}

    def problem(self, call: Call) -> str | None:
        return self.arguments[call.name].problem(call.args) or self.arguments[call.name].invalid(call.args)

    def run(self, call: Call, hidden: Json) -> Attempt | Awaitable[Attempt]:
        raise ConflictError("a tool runs only in the host's own tool step")

    def reconciler(self, name: str) -> Callable[[str], Any] | None:
        return self.arguments[name].reconciler if name in self.arguments else None


class HostCall(HostTools):
    """For the host's step that makes one call. `output` is what the host is to be given, or `raised` what it raised."""

    def __init__(
        self, arguments: Mapping[str, Arguments], request: ToolCallRequest, handler: Callable[[Any], Any], writes: bool
    ) -> None:
        super().__init__(arguments)
        self._request, self._handler, self._writes, self._blocks = request, handler, writes, is_blocking()
        self.output: Any = None
        self.raised: Exception | None = None
        self.effect = ""  # its key, once the call is made
        self._guarded: _Guarded | None = None

    def run(self, call: Call, hidden: Json) -> Attempt | Awaitable[Attempt]:
        arguments, self.effect = self.arguments[call.name], hidden["idempotency_key"]
        self._guarded = _Guarded(arguments.tool, once=self._writes)
        request = self._request.override(
            tool_call={**self._request.tool_call, "args": arguments.filled(call.args, hidden)},
            tool=self._guarded.tool,
        )
        if not self._blocks:
            return self._awaited(request, arguments.tool)
        try:
            self.output = self._handler(request)
        except Exception as error:
            self.raised = error
        return self._attempt(arguments.tool)

    async def _awaited(self, request: ToolCallRequest, tool: BaseTool) -> Attempt:
        try:
            self.output = await self._handler(request)
        except Exception as error:
            self.raised = error
        return self._attempt(tool)

    def _attempt(self, tool: BaseTool) -> Attempt:
        """A write's fate is what the tool itself did, whatever other middleware has made of that."""
        ended = self.raised or self.output
        if self._writes and self._guarded and self._guarded.outcomes:
            ended = self._guarded.outcomes[0] if self.raised or _went_wrong(self._guarded.outcomes[0], ended) else ended
        if isinstance(ended, GraphInterrupt):
            return Attempt(done=False, result="It waits for an answer to its own interrupt.", paused=True)
        if isinstance(ended, Exception) and not isinstance(ended, ToolException | ParentCommand):
            raise ended
        return tools.attempt(ended, tool)


def _went_wrong(*outcomes: object) -> bool:
    return any(isinstance(each, Exception) or getattr(each, "status", "") == "error" for each in outcomes)


class _Guarded:
    """A copy of a tool. With `once`, middleware that tries it again gets the first outcome again.

    It also runs an async tool for a caller that blocks, as an operator's command does.
    """

    def __init__(self, tool: BaseTool, *, once: bool) -> None:
        self._real, self.tool, self._once = tool, copy.copy(tool), once
        self.outcomes: list[Exception | ToolMessage | Command[Any]] = []
        vars(self.tool).update(invoke=self._invoke, ainvoke=self._ainvoke)

    def _begin(self) -> bool:
        if self._once and self.outcomes:
            return False
        self.outcomes[:] = [TimeoutError("it is still running")]
        return True

    def _outcome(self) -> object:
        if isinstance(self.outcomes[0], Exception):
            raise self.outcomes[0]
        return self.outcomes[0]

    def _invoke(self, *args: Any, **kwargs: Any) -> object:
        if self._begin():
            try:
                if callers_loop.get() is None and tools.is_awaited(self._real):
                    self.outcomes[0] = schedule(self._real.ainvoke(*args, **kwargs), math.inf).result()
                else:
                    self.outcomes[0] = self._real.invoke(*args, **kwargs)
            except Exception as error:
                self.outcomes[0] = error
        return self._outcome()

    async def _ainvoke(self, *args: Any, **kwargs: Any) -> object:
        if self._begin():
            try:
                self.outcomes[0] = await self._real.ainvoke(*args, **kwargs)
            except Exception as error:
                self.outcomes[0] = error
        return self._outcome()
