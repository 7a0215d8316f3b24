"""Turns nodes and routes, which know nothing of LangGraph, into a graph's nodes and edges."""

from collections.abc import Awaitable, Callable
from typing import Any, get_args, get_type_hints

from langchain_core.messages import AIMessage
from langgraph.config import get_config
from langgraph.graph import StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt

from hindgate.adapters.chat.streams import GraphStreams
from hindgate.adapters.langgraph_internals import both_ways
from hindgate.core.case import Context
from hindgate.graph import resumes, tracing
from hindgate.graph.state import Input, State, case_of, intake_update, state_update, thread_of
from hindgate.nodes.conversation.intake import intake
from hindgate.nodes.node import Node
from hindgate.nodes.run import Run
from hindgate.wiring.parts import Wiring

Step = Callable[[State, Run], Awaitable[State]]


class Builder(StateGraph[State, Any, Input, State]):
    """A `StateGraph` that takes our nodes and routes, and runs them with these parts."""

    def __init__(self, parts: Wiring) -> None:
        super().__init__(State, context_schema=Context, input_schema=Input)
        self.parts = parts

    def add_intake(self) -> None:
        """Add the `intake` node, which takes the thread, since there is no case yet."""

        async def step(state: State, run: Run) -> State:
            thread, changes = await intake(thread_of(state), run, self.parts)
            return intake_update(thread, changes, state)

        self._add_traced("intake", step)

    def add_nodes(self, *nodes: Node) -> None:
        """Add each node under its function's name."""
        for node in nodes:
            self._add_traced(node.__name__, self._step_for(node))

    def add_route(self, source: str, route: Callable[..., str], *arguments: object) -> None:
        """Add the edges from `source` that `route(case, *arguments)` chooses among. Its return type lists them."""

        async def choose(state: State) -> str:
            return route(case_of(state), *arguments)

        targets = list(get_args(get_type_hints(route)["return"]))
        self.add_conditional_edges(source, both_ways(choose, route.__name__), targets)

    def _step_for(self, node: Node) -> Step:
        """Return the node as a function from state to its update. It interrupts while the node waits for a person."""

        async def step(state: State, run: Run) -> State:
            streams = GraphStreams(get_config())
            run.stream_to(streams)
            resume_problem = ""
            changes = await node(case_of(state), run, self.parts)
            while review := changes.get("waits_for"):
                answer = interrupt(resumes.interrupt_for(review, resume_problem))
                if run.is_subgraph:
                    resume_problem = await resumes.settle_for_parent(answer, review, run, self.parts)
                changes = await node(case_of(state), run, self.parts)
            if "reply" not in changes or not run.sent.text:
                return state_update(changes, state)
            await streams.finish(AIMessage(changes["reply"].text), run.sent)
            return state_update(changes, state, run.sent.message_id)

        return step

    def _add_traced(self, name: str, step: Step) -> None:
        """Add a step as a node that serves blocking and async callers, within an OpenTelemetry span."""

        async def traced(state: State, runtime: Runtime[Run]) -> State:
            with tracing.node_span(name, runtime.context) as span:
                update = await step(state, runtime.context)
                if outcome := update.get("outcome"):
                    span.set_attribute("hindgate.outcome", outcome)
            return update

        self.add_node(name, both_ways(traced, name))
