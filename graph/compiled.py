"""A compiled LangGraph graph with a door: every run is admitted before anything is checkpointed.

A node would be too late for that. By then LangGraph has stored the message, dropped the thread's
interrupt and streamed its state, though the caller may be a stranger to the thread.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, aclosing, contextmanager
from typing import Any, Self, cast, get_args, get_type_hints

import structlog
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import GraphInterrupt
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command
from opentelemetry import trace

from hindgate.core.case import Context
from hindgate.core.errors import ProviderError
from hindgate.core.state import Input, State
from hindgate.core.waiting import spawn
from hindgate.graph import admission, resuming
from hindgate.nodes.shared.run import Parts, Run
from hindgate.wiring.parts import Wiring

log = structlog.get_logger()
tracer = trace.get_tracer("hindgate")
Step = Callable[[State, Run, Parts], State]


class GatedBuilder(StateGraph[State, Any, Input, State]):
    def __init__(self, parts: Wiring) -> None:
        super().__init__(State, context_schema=Context, input_schema=Input)
        self.parts = parts

    def add_steps(self, *steps: Step) -> None:
        for step in steps:
            self.add_node(step.__name__, _node(step, self.parts))

    def add_route(self, source: str, route: Callable[..., str], *more: object) -> None:
        def choose(state: State) -> str:
            return route(state, *more)

        choose.__name__ = route.__name__
        self.add_conditional_edges(source, choose, list(get_args(get_type_hints(route)["return"])))

    def finish(self, checkpointer: BaseCheckpointSaver[Any] | None) -> "GatedGraph":
        compiled = self.compile(checkpointer, name="hindgate")
        compiled.__class__ = GatedGraph  # LangGraph offers no way to choose the compiled class
        return cast(GatedGraph, compiled)


def _node(step: Step, parts: Parts) -> Any:
    name = f"hindgate.{step.__name__}"

    def node(state: State, runtime: Runtime[Run]) -> State:
        # A span has a name, times and a status. An exception's text might quote someone, so it stays out.
        with tracer.start_as_current_span(name, record_exception=False, set_status_on_exception=False) as span:
            started = time.perf_counter()
            try:
                update = step(state, runtime.context, parts)
            except Exception as error:
                if not isinstance(error, GraphInterrupt):
                    span.set_status(trace.StatusCode.ERROR, type(error).__name__)
                raise
            if outcome := update.get("outcome"):
                span.set_attribute("hindgate.outcome", outcome)
        elapsed_ms = round((time.perf_counter() - started) * 1000, 1)
        log.info("node", node=step.__name__, thread_id=runtime.context.thread_id, elapsed_ms=elapsed_ms)
        return update

    return node


@contextmanager
def _telling(run: Run) -> Iterator[None]:
    """With the database away the graph cannot send a receipt, so its error says what has run."""
    try:
        yield
    except BaseException as error:  # a caller that cancels has heard nothing
        run.hold.told.clear()
        ran = [effect for effect in run.wrote.values() if effect.status != "failed"]
        if ran and isinstance(error, ProviderError):
            told = (f"{e.call.name} {'has' if e.status == 'executed' else 'may have'} run (key {e.key})" for e in ran)
            raise ProviderError(error.provider, f"{error.problem}. Before that, {', and '.join(told)}") from error
        raise


class GatedGraph(CompiledStateGraph[State, Any, Any, State]):
    """`invoke`, `batch`, `astream_events` and their kin all come through these two methods."""

    @property
    def _parts(self) -> Wiring:
        return cast(GatedBuilder, self.builder).parts

    def copy(self, update: dict[str, Any] | None = None) -> Self:
        """The server runs a copy, and LangGraph's copy forgets which types a checkpoint may hold."""
        copied = super().copy(update)
        copied._serde_allowlist = self._serde_allowlist
        return copied

    def _options(self, run: Run, options: dict[str, Any]) -> dict[str, Any]:
        durability = options.get("durability") or ("sync" if self.checkpointer else None)
        return {**options, "context": run, "durability": durability}

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        with ExitStack() as held:
            input, config, run = admission.admit(input, config, options.get("context"), self._parts, held)
            if isinstance(input, Command):
                waiting = self.get_state(config).interrupts if self.checkpointer else ()
                input = resuming.settle(input, waiting, config, run, self._parts)
            with _telling(run):
                yield from super().stream(input, config, **self._options(run, options))

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        held, loop, given = ExitStack(), asyncio.get_running_loop(), (input, config, options.get("context"))
        admission = spawn(lambda: admission.admit(*given, self._parts, held, loop))
        try:
            input, config, run = await asyncio.shield(asyncio.wrap_future(admission))
            if isinstance(input, Command):
                waiting = (await self.aget_state(config)).interrupts if self.checkpointer else ()
                input = await asyncio.to_thread(resuming.settle, input, waiting, config, run, self._parts)
            steps: Any = super().astream(input, config, **self._options(run, options))
            async with aclosing(steps):
                with _telling(run):
                    async for step in steps:
                        yield step
        finally:
            if admission.done():
                await asyncio.shield(asyncio.wrap_future(spawn(held.close)))
            else:  # cancelled while waiting for the thread
                admission.add_done_callback(lambda _: held.close())
