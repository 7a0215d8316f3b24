"""Turns nodes and routes, which know nothing of LangGraph, into a graph's nodes and edges."""

import time
from collections.abc import Awaitable, Callable
from typing import Any, get_args, get_type_hints

import structlog
from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphInterrupt
from langgraph.graph import StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt
from opentelemetry import trace

from hindgate.adapters.langgraph_internals import both_ways, context_of
from hindgate.core.case import Context
from hindgate.graph import resuming
from hindgate.graph.state import Input, State, case_of, first_update, thread_of, update_of
from hindgate.nodes.intake import intake
from hindgate.nodes.shared.run import Node, Run
from hindgate.wiring.parts import Wiring

log = structlog.get_logger()
tracer = trace.get_tracer("hindgate")
Step = Callable[[State, Run], Awaitable[State]]


class Builder(StateGraph[State, Any, Input, State]):
    def __init__(self, parts: Wiring) -> None:
        super().__init__(State, context_schema=Context, input_schema=Input)
        self.parts = parts

    def add_intake(self) -> None:
        async def step(state: State, run: Run) -> State:
            return first_update(*await intake(thread_of(state), run, self.parts), state)

        self._add_traced("intake", step)

    def add_nodes(self, *nodes: Node) -> None:
        for node in nodes:
            self._add_traced(node.__name__, self._step(node))

    def add_route(self, source: str, route: Callable[..., str], *more: object) -> None:
        """A node that has put its route on record is followed. `update_state` has no run, and asks the route."""

        async def choose(state: State, config: RunnableConfig) -> str:
            run = context_of(config)
            return run.route if isinstance(run, Run) and run.route else route(case_of(state), *more)

        targets = list(get_args(get_type_hints(route)["return"]))
        self.add_conditional_edges(source, both_ways(choose, route.__name__), targets)

    def _step(self, node: Node) -> Step:
        async def step(state: State, run: Run) -> State:
            while "waits_for" in (changes := await node(case_of(state), run, self.parts)):
                interrupt(resuming.interrupt_for(changes["waits_for"]))
            run.route = changes.get("route")
            return update_of(changes, state)

        return step

    def _add_traced(self, name: str, step: Step) -> None:
        span_name = f"hindgate.{name}"

        async def traced(state: State, runtime: Runtime[Run]) -> State:
            # A span has a name, times and a status. An exception's text might quote someone, so it stays out.
            with tracer.start_as_current_span(span_name, record_exception=False, set_status_on_exception=False) as span:
                started = time.perf_counter()
                try:
                    update = await step(state, runtime.context)
                except Exception as error:
                    if not isinstance(error, GraphInterrupt):
                        span.set_status(trace.StatusCode.ERROR, type(error).__name__)
                    raise
                if outcome := update.get("outcome"):
                    span.set_attribute("hindgate.outcome", outcome)
            elapsed_ms = round((time.perf_counter() - started) * 1000, 1)
            log.info("node", node=name, thread_id=runtime.context.thread_id, elapsed_ms=elapsed_ms)
            return update

        self.add_node(name, both_ways(traced, name))
