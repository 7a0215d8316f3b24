"""Who hears a model's tokens: keeping a call out of a graph's streams, and putting a checked reply into them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import AsyncCallbackHandler, BaseCallbackHandler, BaseCallbackManager
from langchain_core.callbacks.manager import ahandle_event
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import (
    get_async_callback_manager_for_config,
    get_callback_manager_for_config,
    var_child_runnable_config,
)
from langgraph.config import get_stream_writer
from langgraph.constants import TAG_NOSTREAM

from hindgate.adapters.langgraph_internals import (
    feeds_a_stream,
    takes_protocol_events,
    when_run_ends,
    with_custom_stream_only,
)
from hindgate.core.runtime import waiting
from hindgate.core.streaming import Activity, Sent


@contextmanager
def using_config(config: RunnableConfig | None) -> Iterator[None]:
    """Make what is called in the block inherit this config, or with None no config, and not the running graph's."""
    token = var_child_runnable_config.set(config)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def with_handler(handler: BaseCallbackHandler, config: RunnableConfig) -> RunnableConfig:
    """Return a copy of the config with one more callback handler."""
    callbacks = config.get("callbacks")
    if not isinstance(callbacks, BaseCallbackManager):
        return {**config, "callbacks": [*(callbacks or ()), handler]}
    manager = callbacks.copy()
    manager.add_handler(handler)
    return {**config, "callbacks": manager}


def _keep_handlers(config: RunnableConfig, *, streaming: bool) -> RunnableConfig:
    """Return a copy of the config with only the callback handlers that feed a stream, or only the others."""
    callbacks = config.get("callbacks")
    if not isinstance(callbacks, BaseCallbackManager):
        kept = [handler for handler in callbacks or () if feeds_a_stream(handler) == streaming]
        return {**config, "callbacks": kept}
    manager = callbacks.copy()
    for handler in [*manager.handlers, *manager.inheritable_handlers]:
        if feeds_a_stream(handler) != streaming:
            manager.remove_handler(handler)
    return {**config, "callbacks": manager}


def unstreamed(config: RunnableConfig) -> RunnableConfig:
    """Return a config under which a model's tokens reach no stream. Tracers still hear the call.

    The handlers have to go, since LangGraph's tag alone would leave the call in `astream_events`.
    """
    return {**_keep_handlers(config, streaming=False), "tags": [*config.get("tags", ()), TAG_NOSTREAM]}


class _CustomEvents(AsyncCallbackHandler):
    """A callback handler that passes to others what code sends with `dispatch_custom_event`, and nothing else."""

    def __init__(self, handlers: list[BaseCallbackHandler]) -> None:
        self._handlers = handlers

    async def on_custom_event(self, *args: Any, **options: Any) -> None:
        await ahandle_event(self._handlers, "on_custom_event", "ignore_custom_event", *args, **options)


def config_inside_tool(config: RunnableConfig) -> RunnableConfig:
    """Return the config for what a tool runs: no stream gets more of that than its custom events."""
    stream_handlers = _handlers_in(_keep_handlers(config, streaming=True))
    config = with_custom_stream_only(_keep_handlers(config, streaming=False))
    if not stream_handlers:
        return config
    return with_handler(_CustomEvents(stream_handlers), config)


def config_for_tool(config: RunnableConfig, first_handler: BaseCallbackHandler) -> RunnableConfig:
    """Return the config for a tool whose inner workings stay out of the streams.

    They still hear the tool itself start and end, after `first_handler` has.
    """
    inner_config = config_inside_tool(config)
    manager = inner_config["callbacks"]
    if not isinstance(manager, BaseCallbackManager):
        manager = BaseCallbackManager(handlers=list(manager or ()), inheritable_handlers=list(manager or ()))
    stream_handlers = _handlers_in(_keep_handlers(config, streaming=True))
    manager.handlers = [first_handler, *manager.handlers, *stream_handlers]  # what the tool runs inherits neither
    return {**inner_config, "callbacks": manager}


def _handlers_in(config: RunnableConfig) -> list[BaseCallbackHandler]:
    callbacks = config["callbacks"]
    return callbacks.handlers if isinstance(callbacks, BaseCallbackManager) else list(callbacks or ())


@dataclass(frozen=True)
class GraphStreams:
    """A `Listener` that writes to the streams of the graph whose node has this config.

    Text goes where readers look for a model's chunks, and progress to the `custom` stream.
    """

    config: RunnableConfig

    @property
    def wants_text(self) -> bool:
        """Whether a stream takes chunks. One of protocol events does not, since it would end a message with each."""
        handlers = _handlers_in(_keep_handlers(self.config, streaming=True))
        return bool(handlers) and not any(map(takes_protocol_events, handlers))

    async def show_activity(self, activity: Activity) -> None:
        with using_config(self.config):
            get_stream_writer()({"type": "hindgate.progress", "activity": activity})

    async def show_text(self, piece: str, message_id: str) -> None:
        await self._send_chunk(AIMessage(piece, id=message_id), is_last=False)

    async def finish(self, reply: AIMessage, sent: Sent) -> None:
        """Stream the rest of a finished reply as its last chunk. If a part was sent, the reply takes that part's id."""
        if sent.text:
            reply.id = sent.message_id
            reply = reply.model_copy(update={"content": reply.text.removeprefix(sent.text)})
        await self._send_chunk(reply, is_last=True)

    def when_gone(self, callback: Callable[[], None]) -> None:
        async def call() -> None:
            callback()

        when_run_ends(self.config, call)

    async def _send_chunk(self, message: AIMessage, *, is_last: bool) -> None:
        """Give the streams a message's content as a chunk of a model's, in a run of its own."""
        config = _keep_handlers(self.config, streaming=True)
        fields = message.model_dump(include={"id", "name", "content", "response_metadata", "usage_metadata"})
        chunk = ChatGenerationChunk(message=AIMessageChunk(**fields, chunk_position="last" if is_last else None))
        result = LLMResult(generations=[[ChatGeneration(message=message)]])

        def send() -> None:
            [run] = get_callback_manager_for_config(config).on_chat_model_start({}, [[]], name="hindgate")
            run.on_llm_new_token(chunk.text, chunk=chunk)
            run.on_llm_end(result)

        async def send_async() -> None:
            [run] = await get_async_callback_manager_for_config(config).on_chat_model_start({}, [[]], name="hindgate")
            await run.on_llm_new_token(chunk.text, chunk=chunk)
            await run.on_llm_end(result)

        if _handlers_in(config):
            await waiting.either(send, send_async)
