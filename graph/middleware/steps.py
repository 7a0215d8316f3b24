"""The graph without LangGraph: its nodes and routes, taken one step at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from langgraph.graph import END

from hindgate.core.case import Case, Reply
from hindgate.graph import tracing
from hindgate.nodes.run import Changes, Node, Parts, Run, changed

_REVIEW = ("preflight", "review", "invariants")


@dataclass(frozen=True)
class Position:
    """A case, and the node that comes next. There is a `reply` when that is END."""

    case: Case
    next: str
    reply: Reply | None = None


class Steps:
    """`build.draw` fills this as it does a graph. Without `review`, the nodes that judge a reply do nothing."""

    def __init__(self, *, review: bool) -> None:
        self._skipped = () if review else _REVIEW
        self._nodes: dict[str, Node] = {}
        self._routes: dict[str, Callable[[Case], str]] = {}

    def add_intake(self) -> None:
        """It needs the conversation, so whoever has that calls it."""

    def add_nodes(self, *nodes: Node) -> None:
        self._nodes |= {node.__name__: node for node in nodes}

    def add_edge(self, start_key: str, end_key: str) -> None:
        self._routes[start_key] = lambda _: end_key

    def add_route(self, source: str, route: Callable[..., str], *more: object) -> None:
        self._routes[source] = lambda case: route(case, *more)

    async def take(self, at: Position, run: Run, parts: Parts) -> Position:
        if at.next in self._skipped:
            return self.after(at.next, at.case, {})
        with tracing.node(at.next, run) as span:
            after = self.after(at.next, at.case, await self._nodes[at.next](at.case, run, parts))
            if after.reply:
                span.set_attribute("hindgate.outcome", after.reply.outcome)
        return after

    def after(self, node: str, case: Case, changes: Changes) -> Position:
        fields = cast(Changes, {name: value for name, value in changes.items() if name in Case.model_fields})
        case = changed(changes.get("case", case), fields)
        if reply := changes.get("reply"):
            return Position(case, END, reply)
        return Position(case, changes.get("route") or self._routes[node](case))
