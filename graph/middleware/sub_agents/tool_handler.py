"""Wrapping the host's tool handler, so that a listener hears all that runs inside the tool."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from langgraph.prebuilt.tool_node import ToolCallRequest

from hindgate.adapters.chat import streams
from hindgate.core.actions import Call
from hindgate.core.runtime.waiting import for_caller, sql
from hindgate.graph.middleware.sub_agents.listener import SubAgentListener, listening
from hindgate.policies.evidence import scratch_files


def call_in(request: ToolCallRequest) -> Call:
    return Call(name=request.tool_call["name"], args=request.tool_call["args"])


def with_listener(handler: Callable[[Any], Any], listener: SubAgentListener) -> Callable[[Any], Any]:
    """Return a tool handler that runs this one under the listener, and adds the evidence to its output."""

    def run_sync(request: ToolCallRequest) -> Any:
        """Note any lines that the call writes to a file, run it, and return its output with the evidence."""
        call = call_in(request)
        listener.files.note_written_lines(call)
        with listening(listener):
            output = handler(request)
        listener.evidence.add_to_output(call, output)
        return output

    async def run_async(request: ToolCallRequest) -> Any:
        """Do as `run_sync` does, with whatever blocks on the ledger in another thread."""
        call = call_in(request)
        if scratch_files.texts_written_by(call):
            await sql(listener.files.note_written_lines, call)
        with listening(listener):
            output = await handler(request)
        await sql(listener.evidence.add_to_output, call, output)
        return output

    run_tool = for_caller(run_sync, run_async)
    return lambda request: run_tool(_request_with_listener(request, listener))


def _request_with_listener(request: ToolCallRequest, listener: SubAgentListener) -> ToolCallRequest:
    """Return the request with the listener in the configs that its tool gets, which may go to another thread.

    If reports are kept out of the state, no stream hears the tool's models and graphs either.
    """
    config = streams.with_handler(listener, request.runtime.config)
    if listener.evidence.keep_report:
        config = streams.config_inside_tool(config)
    runtime = replace(request.runtime, config=config)
    if request.tool is None:
        return replace(request, runtime=runtime)
    new_tool = _tool_with_listener(request.tool, listener)
    tools = [new_tool if tool is request.tool else tool for tool in runtime.tools]
    return replace(request, tool=new_tool, runtime=replace(runtime, tools=tools))


def _tool_with_listener(tool: BaseTool, listener: SubAgentListener) -> BaseTool:
    """Return a copy of the tool that adds the listener to any config with which it is invoked.

    If reports are kept out of the state, a report is taken from the output before any stream sees it.
    """

    def add_listener(config: RunnableConfig | None) -> RunnableConfig:
        config = streams.with_handler(listener, ensure_config(config))
        if listener.evidence.keep_report:
            return streams.config_for_tool(config, _OnToolEnd(listener.evidence.take_report))
        return config

    def invoke(tool_input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return tool.invoke(tool_input, add_listener(config), **options)

    async def ainvoke(tool_input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return await tool.ainvoke(tool_input, add_listener(config), **options)

    new_tool = copy.copy(tool)
    vars(new_tool).update(invoke=invoke, ainvoke=ainvoke)
    return new_tool


class _OnToolEnd(BaseCallbackHandler):
    """A callback handler that passes a tool's output to a function. It runs inline, so it can be the first."""

    run_inline = True
    raise_error = True

    def __init__(self, take_output: Callable[[Any], None]) -> None:
        self._take_output = take_output

    def on_tool_end(self, output: Any, **_: Any) -> None:
        self._take_output(output)
