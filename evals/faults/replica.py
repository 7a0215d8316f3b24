"""The real graph, ledger and checkpointer, with the moments marked at which a fault can strike."""

import contextvars
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from hindgate.adapters.ledger import SqlLedger
from hindgate.core import HindgateError, ProviderError
from hindgate.evals.faults.shop import Judge, Shop, Watch, Worker, reach, watching
from hindgate.evals.faults.trials import LEASE_SECONDS
from hindgate.graph import Agent, ScriptedMemory, build_graph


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
        graph = build_graph(
            worker=Worker(trials=shop.trials),
            memory=ScriptedMemory(),
            judge=Judge(),
            tools=shop.tools(),
            records=shop.records,
            policy=shop.folder / "policy.toml",
            ledger=self.ledger,
        )
        self.agent = Agent(graph)
        self.saver: Any = graph.checkpointer

    def serve(self, request: Request, watch: Watch = lambda _: None) -> Any:
        """What the method returned, or a `Failure`."""

        def watched() -> Any:
            watching.set(watch)
            result = getattr(self.agent, request.method)(**request.args)
            reach("reply")
            return result

        try:
            return contextvars.Context().run(watched)
        except Exception as error:
            return Failure(f"{request.method}: {type(error).__name__}: {error}", not isinstance(error, HindgateError))

    def close(self) -> None:
        self.saver.conn.close()
        self.ledger.close()
