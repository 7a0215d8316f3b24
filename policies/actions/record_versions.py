"""What an approval is bound to, when a call's record comes from a read and has no `version`.

It is the whole record, less the fields that say when and how it was read. The rules still read those.
"""

import json
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from hindgate.core.values import Json, digest

_CLOCK_SKEW = timedelta(minutes=5)
_DATE_CHARS = len("2027-01-05")
_ANY_PAST_TIME = "<past time>"


def in_one_order(first: Json, second: Json) -> tuple[Json, Json]:
    """Return two readings of a record, with their lists sorted if fewer fields differ that way.

    Otherwise a list that comes in any order would seem to change on each read, and its members
    would be no part of what was approved.
    """
    sorted_first = _with_sorted_lists(first)
    sorted_second = _with_sorted_lists(second)
    if changed_fields(sorted_first, sorted_second) < changed_fields(first, second):
        return sorted_first, sorted_second
    return first, second


def _with_sorted_lists(value: Any) -> Any:
    """Return parsed JSON with each of its lists, at any depth, in the order of its members' text."""
    if isinstance(value, dict):
        return {key: _with_sorted_lists(member) for key, member in value.items()}
    if isinstance(value, list):
        return sorted(map(_with_sorted_lists, value), key=json.dumps)
    return value


def changed_fields(first: Json, second: Json) -> set[str]:
    """Return the paths, such as "meta.request_id", at which two readings of a record differ."""
    first_values = dict(_values_by_path(first))
    second_values = dict(_values_by_path(second))
    places = first_values.keys() | second_values.keys()
    return {_path(place) for place in places if first_values.get(place) != second_values.get(place)}


def version_without(record: Json, paths: Collection[str], now: datetime | None = None) -> str:
    """Return a digest of the record, less the values at and under these paths.

    Args:
        now: If it is given, all times up to it count as equal. One of them may be the time of the
            read, which two reads in one second do not show. That goes for old ones too, so that a
            field does not start to matter as it ages. A time to come, such as a departure, always
            matters. So does a field that comes or goes, such as a new `shipped_at`.
    """
    kept = {}
    for place, value in _values_by_path(record):
        is_listed = any(f"{_path(place)}.".startswith(f"{path}.") for path in paths)
        if not is_listed:
            is_past_time = now is not None and _is_past_time(value, now)
            kept[repr(place)] = _ANY_PAST_TIME if is_past_time else value
    return digest(kept)[:32]


def _values_by_path(value: Any, place: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Yield each innermost value of parsed JSON, after the keys and list positions that lead to it."""
    if value and isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        for key, member in members:
            yield from _values_by_path(member, (*place, key))
    else:
        yield place, value


def _path(place: tuple[str | int, ...]) -> str:
    """Return a value's keys as a policy writes them: "items.url" for ("items", 0, "url")."""
    return ".".join(key for key in place if isinstance(key, str))


def _is_past_time(value: object, now: datetime) -> bool:
    """Return whether a value is an ISO 8601 time that has come, or the present as a Unix time.

    A time with no zone is taken to be in UTC. A date alone, or its midnight, is no time.
    """
    if isinstance(value, int | float):
        present = now.timestamp()
        margin = _CLOCK_SKEW.total_seconds()
        return any((present - margin) * unit < value < (present + margin) * unit for unit in (1, 1000))
    if not isinstance(value, str) or len(value) <= _DATE_CHARS or value.isdigit():
        return False
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return False
    if moment.time() == datetime.min.time():
        return False
    return moment.replace(tzinfo=moment.tzinfo or UTC) <= now + _CLOCK_SKEW
