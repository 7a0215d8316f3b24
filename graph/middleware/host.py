"""Running the host for `Agent`: to answer a message, or to carry on once a person has decided."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from pydantic import TypeAdapter

from hindgate.adapters.chat import transcript
from hindgate.adapters.ledger import SqlLedger, checkpoints
from hindgate.core.errors import ConfigError, ConflictError, HindgateError, ProviderError
from hindgate.core.runtime import waiting
from hindgate.core.values import Json, Scope
from hindgate.graph.middleware.hooks import DRIVER
from hindgate.graph.middleware.request import Driver
from hindgate.nodes.run import Run
from hindgate.policies.conversation import threads

Graph = CompiledStateGraph[Any, Any, Any, Any]


def _required(schema: Any) -> set[str]:
    """The fields of a context that have no default."""
    if schema is None or issubclass(schema, dict):
        return set(getattr(schema, "__required_keys__", ()))
    fields = inspect.signature(schema).parameters.values()
    return {each.name for each in fields if each.default is each.empty and each.kind != each.VAR_KEYWORD}


class Host:
    """`watched` says that the middleware only monitors."""

    def __init__(
        self, graph: Graph, agent: str, ledger: SqlLedger, context: Callable[[Scope], object] | None, *, watched: bool
    ) -> None:
        self.agent, self._watched = agent, watched
        self._graph, self._ledger, self._context = graph, ledger, context or self._from_scope
        self.checkpointer = graph.checkpointer if isinstance(graph.checkpointer, BaseCheckpointSaver) else None
        if not context and (more := _required(graph.context_schema) - Scope.model_fields.keys()):
            problem = (
                f"the agent's context needs {', '.join(sorted(more))}, and a review keeps only a user and a project"
            )
            raise ConfigError(f"{problem}; pass HindgateMiddleware(context=lambda scope: ...)")

    def _from_scope(self, scope: Scope) -> object:
        """A scope is text, and the host's own `user` may be a number or a UUID."""
        schema: Any = self._graph.context_schema
        if not (types := get_type_hints(schema) if schema else {}):
            return dict(scope)
        return schema(**{name: TypeAdapter(types[name]).validate_python(text) for name, text in scope if name in types})

    async def run(self, run: Run, progress: Callable[[str], object] | None) -> Json:
        """The case and the reply, as the graph's last state has them."""
        if self._watched:
            raise ConfigError(
                "in monitor mode hindgate gives no replies; invoke the agent itself, or drop monitor=True"
            )
        driver = Driver(run, progress)
        config = {"configurable": {"thread_id": run.thread_id, DRIVER: driver}}
        if run.continued_review and self.checkpointer and (await self._call("get_state", config)).interrupts:
            raise ConflictError(
                "the agent waits on an interrupt of its own; once that is resumed, recover() carries on"
            )
        given, run.input_messages = run.input_messages, ()  # the middleware reads them from the host
        if run.continued_review and not self.checkpointer:
            case = (await waiting.sql(self._ledger.review, run.continued_review)).case
            given = tuple(threads.for_worker(case.model_copy(update={"actions": (), "written": ()}), with_notes=False))
        try:
            await self._call(
                "invoke", {"messages": transcript.written(given)}, config, context=self._context(run.scope)
            )
        except HindgateError:
            raise
        except Exception as error:
            raise ProviderError("worker", f"the agent failed with {type(error).__name__}; read its trace") from error
        if not (driver.position and driver.position.reply):
            raise ConflictError("the agent stopped before its reply, as at an interrupt of its own; resume it there")
        return {**dict(driver.position.case), **dict(driver.position.reply)}

    async def _call(self, method: str, *args: Any, **options: Any) -> Any:
        """Call a method of the host, such as `invoke`, or its async twin if the caller and the checkpointer allow."""
        call = functools.partial(getattr(self._graph, method), *args, **options)

        async def from_a_loop() -> Any:
            if self.checkpointer and checkpoints.only_blocks(self.checkpointer):
                return await waiting.uninterrupted(waiting.result(waiting.spawn(call)))
            return await getattr(self._graph, f"a{method}")(*args, **options)

        return await waiting.either(call, from_a_loop)
