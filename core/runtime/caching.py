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

_results_by_key: dict[Hashable, Any] = {}
_clear_functions: list[Callable[[], None]] = [_results_by_key.clear]
_used_bytes = 0


def recent(function: Callable[P, T]) -> Callable[P, T]:
    """Return the function with its results cached within the budget. Callers must not change a result.

    It must be pure and module-level, and its arguments hashable.
    """

    @functools.lru_cache(maxsize=None, typed=True)
    @functools.wraps(function)
    def call_and_count(*args: P.args, **kwargs: P.kwargs) -> T:
        result = function(*args, **kwargs)
        _count_entry(args, result, *kwargs.values())
        return result

    _clear_functions.append(call_and_count.cache_clear)
    return cast(Callable[P, T], call_and_count)


def keep(key: Hashable, result: object) -> None:
    """Cache a result under a key of the caller's own. This is for one that no single call gives, as in a batch."""
    _count_entry(key, result)
    _results_by_key[key] = result


def kept(key: Hashable) -> Any:
    """Return what `keep` was given for the key, or None if that has been dropped."""
    return _results_by_key.get(key)


def clear() -> None:
    """Drop every result."""
    global _used_bytes
    _used_bytes = 0
    for clear_cache in _clear_functions:
        clear_cache()


def _count_entry(*entry: object) -> None:
    """Add the size of a new entry's objects to the bytes in use. If they would not fit, drop every result first.

    This takes no lock, since a race can miscount only the entries that are being added.
    """
    global _used_bytes
    size = _ENTRY_BYTES + _bytes_of(entry)
    if _used_bytes + size > MOST_BYTES:
        clear()
    _used_bytes += size


def _bytes_of(entry: tuple[object, ...]) -> int:
    """Return the size of the entry's objects and of all that they hold, apart from classes and functions."""
    found_by_id: dict[int, object] = {}
    level = list(entry)
    while level:
        new = {id(value): value for value in level if id(value) not in found_by_id and not callable(value)}
        found_by_id |= new
        level = gc.get_referents(*new.values())
    return sum(map(sys.getsizeof, found_by_id.values()))
