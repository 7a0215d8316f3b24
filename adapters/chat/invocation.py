"""Binding and calling a LangChain model. It is awaited where that is safe, and else called in this thread."""

import asyncio
import copy
import threading
import warnings
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableWithFallbacks, ensure_config
from langchain_core.runnables.base import RunnableBindingBase
from langgraph.constants import TAG_NOSTREAM

from hindgate.adapters.chat import streams
from hindgate.core.runtime import waiting
from hindgate.core.runtime.capacity import callers_loop

T = TypeVar("T")
Chat = Runnable[Any, AIMessage]
"""A chat model, bare or inside `bind`, `with_retry`, `with_fallbacks` or `with_config`."""

# The names that providers give to the options for tools, stop words and the format of a reply.
_REPLY_OPTIONS = (
    *("tools", "tool_choice", "tool_config", "toolConfig", "parallel_tool_calls", "functions", "function_call"),
    *("mcp_servers", "web_search_options", "stop", "stop_sequences"),
    *("response_format", "response_schema", "response_json_schema", "response_mime_type", "output_format", "format"),
    *("text", "output_config", "ls_structured_output_format"),
)
# The `id` of each model that has been awaited on a loop.
_model_ids_by_loop: WeakKeyDictionary[asyncio.AbstractEventLoop, set[int]] = WeakKeyDictionary()
_lock = threading.Lock()


def innermost_model(model: Any) -> Any:
    """Return the model inside wrappers such as `bind` and `with_retry`. Of fallbacks, the first to be tried."""
    if isinstance(model, RunnableWithFallbacks):
        return innermost_model(model.runnable)
    if isinstance(model, RunnableBindingBase):
        return innermost_model(model.bound)
    return model


def is_chat(model: object) -> bool:
    """Return whether this is a LangChain chat model, bare or wrapped."""
    return isinstance(model, Runnable) and hasattr(type(innermost_model(model)), "bind_tools")


def _change_inner_models(model: Any, change: Callable[[Any], Any]) -> Chat:
    """Return the model with `change` applied to each model inside its wrappers, and the wrappers kept.

    A wrapper's own methods, such as `bind_tools`, would drop the wrapper.
    """
    if isinstance(model, RunnableWithFallbacks):
        first, *fallbacks = (_change_inner_models(inner, change) for inner in model.runnables)
        return cast(Chat, model.model_copy(update={"runnable": first, "fallbacks": fallbacks}))
    if isinstance(model, RunnableBindingBase):
        return cast(Chat, model.model_copy(update={"bound": _change_inner_models(model.bound, change)}))
    return cast(Chat, change(model))


def with_tools(model: Any, tools: Sequence[dict[str, object]]) -> Chat:
    """Return the model, and any fallbacks, with these tool schemas bound."""
    return _change_inner_models(model, lambda inner: inner.bind_tools(tools))


def with_schema(model: Any, schema: dict[str, Any]) -> Chat:
    """Return the model bound to a JSON schema in its provider's own way, or unchanged if it has none.

    It still gives a message, and not a parsed value.
    """

    def bind_schema(inner: Any) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # a model that thinks cannot be forced, and its text is read instead
                model_and_parser = inner.with_structured_output(copy.deepcopy(schema))
        except (NotImplementedError, ValueError):
            return inner
        bound_model = getattr(model_and_parser, "first", None)
        return bound_model if is_chat(bound_model) else inner

    return _change_inner_models(model, bind_schema)


