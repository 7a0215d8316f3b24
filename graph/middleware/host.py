"""Running the host for `Agent`: to answer a message, or to carry on once a person has decided."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, get_type_hints

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from pydantic import TypeAdapter

from hindgate.adapters.chat import transcript
from hindgate.adapters.ledger import SqlLedger, checkpoints
from hindgate.adapters.tools.arguments import Arguments
from hindgate.adapters.tools.reader import Reader
from hindgate.core.conversation import Message
from hindgate.core.errors import ConfigError, ConflictError, HindgateError, ProviderError
from hindgate.core.runtime import waiting
from hindgate.core.values import Json, Scope
from hindgate.graph.middleware.hooks import DRIVER
from hindgate.graph.middleware.request import Driver
from hindgate.nodes.run import Run
from hindgate.policies.conversation import threads

Graph = CompiledStateGraph[Any, Any, Any, Any]


def _required_fields(context_schema: Any) -> set[str]:
    """Return the names of the fields with no default in a TypedDict, a dataclass or a model. None has none."""
    if context_schema is None or issubclass(context_schema, dict):
        return set(getattr(context_schema, "__required_keys__", ()))
    fields = inspect.signature(context_schema).parameters.values()
    return {field.name for field in fields if field.default is field.empty and field.kind != field.VAR_KEYWORD}


class Host:
    """A user's agent from `create_agent` that has the middleware, in the form in which `Agent` runs it.

    Args:
        agent: Its name in the audit log.
        context_for: Gives its context for a scope. With None, that is built from the scope alone.
        monitor_only: The middleware is in monitor mode.

    Raises:
        ConfigError: Its context needs more than a scope, and there is no `context_for`.
    """

    def __init__(
        self,
        graph: Graph,
        agent: str,
        ledger: SqlLedger,
        context_for: Callable[[Scope], object] | None,
        *,
        monitor_only: bool,
    ) -> None:
        self.agent = agent
        self.checkpointer = graph.checkpointer if isinstance(graph.checkpointer, BaseCheckpointSaver) else None
        self._graph = graph
        self._ledger = ledger
        self._context_for = context_for or self._context_from_scope
        self._monitor_only = monitor_only
        if not context_for:
            self._check_scope_is_enough()

    def _check_scope_is_enough(self) -> None:
        """Raise `ConfigError` if the host's context has required fields beside the user and the project."""
        if other_fields := _required_fields(self._graph.context_schema) - Scope.model_fields.keys():
            names = ", ".join(sorted(other_fields))
            problem = f"the agent's context needs {names}, and a review keeps only a user and a project"
            raise ConfigError(f"{problem}; pass HindgateMiddleware(context=lambda scope: ...)")

    def _context_from_scope(self, scope: Scope) -> object:
        """Return the host's context with the scope's user and project, or a dict if its schema has no fields.

        Each is converted to its field's type. A scope is text, and the host's `user` may be a number or a UUID.
        """
        schema: Any = self._graph.context_schema
        types = get_type_hints(schema) if schema else {}
        if not types:
            return dict(scope)
        fields = {name: TypeAdapter(types[name]).validate_python(text) for name, text in scope if name in types}
        return schema(**fields)

    def reader(self, tools: Mapping[str, Arguments]) -> Reader:
        """Return what makes the gate's own reads while the host is not running, as for an operator's edit."""
        return Reader(tools, lambda context: self._context_for(context.scope), self._stored_state, self._graph.store)

    def _stored_state(self, thread_id: str) -> Json:
        """Return the host's state on a thread. It is empty if there is no such thread, as for `preview`."""
        if not thread_id or not self.checkpointer:
            return {}
        state: Json = self._graph.get_state({"configurable": {"thread_id": thread_id}}).values
        return state

    async def run(self, run: Run, progress: Callable[[str], object] | None) -> Json:
        """Run the host to its reply, and return the fields of the case and the reply, as our graph's state would.

        Args:
            progress: Is given the name of each node as that ends.

        Raises:
            ConfigError: The middleware is in monitor mode.
            ConflictError: The host waits, or has stopped, at an interrupt of its own.
            ProviderError: The host has raised an error of its own.
        """
        if self._monitor_only:
            raise ConfigError(
                "in monitor mode hindgate gives no replies; invoke the agent itself, or drop monitor=True"
            )
        driver = Driver(run, progress)
        config = {"configurable": {"thread_id": run.thread_id, DRIVER: driver}}
        if run.continued_review and self.checkpointer:
            state = await self._call_graph("get_state", config)
            if state.interrupts:
                raise ConflictError(
                    "the agent waits on an interrupt of its own; once that is resumed, recover() carries on"
                )

        messages = run.input_messages
        run.input_messages = ()  # the middleware reads them from the host
        if run.continued_review and not self.checkpointer:
            messages = await self._conversation_in_review(run.continued_review)
        try:
            host_input = {"messages": transcript.to_langchain(messages)}
            await self._call_graph("invoke", host_input, config, context=self._context_for(run.scope))
        except HindgateError:
            raise
        except Exception as error:
            raise ProviderError("worker", f"the agent failed with {type(error).__name__}; read its trace") from error

        position = driver.position
        if not (position and position.reply):
            raise ConflictError("the agent stopped before its reply, as at an interrupt of its own; resume it there")
        return {**dict(position.case), **dict(position.reply)}

    async def _conversation_in_review(self, review_id: str) -> tuple[Message, ...]:
        """Return the conversation that a review has stored, without what the worker wrote for its request.

        A host with no checkpointer needs this to carry on after a decision.
        """
        review = await waiting.sql(self._ledger.review, review_id)
        case = review.case.model_copy(update={"actions": (), "written": ()})
        return tuple(threads.messages_for_worker(case, with_notes=False))

    async def _call_graph(self, method: str, *args: Any, **options: Any) -> Any:
        """Call a method of the host, such as `invoke`, and return its result.

        Its async twin is called instead if the caller and the checkpointer allow.
        """
        call_blocking = functools.partial(getattr(self._graph, method), *args, **options)

        async def call_from_a_loop() -> Any:
            if self.checkpointer and checkpoints.only_blocks(self.checkpointer):
                return await waiting.uninterrupted(waiting.result(waiting.spawn(call_blocking)))
            return await getattr(self._graph, f"a{method}")(*args, **options)

        return await waiting.either(call_blocking, call_from_a_loop)
