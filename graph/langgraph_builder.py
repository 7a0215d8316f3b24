"""Turns nodes and routes, which know nothing of LangGraph, into a graph's nodes and edges."""

from collections.abc import Awaitable, Callable
from typing import Any, get_args, get_type_hints

from langchain_core.runnables import RunnableConfig
from langgraph.graph import StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt

from hindgate.adapters.langgraph_internals import both_ways, context_of
from hindgate.core.case import Context
from hindgate.graph import resumes, tracing
from hindgate.graph.state import Input, State, case_of, first_update, thread_of, update_of
from hindgate.nodes.conversation.intake import intake
from hindgate.nodes.run import Node, Run
from hindgate.wiring.parts import Wiring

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
            problem = ""
            while "waits_for" in (changes := await node(case_of(state), run, self.parts)):
                answer = interrupt(resumes.interrupt_for(changes["waits_for"], problem))
                if run.nested:
                    problem = await resumes.settle_for_parent(answer, changes["waits_for"], run, self.parts)
            run.route = changes.get("route")
            return update_of(changes, state)

        return step

    def _add_traced(self, name: str, step: Step) -> None:
        async def traced(state: State, runtime: Runtime[Run]) -> State:
            with tracing.node(name, runtime.context) as span:
                update = await step(state, runtime.context)
                if outcome := update.get("outcome"):
                    span.set_attribute("hindgate.outcome", outcome)
            return update

        self.add_node(name, both_ways(traced, name))
