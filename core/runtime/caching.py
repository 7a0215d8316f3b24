"""Recent results, kept within one budget of bytes for the whole process.

A request reads the same few texts at every stage, so costly results are kept. Each new one is measured with its
arguments, and when the budget is spent, all are dropped. A hit costs only a lookup in `functools.lru_cache`.
"""

import functools
import gc
import sys
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")

MOST_BYTES = 128 << 20
_ENTRY_BYTES = 100  # its slot in a dict

_kept: dict[Hashable, Any] = {}
_clear_functions: list[Callable[[], None]] = [_kept.clear]
_used_bytes = 0


def recent(function: Callable[P, T]) -> Callable[P, T]:
    """Keep the results of a pure, module-level function with hashable arguments. Callers must not change them."""

    @functools.lru_cache(maxsize=None, typed=True)
    @functools.wraps(function)
    def measured(*args: P.args, **kwargs: P.kwargs) -> T:
        result = function(*args, **kwargs)
        _make_room(args, result, *kwargs.values())
        return result

    _clear_functions.append(measured.cache_clear)
    return cast(Callable[P, T], measured)


def keep(key: Hashable, result: object) -> None:
    """Keep a result that no single call gives, such as one of a batch."""
    _make_room(key, result)
    _kept[key] = result


def kept(key: Hashable) -> Any:
    """Return what `keep` was given for the key, or None if that has been dropped."""
    return _kept.get(key)


def clear() -> None:
    """Drop every result."""
    global _used_bytes
    _used_bytes = 0
    for clear_one in _clear_functions:
        clear_one()


def _make_room(*entry: object) -> None:
    """Count a new entry. This takes no lock, since a race can miscount only the entries that are being added."""
    global _used_bytes
    size = _ENTRY_BYTES + _bytes_of(entry)
    if _used_bytes + size > MOST_BYTES:
        clear()
    _used_bytes += size


def _bytes_of(entry: tuple[object, ...]) -> int:
    """Return the size of the entry's objects and of all that they hold, apart from classes and functions."""
    total, seen, objects = 0, set(), list(entry)
    while objects:
        each = objects.pop()
        if id(each) not in seen and not callable(each):
            seen.add(id(each))
            total += sys.getsizeof(each)
            objects += gc.get_referents(each)
    return total
