"""Every use of LangGraph's private parts, which an upgrade may break.

tests/test_langgraph_internals.py checks each of them.
"""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, nullcontext
from typing import Any, Self, TypeVar, cast

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import Runnable, RunnableConfig, RunnableWithFallbacks, ensure_config
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.tools import BaseTool
from langchain_core.tracers._streaming import _StreamingCallbackHandler, _V2StreamingCallbackHandler
from langgraph._internal._constants import (
    CONFIG_KEY_CALL,
    CONFIG_KEY_CHECKPOINTER,
    CONFIG_KEY_RUNTIME,
    CONFIG_KEY_SCRATCHPAD,
    CONFIG_KEY_SEND,
    CONFIG_KEY_STREAM,
    CONFIG_KEY_TASK_ID,
)
from langgraph._internal._runnable import RunnableCallable
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode
from langgraph.pregel.protocol import StreamProtocol

from hindgate.core.runtime import waiting
from hindgate.core.values import Json

StateT = TypeVar("StateT", bound=Any)


def both_ways(function: Callable[..., Coroutine[Any, Any, Any]], name: str) -> Runnable[Any, Any]:
    """Wrap an async function as a node or an edge that works under both `invoke` and `ainvoke`.

    `RunnableLambda` would do so too, but it doubles a run's cost.
    """
    return RunnableCallable(waiting.blocking(function), function, name=name, trace=False)


def context_of(config: RunnableConfig) -> object:
    """Return the context that a run was given.

    Under `update_state` that is None. An edge that takes a `runtime` would raise there.
    """
    return getattr(config["configurable"].get(CONFIG_KEY_RUNTIME), "context", None)


def current_store() -> Any:
    """Return the running graph's store, or None. `get_store` would raise outside a graph."""
    return getattr(ensure_config()["configurable"].get(CONFIG_KEY_RUNTIME), "store", None)


def is_nested(config: RunnableConfig) -> bool:
    """Return whether a run is started from within a node of another graph."""
    return CONFIG_KEY_TASK_ID in config["configurable"]


def is_checkpointed(config: RunnableConfig) -> bool:
    """Return whether a node's graph has a checkpointer: its own, a parent's or the server's."""
    return config["configurable"].get(CONFIG_KEY_CHECKPOINTER) is not None


def saver_in(config: RunnableConfig) -> BaseCheckpointSaver[Any] | None:
    """Return the checkpoint saver that a parent graph or the server hands a run, or None.

    Given a node's config, return the saver of the node's graph.
    """
    saver = config["configurable"].get(CONFIG_KEY_CHECKPOINTER)
    return saver if isinstance(saver, BaseCheckpointSaver) else None


def feeds_a_stream(handler: object) -> bool:
    """Return whether a callback serves `stream_mode="messages"`, `astream_events` or the like."""
    return isinstance(handler, _StreamingCallbackHandler)


def takes_protocol_events(handler: object) -> bool:
    """Return whether a callback serves `stream_events(version="v3")`."""
    return isinstance(handler, _V2StreamingCallbackHandler)


class StreamingHandler(BaseCallbackHandler):
    """A callback handler that makes a model stream even under `invoke`. LangChain tells that by these two methods."""

    def tap_output_iter(self, run_id: object, output: Any) -> Any:
        return output

    def tap_output_aiter(self, run_id: object, output: Any) -> Any:
        return output


