"""The arms that run in this process. Each takes a request, and gives its time in milliseconds."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph

from hindgate.adapters.ledger import SqlLedger
from hindgate.adapters.ledger.threads import Threads
from hindgate.core import Fact, HindgateError, Review, Scope
from hindgate.core.audit import Record
from hindgate.core.protocols import Hold
from hindgate.graph import ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph

_FACTS = (
    "The {name} database is backed up every night at 2 am.",
    "Backups of {name} are kept for 30 days in cold storage.",
    "Nobody may restore {name} without a ticket from the data owner.",
    "The {name} service runs on three hosts in the Frankfurt region.",
    "Deploys of {name} go out on Tuesdays, after the morning review.",
    "Priya is on call for {name} until the end of the quarter.",
    "The {name} dashboard moved to the new monitoring system last spring.",
    "Customers reach {name} through the public gateway only.",
)
_DRAFT = (
    "The {name} database is backed up every night at 2 am [m1]. Backups of {name} stay in cold storage for 30 days "
    "[m2]. Restoring {name} needs a ticket from the data owner [m3]."
)


@dataclass(frozen=True)
class Request:
    """A question, the facts that memory gives for it, and the draft that answers it."""

    name: str
    message: str
    draft: str
    facts: tuple[str, ...]

    @classmethod
    def numbered(cls, number: int) -> "Request":
        """Return the sample request about the service "billing<number>", so that no cache helps."""
        name = f"billing{number}"
        facts = tuple(fact.format(name=name) for fact in _FACTS)
        return cls(name, f"How is the {name} database backed up?", _DRAFT.format(name=name), facts)


Arm = Callable[[Request], float]


class _NoThreads(Threads):
    """Threads that are held at once, with no use of the database."""

    @contextmanager
    def hold(
        self, thread_id: str, scope: Scope, idle_for: float = 0, name: str = "", only_emptied: bool = False
    ) -> Iterator[Hold]:
        yield Hold()


class NoLedger(SqlLedger):
    """Drops all that an answered request would write, and reads nothing."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.threads = _NoThreads(self.db, 0)

    def reviews_for(self, thread_id: str, request_id: str) -> list[Review]:
        return []

    def record(self, *records: Record) -> None:
        pass


class _InstantMemory(ScriptedMemory):
    """A memory that answers every recall with its `facts`, without searching."""

    facts: list[Fact]

    def recall(self, scope: Scope, query: str, *, tags: Sequence[str] = ()) -> list[Fact]:
        return self.facts


class Gated:
    """An arm that runs hindgate's real graph under the default policy, with instant providers."""

    def __init__(self, ledger: SqlLedger, checkpointer: Literal[False] | None) -> None:
        """Build the graph. `checkpointer` is False for none, or None for the ledger's own."""
        self._worker = ScriptedWorker()
        self._judge = ScriptedJudge()
        self._memory = _InstantMemory()
        self._graph = build_graph(
            worker=self._worker,
            judge=self._judge,
            memory=self._memory,
            policy="default",
            ledger=ledger,
            checkpointer=checkpointer,
        )

    def _script_request(self, request: Request) -> dict[str, Any]:
        """Give the worker and memory the request's draft and facts; return `invoke`'s arguments."""
        self._worker.steps = [request.draft]
        self._worker.calls = []
        self._judge.calls = []
        self._memory.facts = [
            Fact(text=text, document_id=f"{request.name}-{number}") for number, text in enumerate(request.facts)
        ]
        return {**_invoke_arguments(request), "context": {"user": "reader"}}

    def path(self, request: Request) -> list[str]:
        """Run the request, and return the names of the nodes that it passes through."""
        return [node for update in self._graph.stream(**self._script_request(request)) for node in update]

    def __call__(self, request: Request) -> float:
        """Run the request and return its milliseconds. Raise unless it ends in a cited answer."""
        arguments = self._script_request(request)
        started = time.perf_counter()
        state = self._graph.invoke(**arguments)
        elapsed = time.perf_counter() - started
        if state["outcome"] != "answered" or not state["citations"]:
            raise HindgateError(f"the request ended as {state['outcome']}, so its time is not a cited answer's")
        return 1000 * elapsed


def bare(nodes: int) -> Arm:
    """Return an arm that times a plain LangGraph chain of that many nodes. Only the last writes."""

    def idle(state: MessagesState) -> dict[str, Any]:
        return {}

    def answer(state: MessagesState) -> dict[str, Any]:
        return {"messages": [AIMessage("Every night.")]}

    steps: list[Any] = [(f"node{number}", idle) for number in range(1, nodes)]
    steps.append((f"node{nodes}", answer))
    graph = StateGraph(MessagesState).add_sequence(steps).add_edge(START, "node1").compile()

    def arm(request: Request) -> float:
        arguments = _invoke_arguments(request)
        started = time.perf_counter()
        graph.invoke(**arguments)
        return 1000 * (time.perf_counter() - started)

    return arm


def _invoke_arguments(request: Request) -> dict[str, Any]:
    """Return the input and config that send the request's message on a thread of its own."""
    return {"input": {"messages": [("user", request.message)]}, "config": {"configurable": {"thread_id": request.name}}}
