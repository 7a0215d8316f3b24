"""Runs the read that gives a call's record, where no worker, conversation or stream hears of it."""

import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command

from hindgate.adapters.chat import streams
from hindgate.adapters.langgraph_internals import current_store, detached_config, with_output_kept
from hindgate.adapters.tools import toolbox
from hindgate.adapters.tools.arguments import Arguments
from hindgate.core.actions import Call
from hindgate.core.case import Context
from hindgate.core.errors import ConfigError
from hindgate.core.record_reads import ReadResult
from hindgate.core.values import Json


@dataclass(frozen=True)
class Reader:
    """The user's LangChain tools, as the `RecordReader` protocol describes them.

    The defaults are those of our own graph. The middleware gives what its host has.

    Attributes:
        arguments: Each tool with what is known of its arguments, by its name.
        context_of: Gives the `context` of a read's runtime, from the request's.
        state_of: Gives the state that a read may ask for, from the id of the thread.
        store: The store that a read may ask for. With None, it is the running graph's.
        unheard: Gives a block in which no listener of ours hears a tool start.
    """

    arguments: Mapping[str, Arguments]
    context_of: Callable[[Context], Any] = lambda context: context
    state_of: Callable[[str], Json] = lambda _: {}
    store: Any = None
    unheard: Callable[[], AbstractContextManager[None]] = nullcontext

    def problem(self, call: Call, user: str) -> str | None:
        """Return why the call's arguments do not fit the read's schema, or None if they fit."""
        return self._arguments_of(call).problem(call, user)

    def completed(self, call: Call, user: str) -> Call:
        """Return the call with the arguments that the read will get, after its validators and defaults."""
        return self._arguments_of(call).completed(call, user)

    def read(self, call: Call, context: Context, thread_id: str) -> ReadResult | Awaitable[ReadResult]:
        """Run a read and return its result, as an awaitable if the tool is to be awaited.

        A `ToolException` is the read's refusal. Any other error is raised.
        """
        arguments = self._arguments_of(call)
        returned_values: list[object] = []
        tool = with_output_kept(arguments.tool_for(call), returned_values.append)
        node = ToolNode([tool], handle_tool_errors=False)
        node_input = self._state_with_call(call, context, thread_id)
        runtime = Runtime(context=self.context_of(context), store=self.store or current_store())
        config = detached_config(runtime, thread_id)

        async def read_async() -> ReadResult:
            with self._out_of_sight():
                try:
                    output = await node.ainvoke(node_input, config)
                except ToolException as refusal:
                    output = refusal
            return _result_of(output, returned_values, tool)

        if toolbox.is_awaited(tool):
            return read_async()
        with self._out_of_sight():
            try:
                output = node.invoke(node_input, config)
            except ToolException as refusal:
                output = refusal
        return _result_of(output, returned_values, tool)

    def _arguments_of(self, call: Call) -> Arguments:
        """Return what is known of the read's arguments. Raise `ConfigError` if there is no such tool."""
        if call.name not in self.arguments:
            raise ConfigError(f"the policy takes a record from {call.name}; add that to the agent's own tools")
        return self.arguments[call.name]

    def _state_with_call(self, call: Call, context: Context, thread_id: str) -> Json:
        """Return the input on which a `ToolNode` makes the call: the state, with the call as its last message."""
        arguments = self.arguments[call.name]
        call_id = uuid.uuid4().hex  # a tool that deduplicates by its key must not give an older result
        hidden = {"idempotency_key": call_id, "expected_version": "", "acting_user": context.scope.user}
        tool_call = {"id": call_id, "name": call.name, "args": arguments.with_hidden(call.as_written.args, hidden)}
        state = self.state_of(thread_id) if toolbox.takes_injected_arguments(arguments) else {}
        return {**state, "messages": [*state.get("messages", ()), AIMessage("", tool_calls=[tool_call])]}

    @contextmanager
    def _out_of_sight(self) -> Iterator[None]:
        """Keep the running graph's callbacks, streams and listeners from what is called in the block."""
        with streams.using_config(None), self.unheard():
            yield


def _result_of(output: object, returned_values: list[object], tool: BaseTool) -> ReadResult:
    """Return a read's result, from its node's output or `ToolException`, and what its function returned."""
    attempt = toolbox.attempt_from_output(output, tool)
    value = returned_values[-1] if returned_values else None
    if isinstance(value, Command | ToolMessage):  # these only carry the result
        value = None
    return ReadResult(attempt.result, attempt.done, value)
