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
from hindgate.core.runtime.waiting import schedule
from hindgate.core.values import Json
from hindgate.policies.policy import Policy


class HostTools:
    """The tools that the host offers, by their arguments."""

    def __init__(self, arguments: Mapping[str, Arguments]) -> None:
        self.arguments = arguments
        self.schemas = {name: each.schema for name, each in arguments.items()}

    def problem(self, call: Call, user: str) -> str | None:
        return self.arguments[call.name].problem(call, user)

    def completed(self, call: Call, user: str) -> Call:
        return self.arguments[call.name].completed(call, user)

    def run(self, call: Call, hidden: Json) -> Attempt | Awaitable[Attempt]:
        raise ConflictError("a tool runs only in the host's own tool step")

    def reconciler(self, name: str) -> Callable[[str], Any] | None:
        return self.arguments[name].reconciler if name in self.arguments else None


class CallChanged(GraphBubbleUp):
    """Middleware after ours has changed the call, which has not run. Those that retry a tool let this kind through."""

    def __init__(self, call: Call) -> None:
        self.call = call


class HostCall(HostTools):
    """For the host's step that makes one call. `output` is what the host is to be given, or `raised` what it raised.

    Middleware after ours gets guarded copies of the tools. Those run only the call that was checked, and a write once.
    """

    def __init__(
        self,
        arguments: Mapping[str, Arguments],
        request: ToolCallRequest,
        handler: Callable[[Any], Any],
        policy: Policy,
    ) -> None:
        super().__init__(arguments)
        self._request = request
        self._handler = handler
        self._policy = policy
        self.output: Any = None
        self.raised: Exception | None = None
        self.hidden: Json = {}
        self._checked = Call(name="")
        self._outcomes: list[Any] = []  # what the tool itself last returned or raised

    def run(self, call: Call, hidden: Json) -> Attempt | Awaitable[Attempt]:
        self._checked, self.hidden, self._outcomes, self.raised = call, hidden, [], None
        guarded = {name: self._guarded(each.tool) for name, each in self.arguments.items()}
        request = self._request.override(
            tool_call={**self._request.tool_call, "name": call.name, "args": self._filled(call.as_written.args)},
            tool=guarded[call.name],
        )
        request = replace(request, runtime=replace(request.runtime, tools=list(guarded.values())))
        try:
            output = self._handler(request)
        except Exception as error:
            self.raised = error
            return self._attempt()
        if inspect.isawaitable(output):  # the host is async
            return self._attempt_once_awaited(output)
        self.output = output
        return self._attempt()

    async def _attempt_once_awaited(self, output: Awaitable[Any]) -> Attempt:
        try:
            self.output = await output
        except Exception as error:
            self.raised = error
        return self._attempt()

    def _filled(self, args: Json) -> dict[str, Any]:
        return self.arguments[self._checked.name].filled(args, self.hidden)

    def _as_checked(self) -> BaseTool:
        return self.arguments[self._checked.name].tool_for(self._checked)

    @property
    def hands_off(self) -> bool:
        """Whether the tool passes the conversation to a parent graph, so that the host takes no further step."""
        outputs = self.output if isinstance(self.output, list) else [self.output]
        return isinstance(self.raised, ParentCommand) or any(getattr(each, "graph", None) for each in outputs)

    @property
    def _writes(self) -> bool:
        return not self._policy.tools[self._checked.name].read_only

    def _attempt(self) -> Attempt:
        """A write's fate is what the tool itself did, whatever other middleware has made of that."""
        ended = self.raised or self.output
        if self._writes and self._outcomes and _went_wrong(self._outcomes[0], ended):
            ended = self._outcomes[0]
        if isinstance(ended, GraphInterrupt | CallChanged):
            return Attempt(done=False, result="It has yet to run.", paused=True)
        if isinstance(ended, Exception) and not isinstance(ended, ToolException | ParentCommand):
            raise ended
        return toolbox.attempt(ended, self.arguments[self._checked.name].tool)

    def _guarded(self, tool: BaseTool) -> BaseTool:
        def invoke(request: Json, *args: Any, **kwargs: Any) -> Any:
            with self._once(tool, request) as admitted:
                if admitted and toolbox.is_awaited(tool):  # as when an operator's command runs the host
                    self._outcomes = [
                        schedule(self._as_checked().ainvoke(admitted, *args, **kwargs), math.inf).result()
                    ]
                elif admitted:
                    self._outcomes = [self._as_checked().invoke(admitted, *args, **kwargs)]
            return self._outcomes[0]

        async def ainvoke(request: Json, *args: Any, **kwargs: Any) -> Any:
            with self._once(tool, request) as admitted:
                if admitted:
                    self._outcomes = [await self._as_checked().ainvoke(admitted, *args, **kwargs)]
            return self._outcomes[0]

        guarded = copy.copy(tool)
        vars(guarded).update(invoke=invoke, ainvoke=ainvoke)
        return guarded

    @contextmanager
    def _once(self, tool: BaseTool, request: Json) -> Iterator[dict[str, Any] | None]:
        """Yields the request to run, or None for a write that has been tried, which ends as it did then."""
        if self._writes and self._outcomes:
            if isinstance(self._outcomes[0], Exception):
                raise self._outcomes[0]
            yield None
            return
        known = {*self.schemas[tool.name]["function"]["parameters"]["properties"], *self._checked.as_written.args}
        given = Call(name=tool.name, args={name: each for name, each in request["args"].items() if name in known})
        if given != self._checked:
            raise CallChanged(given)
        self._outcomes = [TimeoutError("it is still running")]
        try:
            yield {**request, "args": {**request["args"], **self._filled({})}}
        except Exception as error:
            self._outcomes = [error]
            raise


def _went_wrong(*outcomes: object) -> bool:
    return any(isinstance(each, Exception) or getattr(each, "status", "") == "error" for each in outcomes)
