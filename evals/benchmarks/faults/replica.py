"""The real graph, ledger and checkpointer, with the moments marked at which a fault can strike."""

import contextvars
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent

from hindgate.adapters.ledger import SqlLedger, checkpoints
from hindgate.core import HindgateError, ProviderError, Reply
from hindgate.core.values import Json
from hindgate.evals.benchmarks.faults.shop import Judge, Shop, Watch, Worker, owner, reach, watching
from hindgate.evals.benchmarks.faults.trials import LEASE_SECONDS
from hindgate.graph import Agent, HindgateMiddleware, ScriptedMemory, build_graph


@dataclass(frozen=True)
class Request:
    """A call of one of `Agent`'s methods."""

    method: str
    args: dict[str, Any]


@dataclass(frozen=True)
class Failure:
    """`foreign` is an error that is no `HindgateError`."""

    text: str
    foreign: bool = False


LOST = Failure("no reply; try again")


def _marked(moment: str, method: Callable[..., Any]) -> Callable[..., Any]:
    def marked(*args: Any) -> Any:
        reach(moment)
        return method(*args)

    return marked


def _mark_moments(ledger: Any) -> None:
    write, explained = ledger.db.write, ledger.db.explained

    @contextmanager
    def stepping(**options: bool) -> Iterator[object]:
        reach("step")
        with write(**options) as connection:
            yield connection
        reach("step")

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            with explained():
                yield
        except ProviderError:
            reach("database_failed")
            raise
        reach("database_answered")

    ledger.db.write, ledger.db.explained = stepping, noting
    ledger.claim, ledger.store_reply = _marked("claiming", ledger.claim), _marked("storing", ledger.store_reply)


class Replica:
    def __init__(self, shop: Shop, url: str) -> None:
        self.ledger = SqlLedger(url, lease_seconds=LEASE_SECONDS)
        _mark_moments(self.ledger)
        self._trials, worker, tools = shop.trials, Worker(trials=shop.trials), shop.tools()
        parts: Any = {"memory": ScriptedMemory(), "judge": Judge(), "records": shop.records, "ledger": self.ledger}
        parts["policy"] = shop.folder / "policy.toml"
        if any(trial.hosted for trial in shop.trials.values()):
            saver = checkpoints.checkpointer(self.ledger.db)
            self._graph: Any = create_agent(worker, tools, middleware=[HindgateMiddleware(**parts)], checkpointer=saver)
        else:
            self._graph = build_graph(worker=worker, tools=tools, **parts)
        self.agent, self.saver = Agent(self._graph), self._graph.checkpointer

    def _call(self, method: str, args: Json) -> Any:
        """A customer who will come back calls the host itself, which keeps no reply for one who will not."""
        if method != "ask" or not ((trial := self._trials[owner(args["user"])]).hosted and trial.comes_back):
            return getattr(self.agent, method)(**args)
        config = {"configurable": {"thread_id": args["thread_id"]}}
        last = self._graph.invoke({"messages": [("user", args["message"])]}, config, context=args)["messages"][-1]
        return Reply.model_validate({name: last.response_metadata["hindgate"][name] for name in Reply.model_fields})

    def serve(self, request: Request, watch: Watch = lambda _: None) -> Any:
        """What the method returned, or a `Failure`."""

        def watched() -> Any:
            watching.set(watch)
            result = self._call(request.method, request.args)
            reach("reply")
            return result

        try:
            return contextvars.Context().run(watched)
        except Exception as error:
            return Failure(f"{request.method}: {type(error).__name__}: {error}", not isinstance(error, HindgateError))

    def close(self) -> None:
        self.saver.conn.close()
        self.ledger.close()
