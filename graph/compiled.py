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

_OWNER_KEY = "hindgate_owner"
# For the recursion limit.
_STEPS_FOR_EACH_CALL = 4
_OTHER_STEPS = 30


class GatedGraph(OwnGraph[State]):
    """A compiled LangGraph graph that admits each run before it starts.

    `invoke`, `batch`, `astream_events` and their kin all come through `stream` and `astream`.
    """

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        """Admit the run, and yield LangGraph's stream of it while it holds its thread."""
        with waiting.blocking_context(self._admitted(input, config, options)) as arguments:
            yield from super().stream(**arguments)

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        """Admit the run, and yield LangGraph's async stream of it while it holds its thread."""
        async with self._admitted(input, config, options) as arguments:
            steps: Any = super().astream(**arguments)
            async with aclosing(steps):
                async for step in steps:
                    yield step

    def _check_stored(self, state: Json) -> None:
        """Raise `ConfigError` if a stored state comes from a later release."""
        check_format(state)

    @asynccontextmanager
    async def _admitted(self, input: Any, config: RunnableConfig | None, options: Json) -> AsyncIterator[Json]:
        """Admit a run for the length of the block, and yield the arguments for LangGraph's own `stream`.

        A `Run` that comes as the context has been admitted already. Nothing sent over HTTP can be one.
        """
        parts = parts_of(self)
        config = self._full_config(config)
        context = options.get("context")
        run = context if isinstance(context, Run) else await admission.run_for_input(input, config, context, parts)
        config["configurable"]["thread_id"] = run.thread_id

        async with nullcontext() if run is context else admission.admitted(run, parts):
            await self._claim_thread(config, run)
            input = await self._checked_input(input, config, run)
            if run.input_messages:
                await admission.start_providers(run, parts)
                await run.provider(parts.worker)
            run.start_clock(parts.policy)
            durability = options.get("durability") or await self._default_durability(run)
            try:
                yield {**options, "input": input, "config": config, "context": run, "durability": durability}
            except ProviderError as error:
                raise _error_naming_writes(error, run) from error.__cause__

    def _full_config(self, config: RunnableConfig | None) -> RunnableConfig:
        """Return the caller's config over the graph's own, with a recursion limit that allows the policy's calls."""
        own_configurable = (self.config or {}).get("configurable", {})
        configurable = {**own_configurable, **ensure_config(config)["configurable"]}
        most_steps = _OTHER_STEPS + _STEPS_FOR_EACH_CALL * parts_of(self).policy.limits.tool_calls
        return {"recursion_limit": most_steps, **(config or {}), "configurable": configurable}

    async def _checked_input(self, input: Any, config: RunnableConfig, run: Run) -> Any:
        """Return the input that LangGraph may store: a resume once its review is settled, or the spoken messages."""
        if isinstance(input, Command):
            interrupts = (await self._load_state(config)).interrupts if self.checkpointer else ()
            return await resumes.settle_paused_review(input, interrupts, config, run, parts_of(self))
        if isinstance(input, Mapping):
            parents_messages = input["messages"] if run.is_subgraph else ()
            return admission.graph_input(run.input_messages, parents_messages)
        return input

    async def _claim_thread(self, config: RunnableConfig, run: Run) -> None:
        """If the thread is in a saver of the user's own, mark it as the scope's and list that saver in the ledger.

        Raises:
            NotFoundError: The ledger does not list the thread, and the saver has it as someone else's.
        """
        parts = parts_of(self)
        saver = saver_in(config) or self.checkpointer
        if not isinstance(saver, BaseCheckpointSaver) or savers.is_ledger_saver(saver, parts.ledger.db):
            return
        config["configurable"][_OWNER_KEY] = run.scope.key  # LangGraph puts it in each checkpoint's metadata
        if not run.is_subgraph and not await waiting.sql(parts.ledger.copies.of_thread, run.thread_id):
            latest = await self._load_state({"configurable": {**config["configurable"], "checkpoint_id": None}})
            has_a_request = getattr(latest.values.get("request"), "thread_id", None) == run.thread_id
            owner = (latest.metadata or {}).get(_OWNER_KEY)
            if has_a_request and owner != run.scope.key:
                raise NotFoundError(NOT_THEIRS)
        parent_thread_id = run.thread_id if run.is_subgraph else ""
        await admission.list_copy(saver, run, parts, agent="", parent_thread_id=parent_thread_id, config=config)

    async def _load_state(self, config: RunnableConfig) -> StateSnapshot:
        return await waiting.either(self.get_state, self.aget_state, config)

    async def _default_durability(self, run: Run) -> str | None:
        """Return when to checkpoint: after each node ("sync") if the run can write, and otherwise at its "exit".

        A run that cannot write loses only its message in a crash. None leaves the choice to LangGraph.
        """
        if run.is_subgraph or not self.checkpointer:
            return None
        parts = parts_of(self)
        if not run.input_messages or parts.policy.writes_unasked:
            return "sync"
        may_confirm_a_write = parts.policy.writes and await admission.open_confirmations(run, parts)
        return "sync" if may_confirm_a_write else "exit"


def _error_naming_writes(error: ProviderError, run: Run) -> ProviderError:
    """Return the error, with a sentence added on any writes that the run has made or may have.

    With the database away, the graph cannot send a receipt.
    """
    clauses = []
    for effect in run.writes.values():
        if effect.status != "failed":
            verb = "has run" if effect.status == "executed" else "may have run"
            clauses.append(f"{effect.call.name} {verb} (key {effect.key})")
    if not clauses:
        return error
    return ProviderError(error.provider, f"{error.problem}. Before that, {', and '.join(clauses)}")


def saver_of(graph: GatedGraph) -> BaseCheckpointSaver[Any] | None:
    """Return the saver that keeps the graph's conversations, which is its host's if it has a host. None: no saver."""
    if host := parts_of(graph).host:
        return host.checkpointer
    return cast(BaseCheckpointSaver[Any] | None, graph.checkpointer or None)


def parts_of(graph: GatedGraph) -> Wiring:
    """Return the parts that the graph was built from: its policy, ledger, memory, models and tools."""
    return cast(Builder, graph.builder).parts
