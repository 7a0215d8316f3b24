"""Who hears a model's tokens: keeping a call out of a graph's streams, and putting a checked reply into them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import AsyncCallbackHandler, BaseCallbackHandler, BaseCallbackManager
from langchain_core.callbacks.manager import ahandle_event
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM

from hindgate.adapters.langgraph_internals import feeds_a_stream, with_custom_stream_only
from hindgate.core.runtime import waiting


@contextmanager
def under(config: RunnableConfig | None) -> Iterator[None]:
    """What is called within inherits this config, and not that of the graph which is running."""
    token = var_child_runnable_config.set(config)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def heard_by(handler: BaseCallbackHandler, config: RunnableConfig) -> RunnableConfig:
    if not isinstance(manager := config.get("callbacks"), BaseCallbackManager):
        return {**config, "callbacks": [*(manager or ()), handler]}
    manager = manager.copy()
    manager.add_handler(handler)
    return {**config, "callbacks": manager}


def _with_handlers(config: RunnableConfig, *, streaming: bool) -> RunnableConfig:
    if not isinstance(manager := config.get("callbacks"), BaseCallbackManager):
        return {**config, "callbacks": [each for each in manager or () if feeds_a_stream(each) == streaming]}
    manager = manager.copy()
    for handler in [*manager.handlers, *manager.inheritable_handlers]:
        if feeds_a_stream(handler) != streaming:
            manager.remove_handler(handler)
    return {**config, "callbacks": manager}


def unstreamed(config: RunnableConfig) -> RunnableConfig:
    """Tracers still hear the call. The tag alone would leave it in `astream_events`."""
    return {**_with_handlers(config, streaming=False), "tags": [*config.get("tags", ()), TAG_NOSTREAM]}


class _CustomEvents(AsyncCallbackHandler):
    """Passes on what code sends with `dispatch_custom_event`, and nothing else."""

    def __init__(self, handlers: list[BaseCallbackHandler]) -> None:
        self._handlers = handlers

    async def on_custom_event(self, *args: Any, **options: Any) -> None:
        await ahandle_event(self._handlers, "on_custom_event", "ignore_custom_event", *args, **options)


def within_a_tool(config: RunnableConfig) -> RunnableConfig:
    """Return the config for what a tool runs: no stream gets more of it than its custom events."""
    streaming = _handlers(_with_handlers(config, streaming=True))
    config = with_custom_stream_only(_with_handlers(config, streaming=False))
    return heard_by(_CustomEvents(streaming), config) if streaming else config


def for_a_tool(config: RunnableConfig, first: BaseCallbackHandler) -> RunnableConfig:
    """Return the config for the tool itself. Streams still hear it start and end, after the `first` handler has."""
    inner = within_a_tool(config)
    if not isinstance(manager := inner["callbacks"], BaseCallbackManager):
        manager = BaseCallbackManager(list(manager or ()), list(manager or ()))
    manager.handlers = [first, *manager.handlers, *_handlers(_with_handlers(config, streaming=True))]
    return {**inner, "callbacks": manager}


def _handlers(config: RunnableConfig) -> list[BaseCallbackHandler]:
    callbacks = config["callbacks"]
    return callbacks.handlers if isinstance(callbacks, BaseCallbackManager) else list(callbacks or ())


class _Repeating(BaseChatModel):
    message: AIMessage

    @property
    def _llm_type(self) -> str:
        return "hindgate"

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.message.model_copy())])

    def _stream(self, *_: Any, **__: Any) -> Iterator[ChatGenerationChunk]:
        fields = self.message.model_dump(include={"id", "name", "content", "response_metadata", "usage_metadata"})
        yield ChatGenerationChunk(message=AIMessageChunk(**fields, chunk_position="last"))


async def stream(message: AIMessage, config: RunnableConfig) -> None:
    """Give the streams a finished reply as one chunk of a model's, which is what their readers look for."""
    config = _with_handlers(config, streaming=True)
    if _handlers(config):
        with under(config):
            model = _Repeating(message=message, cache=False, name="hindgate")
            await waiting.either(model.invoke, model.ainvoke, [])