def when_run_ends(config: RunnableConfig, callback: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Have `callback` awaited when the graph's run ends, given the config of one of its nodes.

    That includes a run that fails, is cancelled, or whose stream is closed, for which LangGraph has no hook.
    A callback that is there by then runs before LangGraph waits for any node that is still running. In a node
    that has a timeout, LangGraph hides the run, and the callback is never called.
    """
    call_task = config["configurable"][CONFIG_KEY_CALL]
    if not isinstance(call_task, functools.partial):
        return
    exit_stack = call_task.keywords["schedule_task"].__self__.stack
    if isinstance(exit_stack, AsyncExitStack):
        exit_stack.push_async_callback(callback)
    else:
        exit_stack.callback(waiting.blocking(callback))


def with_custom_stream_only(config: RunnableConfig) -> RunnableConfig:
    """Return a config under which a subgraph streams only what its code writes to the stream.

    That keeps the inner workings of a graph that a tool runs out of the caller's stream.
    """
    configurable = config.get("configurable", {})
    stream = configurable.get(CONFIG_KEY_STREAM)
    if stream is None:
        return config
    custom_stream = StreamProtocol(stream, stream.modes & {"custom"})
    return {**config, "configurable": {**configurable, CONFIG_KEY_STREAM: custom_stream}}


def _node_specs(agent: Any) -> Any:
    """Return the specs of a compiled graph's nodes, by name. Anything else has none."""
    builder = getattr(agent, "builder", None)
    return getattr(builder, "nodes", {})


def _unwrapped(node: Any) -> Any:
    """Return a node without what `with_fallbacks`, `with_retry` or `with_config` put around it."""
    if isinstance(node, RunnableWithFallbacks):
        return _unwrapped(node.runnable)
    if isinstance(node, RunnableBindingBase):
        return _unwrapped(node.bound)
    return node


def tools_within(graph: Any) -> list[BaseTool]:
    """Return the tools of a `ToolNode`, or of each one in a compiled graph and its subgraphs.

    A tool that several nodes have is there several times. Anything else gives [].
    """
    node = _unwrapped(graph)
    if isinstance(node, ToolNode):
        return list(node.tools_by_name.values())
    return [tool for spec in _node_specs(node).values() for tool in tools_within(spec.runnable)]


def middleware_and_tools(agent: Any) -> tuple[list[object], list[BaseTool]]:
    """Return the middleware and the tools of a graph from `create_agent`.

    The first list has, for each node, the middleware whose hook it runs, or None.
    """
    middleware: list[object] = []
    tools: list[BaseTool] = []
    for spec in _node_specs(agent).values():
        node = _unwrapped(spec.runnable)
        function = getattr(node, "func", None)
        middleware.append(getattr(function, "__self__", None))
        if isinstance(node, ToolNode):
            tools += node.tools_by_name.values()
    return middleware, tools


def model_of(agent: Any) -> Any:
    """Return the model that `create_agent` was given, or None for any other graph."""
    return _given_to_create_agent(agent, "model")


def system_prompt_of(agent: Any) -> str:
    """Return the system prompt that `create_agent` was given, or "" if it got none or this is another graph."""
    message = _given_to_create_agent(agent, "system_message")
    return "" if message is None else str(message.text)


def _given_to_create_agent(agent: Any, name: str) -> Any:
    """Return a variable that the model node of `create_agent` closes over, or None for any other graph."""
    node = _unwrapped(getattr(_node_specs(agent).get("model"), "runnable", None))
    function = getattr(node, "func", None)
    if not inspect.isfunction(function):
        return None
    return inspect.getclosurevars(function).nonlocals.get(name)


class InterruptAnswers:
    """Gives stored answers to the `interrupt` calls of a tool that is run within a node.

    Attributes:
        config: The config to run the tool with. Under it, each call of `interrupt` returns the next
            answer, and raises as usual when none is left.
    """

    def __init__(self, answers: Sequence[Any]) -> None:
        self._answers = answers
        self._interrupt_count = 0
        configurable = dict(ensure_config()["configurable"])
        if scratchpad := configurable.get(CONFIG_KEY_SCRATCHPAD):
            configurable[CONFIG_KEY_SCRATCHPAD] = dataclasses.replace(
                scratchpad,
                resume=list(answers),
                interrupt_counter=self._next_index,
                get_null_resume=lambda _: None,
            )
            # The answers must not be stored as resumes of the node itself.
            configurable[CONFIG_KEY_SEND] = lambda _: None
        self.config: RunnableConfig = {"configurable": configurable}

    def _next_index(self) -> int:
        """Count a call of `interrupt`, and return the index of its answer."""
        self._interrupt_count += 1
        return self._interrupt_count - 1

    @property
    def ran_out(self) -> bool:
        """Whether the tool asked more than there are answers. A subgraph does not count."""
        return self._interrupt_count > len(self._answers)


def parsed_arguments(tool: BaseTool, args: dict[str, Any]) -> dict[str, Any]:
    """Return the keyword arguments that the tool's function would get, or raise as it would."""
    return cast(dict[str, Any], tool._parse_input(args, ""))


def with_arguments(tool: BaseTool, choose: Callable[[Callable[[], Any]], dict[str, Any]]) -> BaseTool:
    """Return a copy of the tool whose function gets the keyword arguments that `choose` returns.

    `choose` is handed a function that validates the tool's input as usual and returns the result.
    """
    tool_copy = copy.copy(tool)

    def parse_input(tool_input: Any, tool_call_id: str | None) -> dict[str, Any]:
        return choose(lambda: tool._parse_input(tool_input, tool_call_id))

    # The tool itself still does the work, since it may keep state.
    vars(tool_copy).update(_parse_input=parse_input, _run=tool._run, _arun=tool._arun)
    return tool_copy


def with_output_kept(tool: BaseTool, keep: Callable[[Any], None]) -> BaseTool:
    """Return a copy of the tool that passes what its function returns to `keep`, before that is made text."""

    @functools.wraps(tool._run)  # LangChain reads the signature to know what to pass
    def run(*args: Any, **kwargs: Any) -> Any:
        output = tool._run(*args, **kwargs)
        keep(output)
        return output

    @functools.wraps(tool._arun)
    async def run_async(*args: Any, **kwargs: Any) -> Any:
        output = await tool._arun(*args, **kwargs)
        keep(output)
        return output

    tool_copy = copy.copy(tool)
    vars(tool_copy).update(_run=run, _arun=run_async)
    return tool_copy


def detached_config(runtime: object, thread_id: str) -> RunnableConfig:
    """Return a config for work that is no part of the running graph, with this runtime.

    It keeps the caller's own `configurable` values, and has no callback, stream or checkpointer.
    """
    own_values = {
        key: value
        for key, value in ensure_config()["configurable"].items()
        if not key.startswith(("__", "checkpoint_"))
    }
    return {"configurable": {"thread_id": thread_id, **own_values, CONFIG_KEY_RUNTIME: runtime}}


class OwnGraph(CompiledStateGraph[StateT, Any, Any, StateT]):
    """The base of our subclasses of a compiled graph. LangGraph offers no way to choose one."""

    @classmethod
    def of(cls, compiled: CompiledStateGraph[Any, Any, Any, Any]) -> Self:
        """Turn a compiled graph into an instance of this class, in place, and return it."""
        compiled.__class__ = cls
        return cast(Self, compiled)

    def copy(self, update: dict[str, Any] | None = None) -> Self:
        """Return a copy of the graph that still knows which types a checkpoint may hold.

        The server runs a copy, and LangGraph's own copy forgets them.
        """
        copied = super().copy(update)
        copied._serde_allowlist = self._serde_allowlist
        return copied

    def _check_stored(self, state: Json) -> None:
        """Let a subclass check the state of each checkpoint as it is loaded, from any saver.

        If that raises, the run stores nothing.
        """

    def _migrate_checkpoint(self, checkpoint: Any) -> None:
        """Check a checkpoint that LangGraph has just loaded, and then let LangGraph upgrade it."""
        self._check_stored(checkpoint["channel_values"])
        super()._migrate_checkpoint(checkpoint)


def disable_lock(saver: Any) -> None:
    """Switch off a `PostgresSaver`'s lock, in place.

    The lock guards one shared connection. On a pool it would make all threads take turns.
    """
    saver.lock = nullcontext()


_NEWEST = "FROM checkpoints WHERE thread_id = :thread ORDER BY checkpoint_id DESC"
_OLDER = f"WHERE thread_id = :thread AND checkpoint_id <= (SELECT checkpoint_id {_NEWEST} LIMIT 1 OFFSET :kept)"
_UNUSED_BLOBS = """DELETE FROM checkpoint_blobs b WHERE thread_id = :thread AND NOT EXISTS (
    SELECT 1 FROM checkpoints c
    WHERE c.thread_id = b.thread_id AND c.checkpoint -> 'channel_versions' ->> b.channel = b.version)"""


def checkpoint_sizes(saver: SqliteSaver, thread_id: str) -> list[int]:
    """Return the size in bytes of each of a thread's checkpoints, newest first."""
    with saver.cursor(transaction=False) as cursor:
        rows = cursor.execute(f"SELECT length(checkpoint) {_NEWEST}", {"thread": thread_id})
        return [size for (size,) in rows]


def keep_newest(saver: Any, thread_id: str, kept: int) -> None:
    """Delete all but the newest `kept` checkpoints of a thread, from a SQLite or PostgreSQL saver.

    The savers' own `prune` keeps only one, and SQLite's has none.
    """
    values = {"thread": thread_id, "kept": kept}
    if isinstance(saver, SqliteSaver):
        with saver.cursor() as cursor:
            for table in ("writes", "checkpoints"):
                cursor.execute(f"DELETE FROM {table} {_OLDER}", values)
        return
    queries = (f"DELETE FROM checkpoint_writes {_OLDER}", f"DELETE FROM checkpoints {_OLDER}", _UNUSED_BLOBS)
    with saver.conn.connection() as connection:
        for query in queries:
            psycopg_query = query.replace(":thread", "%(thread)s").replace(":kept", "%(kept)s")
            connection.execute(psycopg_query, values)