def without_tools(model: Any) -> Chat:
    """Return the model without the tools, response format and stop words that its owner has bound to it."""
    if isinstance(model, RunnableWithFallbacks):
        first, *fallbacks = map(without_tools, model.runnables)
        return cast(Chat, model.model_copy(update={"runnable": first, "fallbacks": fallbacks}))
    if isinstance(model, RunnableBindingBase):
        update = {"bound": without_tools(model.bound), "kwargs": _without_reply_options(model.kwargs)}
        return cast(Chat, model.model_copy(update=update))

    fields = vars(model) if isinstance(model, BaseChatModel) else {}
    changes: dict[str, Any] = {name: None for name in _REPLY_OPTIONS if fields.get(name)}
    options = fields.get("model_kwargs")
    if isinstance(options, dict) and _without_reply_options(options) != options:
        changes["model_kwargs"] = _without_reply_options(options)
    return cast(Chat, model.model_copy(update=changes) if changes else model)


def _without_reply_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return a model's options without those for tools, stop words and the format of a reply."""
    return {name: value for name, value in options.items() if name not in _REPLY_OPTIONS}


def identity(model: Any) -> tuple[str, str, str]:
    """Return what tells one model from another: its client's class, its name and its address, but no key."""
    inner = innermost_model(model)
    bound_options = model.kwargs if isinstance(model, RunnableBindingBase) else {}

    def join_settings(*names: str) -> str:
        """Return the distinct texts that the model has under these names, with spaces between."""
        values = (bound_options.get(name) or getattr(inner, name, None) for name in names)
        return " ".join(dict.fromkeys(value for value in values if isinstance(value, str)))

    client_class = f"{type(inner).__module__}.{type(inner).__qualname__}"
    name = join_settings("model_name", "model", "model_id", "deployment_name") or type(inner).__name__
    address = join_settings("openai_api_base", "azure_endpoint", "anthropic_api_url", "base_url", "endpoint_url")
    return client_class, name, address


def run_or_defer(model: Runnable[Any, Any], work: Coroutine[Any, Any, T]) -> T | Awaitable[T]:
    """Return `work`, which calls this model, for the caller to await. If that is unsafe, run it and return its result.

    It is safe when the caller has an event loop, and the model has an async client that is free for it.
    """
    model = innermost_model(model)
    loop = callers_loop.get()
    if loop and _has_async_client(model) and _claim_for_loop(model, loop):
        return work
    return waiting.run_blocking(work)


def _claim_for_loop(model: Runnable[Any, Any], loop: asyncio.AbstractEventLoop) -> bool:
    """Note that the model is awaited on this loop, and return True. Return False if another open loop has it.

    An async client's connections belong to one loop, until that is closed.
    """
    with _lock:
        for other_loop, model_ids in _model_ids_by_loop.items():
            if id(model) in model_ids and other_loop is not loop and not other_loop.is_closed():
                return False
        _model_ids_by_loop.setdefault(loop, set()).add(id(model))
        return True


def _has_async_client(model: Runnable[Any, Any]) -> bool:
    """Return whether the model's class has an async call of its own.

    It has none if LangChain would only use a thread, or if a subclass has changed the blocking call alone.
    """
    async_methods = {"_agenerate", "ainvoke"}
    all_methods = {"_generate", "invoke", *async_methods}
    for cls in type(model).__mro__:
        if defined_methods := all_methods & vars(cls).keys():
            return cls not in (BaseChatModel, Runnable) and bool(defined_methods & async_methods)
    return False


async def invoke(model: Runnable[Any, T], input: Any, handler: BaseCallbackHandler | None = None) -> T:
    """Call the model and return its reply, which is kept out of the graph's stream. Use it within `run_or_defer`.

    `handler` hears the call, besides the callbacks that it inherits.
    """

    async def invoke_async(input: Any, config: RunnableConfig) -> T:
        try:
            return await model.ainvoke(input, config)
        except Exception as error:
            if "Event loop is closed" not in (str(error), str(error.__cause__)):
                raise
        # An earlier `asyncio.run` has left the async client a dead connection.
        return await asyncio.to_thread(model.invoke, input, config)

    config: RunnableConfig = {"tags": [TAG_NOSTREAM]}
    if handler:
        config = streams.with_handler(handler, streams.unstreamed(ensure_config()))
    return await waiting.either(model.invoke, invoke_async, input, config)
