"""What a function holds: LangChain lists neither the agents behind a tool, nor all tools at a model step."""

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
    """Return the graphs that a tool's code refers to."""
    return [each for each in _held_by(_code_of(tool)) if isinstance(each, CompiledStateGraph)]


def builds_an_agent(tool: BaseTool) -> bool:
    """Whether a tool's code makes an agent as it runs."""
    functions = filter(inspect.isfunction, _held_by(_code_of(tool)))
    return any(_BUILDERS.intersection(function.__code__.co_names) for function in functions)


def tools_of(tool: BaseTool) -> list[BaseTool]:
    """Return the tools that a tool's code refers to."""
    return [each for each in _held_by(_code_of(tool)) if isinstance(each, BaseTool)]


def loses_its_context(tool: BaseTool) -> bool:
    """Whether a tool's code uses plain threads, with no sign that it passes them its context or its config."""
    held = list(_held_by(_code_of(tool)))
    names: set[str] = set()
    for function in filter(inspect.isfunction, held):
        names.update(_names_in(function.__code__), function.__code__.co_varnames)
    pools = [each for each in held if isinstance(each, ThreadPoolExecutor)]
    has_a_plain_pool = any(not isinstance(pool, ContextThreadPoolExecutor) for pool in pools)
    return (has_a_plain_pool or bool(names & _STARTS_A_THREAD)) and not names & _CARRIES_THE_CONTEXT


def _names_in(code: CodeType) -> Iterator[str]:
    """Yield the globals and attributes that code names, also in its lambdas and inner functions."""
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def registered_tools(handler: Callable[..., Any]) -> set[str]:
    """Return the names of all tools of the agent whose model step has this handler."""
    node = next((each for each in _held_by([handler]) if isinstance(each, ToolNode)), None)
    return set(node.tools_by_name) if node else set()


def _code_of(tool: BaseTool) -> list[object]:
    """A tool is made of a function, or is of a class of its own."""
    functions = [getattr(tool, name, None) for name in ("func", "coroutine")]
    return functions if any(functions) else [tool._run, tool._arun]


def _held_by(roots: list[object]) -> Iterator[object]:
    """Yield what the roots refer to, nearest first."""
    waiting = deque(roots)
    seen: dict[int, object] = {}  # holding each keeps its id from being used again
    while waiting and len(seen) < _MOST_OBJECTS:
        held = waiting.popleft()
        if id(held) not in seen:
            seen[id(held)] = held
            yield held
            waiting.extend(_members(held))


def _members(held: object) -> list[object]:
    if isinstance(held, RunnableBinding):
        return [held.bound]
    if isinstance(held, RunnableSequence):
        return list(held.steps)
    if isinstance(held, functools.partial):
        return [held.func, held.args, held.keywords]
    if isinstance(held, dict | list | tuple):
        return list(itertools.islice(held.values() if isinstance(held, dict) else held, _MOST_MEMBERS))
    if inspect.ismethod(held):
        attributes = getattr(held.__self__, "__dict__", {})
        names = getattr(getattr(held.__func__, "__code__", None), "co_names", ())
        return [held.__func__, *(attributes[name] for name in names if name in attributes)]
    return _used_by(held) if inspect.isfunction(held) else []


def _used_by(function: Any) -> list[object]:
    """Return what a function closes over, and the globals that it names, but for other modules' functions."""
    used: list[object] = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it has no value yet
            used.append(cell.cell_contents)
    for name in _names_in(function.__code__):
        value = function.__globals__.get(name)
        if not inspect.isfunction(value) or value.__module__ == function.__module__:
            used.append(value)
    return used
