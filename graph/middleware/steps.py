"""The graph without LangGraph: its nodes and routes, taken one step at a time."""

from collections.abc import Callable
from dataclasses import dataclass

from langgraph.graph import END

from hindgate.core.case import Case, Reply
from hindgate.graph import tracing
from hindgate.nodes.node import Changes, Node, with_changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies import routes


@dataclass(frozen=True)
class Position:
    """A case, and the node that comes next, as `policies/routes.py` gave it. At the end there is a `reply`."""

    case: Case
    next_node: str
    reply: Reply | None = None


class Steps:
    """The nodes and routes that `build.draw` adds, as it does to a graph.

    Without `review`, the nodes that judge a reply do nothing.
    """

    def __init__(self, *, review: bool) -> None:
        self._skipped = () if review else routes.REVIEW_NODES
        self._nodes: dict[str, Node] = {}
        self._routes: dict[str, Callable[[Case], str]] = {}

    def add_intake(self) -> None:
        """Do nothing: `intake` needs the conversation, so whoever has that calls it."""

    def add_nodes(self, *nodes: Node) -> None:
        self._nodes |= {node.__name__: node for node in nodes}

    def add_edge(self, start_key: str, end_key: str) -> None:
        self._routes[start_key] = lambda _: end_key

    def add_route(self, source: str, route: Callable[..., str], *arguments: object) -> None:
        self._routes[source] = lambda case: route(case, *arguments)

    async def take(self, position: Position, run: Run, parts: Parts) -> Position:
        """Run the position's next node, and return the position after it."""
        node = position.next_node
        if node in self._skipped:
            return self.after(node, position.case, {})
        with tracing.node_span(node, run) as span:
            changes = await self._nodes[node](position.case, run, parts)
            if reply := changes.get("reply"):
                span.set_attribute("hindgate.outcome", reply.outcome)
        return self.after(node, position.case, changes)

    def after(self, node: str, case: Case, changes: Changes) -> Position:
        """Return the position that follows a node which made these changes to the case."""
        case = with_changes(case, changes)
        if reply := changes.get("reply"):
            return Position(case, END, reply)
        return Position(case, self._routes[node](case))
