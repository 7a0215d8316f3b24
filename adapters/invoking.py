"""Calling a LangChain model: awaited where that is safe, and else in the calling thread."""

import asyncio
import threading
from collections.abc import Awaitable, Coroutine, Sequence
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langgraph.constants import TAG_NOSTREAM

from hindgate.core import waiting
from hindgate.core.capacity import callers_loop

T = TypeVar("T")
Chat = Runnable[Any, AIMessage]
"""A chat model, bare or inside `bind`, `with_retry`, `with_fallbacks` or `with_config`."""

_models_of: WeakKeyDictionary[asyncio.AbstractEventLoop, set[int]] = WeakKeyDictionary()
_lock = threading.Lock()


def innermost(model: Any) -> Any:
    """The model inside its wrappers. Of several, the first that is tried."""
    if isinstance(model, RunnableWithFallbacks):
        return innermost(model.runnable)
    return innermost(model.bound) if isinstance(model, RunnableBindingBase) else model


def is_chat(model: object) -> bool:
    return isinstance(model, Runnable) and hasattr(type(innermost(model)), "bind_tools")


def with_tools(model: Any, tools: Sequence[dict[str, object]]) -> Chat:
    """A wrapper's own `bind_tools`, where it has one, drops the wrapper."""
    inner: dict[str, Any]
    if isinstance(model, RunnableWithFallbacks):
        first, *others = (with_tools(each, tools) for each in model.runnables)
        inner = {"runnable": first, "fallbacks": others}
    elif isinstance(model, RunnableBindingBase):
        inner = {"bound": with_tools(model.bound, tools)}
    else:
        return cast(Chat, model.bind_tools(tools))
    return cast(Chat, model.model_copy(update=inner))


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
    """Within `with_model`. The reply is kept out of the graph's message stream."""
    config: RunnableConfig = {"tags": [TAG_NOSTREAM]}
    if waiting.is_blocking():
        return model.invoke(input, config)
    try:
        return await model.ainvoke(input, config)
    except Exception as error:
        if "Event loop is closed" not in (str(error), str(error.__cause__)):
            raise
    return await asyncio.to_thread(model.invoke, input, config)  # an earlier `asyncio.run` left it a dead connection
