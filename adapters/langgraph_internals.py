"""All that we use of LangGraph which it does not promise to keep. tests/test_langgraph_internals.py checks each."""

import copy
import dataclasses
import inspect
from collections.abc import Callable, Coroutine, Sequence
from contextlib import nullcontext
from typing import Any, Self, TypeVar, cast

from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.tools import BaseTool
from langchain_core.tracers._streaming import _StreamingCallbackHandler
from langgraph._internal._constants import (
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
    """One async function as a node or an edge, for `invoke` and `ainvoke`. `RunnableLambda` doubles a run's cost."""
    return RunnableCallable(waiting.blocking(function), function, name=name, trace=False)


def context_of(config: RunnableConfig) -> object:
    """A run's context, or None under `update_state`, where an edge that takes a `runtime` would raise."""
    return getattr(config["configurable"].get(CONFIG_KEY_RUNTIME), "context", None)


def current_store() -> Any:
    """The store of the graph that is running, if there is one. `get_store` raises outside a graph."""
    return getattr(ensure_config()["configurable"].get(CONFIG_KEY_RUNTIME), "store", None)


def is_nested(config: RunnableConfig) -> bool:
    """Whether a run is started from within a node of another graph."""
    return CONFIG_KEY_TASK_ID in config["configurable"]


def is_checkpointed(config: RunnableConfig) -> bool:
    """Within a node: whether its graph has a checkpointer, of its own or from a parent or the server."""
    return config["configurable"].get(CONFIG_KEY_CHECKPOINTER) is not None


def saver_in(config: RunnableConfig) -> BaseCheckpointSaver[Any] | None:
    """The saver that a parent graph or the server hands a run. Within a node, the saver of the node's graph."""
    saver = config["configurable"].get(CONFIG_KEY_CHECKPOINTER)
    return saver if isinstance(saver, BaseCheckpointSaver) else None


def feeds_a_stream(handler: object) -> bool:
    """Whether a callback handler is one behind `stream_mode="messages"`, `astream_events` or their kin."""
    return isinstance(handler, _StreamingCallbackHandler)


def with_custom_stream_only(config: RunnableConfig) -> RunnableConfig:
    """Return a config under which a subgraph adds nothing to the run's stream but what its code writes there."""
    configurable = config.get("configurable", {})
    if (stream := configurable.get(CONFIG_KEY_STREAM)) is None:
        return config
    narrowed = StreamProtocol(stream, stream.modes & {"custom"})
    return {**config, "configurable": {**configurable, CONFIG_KEY_STREAM: narrowed}}


def hooks_and_tools(agent: Any) -> tuple[list[object], list[BaseTool]]:
    """Of a graph from `create_agent`: the middleware that have a node, and the tools."""
    nodes = [each.runnable for each in getattr(getattr(agent, "builder", None), "nodes", {}).values()]
    owners = [getattr(getattr(node, "func", None), "__self__", None) for node in nodes]
    return owners, [tool for node in nodes if isinstance(node, ToolNode) for tool in node.tools_by_name.values()]


def model_of(agent: Any) -> Any:
    """The model that `create_agent` was given, or None for any other graph."""
    node = getattr(getattr(agent, "builder", None), "nodes", {}).get("model")
    function = getattr(getattr(node, "runnable", None), "func", None)
    return inspect.getclosurevars(function).nonlocals.get("model") if inspect.isfunction(function) else None


class Answers:
    """Within a node: under `config`, each call of `interrupt` returns the next of `given`, and then raises."""

    def __init__(self, given: Sequence[Any]) -> None:
        self._given, self._asked = given, 0
        configurable = dict(ensure_config()["configurable"])
        if scratchpad := configurable.get(CONFIG_KEY_SCRATCHPAD):
            configurable[CONFIG_KEY_SCRATCHPAD] = dataclasses.replace(
                scratchpad, resume=list(given), interrupt_counter=self._count, get_null_resume=lambda _: None
            )
            configurable[CONFIG_KEY_SEND] = lambda _: None  # they are no resumes of the node
        self.config: RunnableConfig = {"configurable": configurable}

    def _count(self) -> int:
        self._asked += 1
        return self._asked - 1

    @property
    def ran_out(self) -> bool:
        """Whether one more was wanted. An interrupt within a subgraph does not ask for these."""
        return self._asked > len(self._given)


def parsed_arguments(tool: BaseTool, args: dict[str, Any]) -> dict[str, Any]:
    """Return the keyword arguments that the tool's function would get for these arguments, or raise as it would."""
    return cast(dict[str, Any], tool._parse_input(args, ""))


def with_arguments(tool: BaseTool, choose: Callable[[Callable[[], Any]], dict[str, Any]]) -> BaseTool:
    """Return a copy of the tool whose function gets what `choose` returns. That is given the schema's validation."""
    changed = copy.copy(tool)

    def parse_input(tool_input: Any, tool_call_id: str | None) -> dict[str, Any]:
        return choose(lambda: tool._parse_input(tool_input, tool_call_id))

    # The tool itself still does the work, since it may keep state.
    vars(changed).update(_parse_input=parse_input, _run=tool._run, _arun=tool._arun)
    return changed


class OwnGraph(CompiledStateGraph[StateT, Any, Any, StateT]):
    """A compiled graph of a class of ours, which LangGraph offers no way to choose."""

    @classmethod
    def of(cls, compiled: CompiledStateGraph[Any, Any, Any, Any]) -> Self:
        compiled.__class__ = cls
        return cast(Self, compiled)

    def copy(self, update: dict[str, Any] | None = None) -> Self:
        """The server runs a copy, and LangGraph's copy forgets which types a checkpoint may hold."""
        copied = super().copy(update)
        copied._serde_allowlist = self._serde_allowlist
        return copied

    def _check_stored(self, state: Json) -> None:
        """Sees each checkpoint as it is loaded, from any saver. If it raises, nothing is stored."""

    def _migrate_checkpoint(self, checkpoint: Any) -> None:
        self._check_stored(checkpoint["channel_values"])
        super()._migrate_checkpoint(checkpoint)


def without_lock(saver: Any) -> None:
    """PostgresSaver's lock guards one shared connection. On a pool it would make all threads take turns."""
    saver.lock = nullcontext()


_NEWEST = "FROM checkpoints WHERE thread_id = :thread ORDER BY checkpoint_id DESC"
_OLDER = f"WHERE thread_id = :thread AND checkpoint_id <= (SELECT checkpoint_id {_NEWEST} LIMIT 1 OFFSET :kept)"
_UNUSED_BLOBS = """DELETE FROM checkpoint_blobs b WHERE thread_id = :thread AND NOT EXISTS (
    SELECT 1 FROM checkpoints c
    WHERE c.thread_id = b.thread_id AND c.checkpoint -> 'channel_versions' ->> b.channel = b.version)"""


def checkpoint_sizes(saver: SqliteSaver, thread_id: str) -> list[int]:
    """In bytes, newest first."""
    with saver.cursor(transaction=False) as cursor:
        return [size for (size,) in cursor.execute(f"SELECT length(checkpoint) {_NEWEST}", {"thread": thread_id})]


def keep_newest(saver: Any, thread_id: str, kept: int) -> None:
    """Delete a thread's older checkpoints. The savers' own `prune` keeps only one, and SQLite's has none."""
    values = {"thread": thread_id, "kept": kept}
    if isinstance(saver, SqliteSaver):
        with saver.cursor() as cursor:
            for table in ("writes", "checkpoints"):
                cursor.execute(f"DELETE FROM {table} {_OLDER}", values)
        return
    with saver.conn.connection() as connection:
        for query in (f"DELETE FROM checkpoint_writes {_OLDER}", f"DELETE FROM checkpoints {_OLDER}", _UNUSED_BLOBS):
            connection.execute(query.replace(":thread", "%(thread)s").replace(":kept", "%(kept)s"), values)
