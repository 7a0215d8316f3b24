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
from hindgate.evals.benchmarks.faults.shop import Judge, Shop, Watch, Worker, mark_moment, trial_user, watching
from hindgate.evals.benchmarks.faults.trials import LEASE_SECONDS
from hindgate.graph import Agent, HindgateMiddleware, ScriptedMemory, build_graph


@dataclass(frozen=True)
class Request:
    """A call of one of `Agent`'s methods."""

    method: str
    args: dict[str, Any]


@dataclass(frozen=True)
class Failure:
    """A request that raised an error, or whose reply was lost.

    Attributes:
        foreign: Whether the error was something other than a `HindgateError`.
    """

    text: str
    foreign: bool = False


LOST = Failure("no reply; try again")


def _with_moment(moment: str, method: Callable[..., Any]) -> Callable[..., Any]:
    """Return `method`, wrapped so that each call first marks `moment`."""

    def marked(*args: Any) -> Any:
        mark_moment(moment)
        return method(*args)

    return marked


def _mark_moments(ledger: Any) -> None:
    """Patch the ledger so that it tells the request's watch of each moment that it reaches.

    These are "step" before and after each write, "database_failed", "database_answered", "claiming"
    before an effect is claimed, and "storing" before a reply is stored.
    """
    write = ledger.db.write
    explained = ledger.db.explained

    @contextmanager
    def write_with_steps(**options: bool) -> Iterator[object]:
        """Open a write transaction, and mark a step just before it and just after."""
        mark_moment("step")
        with write(**options) as connection:
            yield connection
        mark_moment("step")

    @contextmanager
    def explained_with_moments() -> Iterator[None]:
        """Mark whether the database failed or answered in the enclosed block."""
        try:
            with explained():
                yield
        except ProviderError:
            mark_moment("database_failed")
            raise
        mark_moment("database_answered")

    ledger.db.write = write_with_steps
    ledger.db.explained = explained_with_moments
    ledger.claim = _with_moment("claiming", ledger.claim)
    ledger.store_reply = _with_moment("storing", ledger.store_reply)


class Replica:
    """An agent in this process, with the shop's tools, on a ledger that other replicas share."""

    def __init__(self, shop: Shop, url: str) -> None:
        """Build the agent on the ledger at `url`, with the middleware if the trials are `hosted`."""
        self.ledger = SqlLedger(url, lease_seconds=LEASE_SECONDS)
        _mark_moments(self.ledger)
        self._trials = shop.trials
        worker = Worker(trials=shop.trials)
        tools = shop.tools()
        parts: Any = {"memory": ScriptedMemory(), "judge": Judge(), "records": shop.records, "ledger": self.ledger}
        parts["policy"] = shop.folder / "policy.toml"
        if any(trial.hosted for trial in shop.trials.values()):
            saver = checkpoints.checkpointer(self.ledger.db)
            self._graph: Any = create_agent(worker, tools, middleware=[HindgateMiddleware(**parts)], checkpointer=saver)
        else:
            self._graph = build_graph(worker=worker, tools=tools, **parts)
        self.agent = Agent(self._graph)
        self.saver = self._graph.checkpointer

    def _call(self, method: str, args: Json) -> Any:
        """Call the named method of `Agent` with `args`, and return its result.

        A hosted trial's `ask` goes to the host itself if the customer comes back after a failure.
        One who does not needs a stored reply, which the host does not keep.
        """
        if method == "ask":
            trial = self._trials[trial_user(args["user"])]
            if trial.hosted and trial.comes_back:
                return self._ask_host(args)
        return getattr(self.agent, method)(**args)

    def _ask_host(self, args: Json) -> Reply:
        """Invoke the host with `ask`'s arguments, and return the `Reply` in its last message."""
        config = {"configurable": {"thread_id": args["thread_id"]}}
        state = self._graph.invoke({"messages": [("user", args["message"])]}, config, context=args)
        metadata = state["messages"][-1].response_metadata["hindgate"]
        return Reply.model_validate({name: metadata[name] for name in Reply.model_fields})

    def serve(self, request: Request, watch: Watch = lambda _: None) -> Any:
        """Run a request and return its result, or a `Failure` if it raised.

        `watch` is called with each moment that the request reaches.
        """

        def call_with_watch() -> Any:
            watching.set(watch)
            result = self._call(request.method, request.args)
            mark_moment("reply")
            return result

        try:
            return contextvars.Context().run(call_with_watch)
        except Exception as error:
            text = f"{request.method}: {type(error).__name__}: {error}"
            return Failure(text, foreign=not isinstance(error, HindgateError))

    def close(self) -> None:
        self.saver.conn.close()
        self.ledger.close()
