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
    name: str
    message: str
    draft: str
    facts: tuple[str, ...]

    @classmethod
    def numbered(cls, number: int) -> "Request":
        name = f"billing{number}"
        facts = tuple(fact.format(name=name) for fact in _FACTS)
        return cls(name, f"How is the {name} database backed up?", _DRAFT.format(name=name), facts)


Arm = Callable[[Request], float]


class _NoThreads(Threads):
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
    facts: list[Fact]

    def recall(self, scope: Scope, query: str, *, tags: Sequence[str] = ()) -> list[Fact]:
        return self.facts


class Gated:
    def __init__(self, ledger: SqlLedger, checkpointer: Literal[False] | None) -> None:
        self._worker, self._judge, self._memory = ScriptedWorker(), ScriptedJudge(), _InstantMemory()
        self._graph = build_graph(
            worker=self._worker,
            judge=self._judge,
            memory=self._memory,
            policy="default",
            ledger=ledger,
            checkpointer=checkpointer,
        )

    def _prepared(self, request: Request) -> dict[str, Any]:
        self._worker.steps, self._worker.calls, self._judge.calls = [request.draft], [], []
        self._memory.facts = [Fact(text=t, document_id=f"{request.name}-{n}") for n, t in enumerate(request.facts)]
        return {**_arguments(request), "context": {"user": "reader"}}

    def path(self, request: Request) -> list[str]:
        """The nodes that the request passes through."""
        return [node for update in self._graph.stream(**self._prepared(request)) for node in update]

    def __call__(self, request: Request) -> float:
        arguments, started = self._prepared(request), time.perf_counter()
        state = self._graph.invoke(**arguments)
        elapsed = time.perf_counter() - started
        if state["outcome"] != "answered" or not state["citations"]:
            raise HindgateError(f"the request ended as {state['outcome']}, so its time is not a cited answer's")
        return 1000 * elapsed


def bare(nodes: int) -> Arm:
    """Only the last node writes anything."""

    def idle(state: MessagesState) -> dict[str, Any]:
        return {}

    def answer(state: MessagesState) -> dict[str, Any]:
        return {"messages": [AIMessage("Every night.")]}

    steps: list[Any] = [(f"node{number}", answer if number == nodes else idle) for number in range(1, nodes + 1)]
    graph = StateGraph(MessagesState).add_sequence(steps).add_edge(START, "node1").compile()

    def arm(request: Request) -> float:
        arguments, started = _arguments(request), time.perf_counter()
        graph.invoke(**arguments)
        return 1000 * (time.perf_counter() - started)

    return arm


def _arguments(request: Request) -> dict[str, Any]:
    return {"input": {"messages": [("user", request.message)]}, "config": {"configurable": {"thread_id": request.name}}}
