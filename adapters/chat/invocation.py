"""Calling a LangChain model: awaited where that is safe, and else in the calling thread."""

import asyncio
import copy
import threading
import warnings
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langgraph.constants import TAG_NOSTREAM

from hindgate.core.runtime import waiting
from hindgate.core.runtime.capacity import callers_loop

T = TypeVar("T")
Chat = Runnable[Any, AIMessage]
"""A chat model, bare or inside `bind`, `with_retry`, `with_fallbacks` or `with_config`."""

_SHAPE_A_REPLY = (
    *("tools", "tool_choice", "tool_config", "toolConfig", "parallel_tool_calls", "functions", "function_call"),
    *("mcp_servers", "web_search_options", "stop", "stop_sequences"),
    *("response_format", "response_schema", "response_json_schema", "response_mime_type", "output_format", "format"),
    *("text", "output_config", "ls_structured_output_format"),
)
_models_of: WeakKeyDictionary[asyncio.AbstractEventLoop, set[int]] = WeakKeyDictionary()
_lock = threading.Lock()


def innermost(model: Any) -> Any:
    """The model inside its wrappers. Of several, the first that is tried."""
    if isinstance(model, RunnableWithFallbacks):
        return innermost(model.runnable)
    return innermost(model.bound) if isinstance(model, RunnableBindingBase) else model


def is_chat(model: object) -> bool:
    return isinstance(model, Runnable) and hasattr(type(innermost(model)), "bind_tools")


def _within_wrappers(model: Any, change: Callable[[Any], Any]) -> Chat:
    """Change each model inside its wrappers. A wrapper's own methods, such as `bind_tools`, drop the wrapper."""
    inner: dict[str, Any]
    if isinstance(model, RunnableWithFallbacks):
        first, *others = (_within_wrappers(each, change) for each in model.runnables)
        inner = {"runnable": first, "fallbacks": others}
    elif isinstance(model, RunnableBindingBase):
        inner = {"bound": _within_wrappers(model.bound, change)}
    else:
        return cast(Chat, change(model))
    return cast(Chat, model.model_copy(update=inner))


def with_tools(model: Any, tools: Sequence[dict[str, object]]) -> Chat:
    return _within_wrappers(model, lambda each: each.bind_tools(tools))


def with_schema(model: Any, schema: dict[str, Any]) -> Chat:
    """The model bound to a JSON schema in its provider's own way, still giving its message and not a parsed value."""

    def bound(each: Any) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # a model that thinks cannot be forced, and its text is read instead
                structured = each.with_structured_output(copy.deepcopy(schema))
        except (NotImplementedError, ValueError):
            return each
        first = getattr(structured, "first", None)
        return first if is_chat(first) else each

    return _within_wrappers(model, bound)


def without_tools(model: Any) -> Chat:
    """The model without the tools, response format and stop words that its owner has bound to it."""

    def kept(options: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in options.items() if name not in _SHAPE_A_REPLY}

    if isinstance(model, RunnableWithFallbacks):
        first, *others = map(without_tools, model.runnables)
        return cast(Chat, model.model_copy(update={"runnable": first, "fallbacks": others}))
    if isinstance(model, RunnableBindingBase):
        return cast(Chat, model.model_copy(update={"bound": without_tools(model.bound), "kwargs": kept(model.kwargs)}))
    fields = vars(model) if isinstance(model, BaseChatModel) else {}
    changes: dict[str, Any] = {name: None for name in _SHAPE_A_REPLY if fields.get(name)}
    if isinstance(options := fields.get("model_kwargs"), dict) and kept(options) != options:
        changes["model_kwargs"] = kept(options)
    return cast(Chat, model.model_copy(update=changes) if changes else model)


def identity(model: Any) -> tuple[str, str, str]:
    """What tells one model from another: its client's class, its name and its address. No key is part of it."""
    inner = innermost(model)

    def given(*names: str) -> str:
        bound = model.kwargs if isinstance(model, RunnableBindingBase) else {}
        found = (bound.get(name) or getattr(inner, name, None) for name in names)
        return " ".join(dict.fromkeys(each for each in found if isinstance(each, str)))

    kind = f"{type(inner).__module__}.{type(inner).__qualname__}"
    name = given("model_name", "model", "model_id", "deployment_name") or type(inner).__name__
    return kind, name, given("openai_api_base", "azure_endpoint", "anthropic_api_url", "base_url", "endpoint_url")


def with_model(model: Runnable[Any, Any], work: Coroutine[Any, Any, T]) -> T | Awaitable[T]:
    """The work, to be awaited on the caller's loop. Or its result, for a caller or a model that can only block.

    An async client's connections belong to one loop, so until that one is closed, callers on any other block too.
    """
    model = innermost(model)
    if (loop := callers_loop.get()) and _is_async(model):
        with _lock:
            if not any(
                id(model) in ids and each is not loop and not each.is_closed() for each, ids in _models_of.items()
            ):
                _models_of.setdefault(loop, set()).add(id(model))
                return work
    return waiting.run_blocking(work)


def _is_async(model: Runnable[Any, Any]) -> bool:
    """Not if LangChain would only use a thread of its own, or if a subclass has changed the blocking call alone."""
    for cls in type(model).__mro__:
        if own := {"_agenerate", "ainvoke", "_generate", "invoke"} & vars(cls).keys():
            return cls not in (BaseChatModel, Runnable) and bool(own & {"_agenerate", "ainvoke"})
    return False


async def invoke(model: Runnable[Any, T], input: Any) -> T:
    """Call the model and return its reply, which is kept out of the graph's stream. Use it within `with_model`."""

    async def awaited(input: Any, config: RunnableConfig) -> T:
        try:
            return await model.ainvoke(input, config)
        except Exception as error:
            if "Event loop is closed" not in (str(error), str(error.__cause__)):
                raise
        # An earlier `asyncio.run` has left the async client a dead connection.
        return await asyncio.to_thread(model.invoke, input, config)

    config: RunnableConfig = {"tags": [TAG_NOSTREAM]}
    return await waiting.either(model.invoke, awaited, input, config)
