"""Finds the agents and tools that a function's code can reach, through its closure and globals.

LangChain lists neither the agents behind a tool, nor all of an agent's tools at a model step.
"""

import functools
import inspect
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import CodeType
from typing import Any

from langchain_core.runnables import RunnableBinding, RunnableSequence
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langchain_core.tools import BaseTool
from langgraph.graph.state import CompiledStateGraph
from langgraph.prebuilt import ToolNode

_MOST_OBJECTS = 5000
_MOST_MEMBERS = 100
_BUILDERS = frozenset(["create_agent", "create_deep_agent", "create_react_agent"])
_STARTS_A_THREAD = frozenset(["Thread", "ThreadPool", "ThreadPoolExecutor", "ProcessPoolExecutor"])
_CARRIES_THE_CONTEXT = frozenset(["copy_context", "config", "get_config", "ensure_config"])


def agents_of(tool: BaseTool) -> list[Any]:
    """Return the compiled graphs that a tool's code refers to: the sub-agents that it may run."""
    return [value for value in _reachable_from(_functions_of(tool)) if isinstance(value, CompiledStateGraph)]


def builds_an_agent(tool: BaseTool) -> bool:
    """Return whether a tool's code makes an agent as it runs, with `create_agent` or the like."""
    functions = filter(inspect.isfunction, _reachable_from(_functions_of(tool)))
    return any(_BUILDERS.intersection(function.__code__.co_names) for function in functions)


def tools_of(tool: BaseTool) -> list[BaseTool]:
    """Return the tools that a tool's code refers to."""
    return [value for value in _reachable_from(_functions_of(tool)) if isinstance(value, BaseTool)]


def loses_its_context(tool: BaseTool) -> bool:
    """Return whether a tool's code uses plain threads, and seems to pass no context or config.

    The middleware could not check the calls that such a tool makes from those threads.
    """
    reachable = list(_reachable_from(_functions_of(tool)))
    names: set[str] = set()
    for function in filter(inspect.isfunction, reachable):
        names.update(_names_in(function.__code__), function.__code__.co_varnames)
    pools = [value for value in reachable if isinstance(value, ThreadPoolExecutor)]
    has_a_plain_pool = any(not isinstance(pool, ContextThreadPoolExecutor) for pool in pools)
    uses_plain_threads = has_a_plain_pool or bool(names & _STARTS_A_THREAD)
    return uses_plain_threads and names.isdisjoint(_CARRIES_THE_CONTEXT)


def _names_in(code: CodeType) -> Iterator[str]:
    """Yield the globals and attributes that code names, also in its lambdas and inner functions."""
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def registered_tools(handler: Callable[..., Any]) -> set[str]:
    """Return the names of all tools of the agent whose model step has this handler.

    The set is empty if the agent's `ToolNode` cannot be reached from the handler.
    """
    for value in _reachable_from([handler]):
        if isinstance(value, ToolNode):
            return set(value.tools_by_name)
    return set()


def _functions_of(tool: BaseTool) -> list[object]:
    """Return a tool's code: the functions that it was made from, or else its class's methods."""
    functions = [getattr(tool, name, None) for name in ("func", "coroutine")]
    return functions if any(functions) else [tool._run, tool._arun]


def _reachable_from(roots: list[object]) -> Iterator[object]:
    """Yield the roots and all that they refer to, once each and nearest first, up to a limit.

    This is how the agents and tools behind a function are found without running it.
    """
    queue = deque(roots)
    seen: dict[int, object] = {}  # holding each keeps its id from being used again
    while queue and len(seen) < _MOST_OBJECTS:
        value = queue.popleft()
        if id(value) not in seen:
            seen[id(value)] = value
            yield value
            queue.extend(_referents(value))


def _referents(value: object) -> list[object]:
    """Return what a runnable, partial, container, method or function refers to directly.

    Any other object gives []. Of a large container, only the first members are returned.
    """
    if isinstance(value, RunnableBinding):
        return [value.bound]
    if isinstance(value, RunnableSequence):
        return list(value.steps)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, dict | list | tuple):
        members = value.values() if isinstance(value, dict) else value
        return list(itertools.islice(members, _MOST_MEMBERS))
    if inspect.ismethod(value):
        attributes = getattr(value.__self__, "__dict__", {})
        code = getattr(value.__func__, "__code__", None)
        used_attributes = [attributes[name] for name in getattr(code, "co_names", ()) if name in attributes]
        return [value.__func__, *used_attributes]
    if inspect.isfunction(value):
        return _closure_and_globals(value)
    return []


def _closure_and_globals(function: Any) -> list[object]:
    """Return a function's closure and the globals that it names, less other modules' functions."""
    values: list[object] = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it has no value yet
            values.append(cell.cell_contents)
    for name in _names_in(function.__code__):
        value = function.__globals__.get(name)
        if not inspect.isfunction(value) or value.__module__ == function.__module__:
            values.append(value)
    return values
