"""The compiled graph, which checks a run's caller and input before anything is stored.

A node would be too late for that. By then LangGraph has stored the message, dropped the thread's
interrupt and streamed its state, though the caller may be a stranger to the thread.
"""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, nullcontext
from typing import Any, cast

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import Command, StateSnapshot

from hindgate.adapters.langgraph_internals import OwnGraph, saver_in
from hindgate.adapters.ledger import savers
from hindgate.adapters.ledger.threads import NOT_THEIRS
from hindgate.core.errors import NotFoundError, ProviderError
from hindgate.core.runtime import waiting
from hindgate.core.values import Json
from hindgate.graph import admission, resumes
from hindgate.graph.langgraph_builder import Builder
from hindgate.graph.state import State, check_format
from hindgate.nodes.run import Run
from hindgate.wiring.parts import Wiring

_OWNER = "hindgate_owner"
_STEPS_A_CALL = 4
_STEPS_BESIDES = 30


class GatedGraph(OwnGraph[State]):
    """A LangGraph graph. `invoke`, `batch`, `astream_events` and their kin all come through these two methods."""

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        with waiting.blocking_context(self._admitted(input, config, options)) as arguments:
            yield from super().stream(**arguments)

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        async with self._admitted(input, config, options) as arguments:
            steps: Any = super().astream(**arguments)
            async with aclosing(steps):
                async for step in steps:
                    yield step

    def _check_stored(self, state: Json) -> None:
        check_format(state)

    @asynccontextmanager
    async def _admitted(self, input: Any, config: RunnableConfig | None, options: Json) -> AsyncIterator[Json]:
        """A `Run` as context has been admitted already. Nothing sent over HTTP can be one."""
        parts, context = parts_of(self), options.get("context")
        configurable = {**(self.config or {}).get("configurable", {}), **ensure_config(config)["configurable"]}
        steps = _STEPS_BESIDES + _STEPS_A_CALL * parts.policy.limits.tool_calls
        config = {"recursion_limit": steps, **(config or {}), "configurable": configurable}
        run = context if isinstance(context, Run) else await admission.of_input(input, config, context, parts)
        configurable["thread_id"] = run.thread_id
        async with nullcontext() if run is context else admission.admitted(run, parts):
            await self._claim_thread(config, run)
            if isinstance(input, Command):
                input = await resumes.settle(input, await self._interrupts(config), config, run, parts)
            elif isinstance(input, Mapping):
                input = admission.shown(run.input_messages, input["messages"] if run.is_subgraph else ())
            if run.input_messages:
                await admission.start_providers(run, parts)
                await run.provider(parts.worker)
            run.start_clock(parts.policy)
            durability = options.get("durability") or (None if run.is_subgraph else await self._durability(run))
            try:
                yield {**options, "input": input, "config": config, "context": run, "durability": durability}
            except ProviderError as error:
                raise _with_what_ran(error, run) from error.__cause__

    async def _claim_thread(self, config: RunnableConfig, run: Run) -> None:
        """List the saver of the run's thread. A thread there that the ledger does not list may be someone else's."""
        parts, saver = parts_of(self), saver_in(config) or self.checkpointer
        if not isinstance(saver, BaseCheckpointSaver) or savers.is_the_ledgers(saver, parts.ledger.db):
            return
        config["configurable"][_OWNER] = run.scope.key  # LangGraph puts it in each checkpoint's metadata
        if not run.is_subgraph and not await waiting.sql(parts.ledger.copies.of_thread, run.thread_id):
            stored = await self._stored({"configurable": {**config["configurable"], "checkpoint_id": None}})
            request, owner = stored.values.get("request"), (stored.metadata or {}).get(_OWNER)
            if getattr(request, "thread_id", None) == run.thread_id and owner != run.scope.key:
                raise NotFoundError(NOT_THEIRS)
        await admission.list_copy(saver, run.thread_id if run.is_subgraph else "", "", run, parts)

    async def _stored(self, config: RunnableConfig) -> StateSnapshot:
        return await waiting.either(self.get_state, self.aget_state, config)

    async def _interrupts(self, config: RunnableConfig) -> Any:
        return (await self._stored(config)).interrupts if self.checkpointer else ()

    async def _durability(self, run: Run) -> str | None:
        """A run that can write is checkpointed after each node. Any other loses only its message in a crash."""
        parts = parts_of(self)
        if not self.checkpointer:
            return None
        if not run.input_messages or parts.policy.writes_unasked:
            return "sync"
        return "sync" if parts.policy.writes and await admission.confirmations(run, parts) else "exit"


def _with_what_ran(error: ProviderError, run: Run) -> ProviderError:
    """With the database away the graph cannot send a receipt, so its error says what has run."""
    ran = [effect for effect in run.writes.values() if effect.status != "failed"]
    told = (f"{e.call.name} {'has' if e.status == 'executed' else 'may have'} run (key {e.key})" for e in ran)
    return ProviderError(error.provider, f"{error.problem}. Before that, {', and '.join(told)}") if ran else error


def saver_of(graph: GatedGraph) -> BaseCheckpointSaver[Any] | None:
    """Where the graph's conversations are kept."""
    host = parts_of(graph).host
    return host.checkpointer if host else cast(BaseCheckpointSaver[Any] | None, graph.checkpointer or None)


def parts_of(graph: GatedGraph) -> Wiring:
    return cast(Builder, graph.builder).parts
