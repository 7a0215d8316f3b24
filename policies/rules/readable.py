"""Converts what a record loader returns into JSON values that rules can read.

A value that cannot be converted without loss becomes a mark, which fails only a rule that reads it.
"""

import dataclasses
import json
import math
import numbers
from collections import UserString
from collections.abc import Collection, Mapping, Sequence, Set, ValuesView
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import AnyUrl, BaseModel, RootModel

from hindgate.core.values import storable

WHOLE_NUMBERS = range(-(2**63), 2**64)
_MARK = "$unreadable"
_DEEPEST = 64
_MOST_LISTED_KEYS = 40
_TEXT_TYPES = (UUID, PurePath, AnyUrl, UserString, time, ZoneInfo, IPv4Address, IPv4Network, IPv6Address, IPv6Network)


class Unevaluable(Exception):
    """A rule or a template has no value. The message says why, and is fit for a customer.

    Attributes:
        in_full: The message with the `hint`, which only a developer should see.
    """

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(cause)
        self.in_full = f"{cause}; {hint}" if hint else cause


class Unreadable(Unevaluable):
    """A rule read a value that is marked as unreadable. No `||` or `&&` can make up for it."""


def _mark(what: str, value: object = "") -> dict[str, str]:
    """Return the mark that stands in for a value which rules cannot read. `what` says why.

    The value's text is kept in it, so that the record's version changes when the value does.
    """
    try:
        text = str(value).encode(errors="backslashreplace").decode().replace("\0", "\\0")
    except Exception:
        text = ""
    return {_MARK: what, "text": text}


def is_marked(value: object) -> bool:
    """Return whether this is the mark that stands in for a value which rules cannot read."""
    return isinstance(value, dict) and _MARK in value


def read(value: Any, path: str) -> Any:
    """Return the value. Raises `Unreadable`, naming its `path`, if it is marked as unreadable."""
    if is_marked(value):
        raise Unreadable(f"{path} is {value[_MARK]}, which rules cannot read")
    return value


def read_whole(value: Any, path: str) -> Any:
    """Return the value.

    Raises `Unreadable` if it, or anything inside it, is marked as unreadable.
    """
    read(value, path)
    if isinstance(value, dict):
        for key, item in value.items():
            item_path = f"{path}.{key}" if _is_field(key) else f"{path}[...]"
            read_whole(item, item_path)
    elif isinstance(value, list):
        for item in value:
            read_whole(item, f"{path}[...]")
    return value


def _is_field(key: object) -> bool:
    """Return whether a key is a field's name, which an error may show, and no id or address."""
    return isinstance(key, str) and key.isidentifier() and sum(map(str.isdigit, key)) < 2


def missing(path: str, owner: str, keys: Collection[object]) -> Unevaluable:
    """Return the error for a missing field, with a hint that lists the fields of its map.

    Args:
        path: The field, such as "record.total".
        owner: The map's path, such as "record".
        keys: The map's keys. Those that may be data, such as ids, are only counted.
    """
    if not keys:
        return Unevaluable(f"{path} is missing", f"{owner} is empty")
    names = sorted(str(key) for key in keys if _is_field(key))[:_MOST_LISTED_KEYS]
    if unlisted := len(keys) - len(names):
        names.append(f"{unlisted} unlisted")
    return Unevaluable(f"{path} is missing", f"{owner} has: {', '.join(names)}")


def _convert_number(value: Any) -> Any:
    """Return a record's number as an int, a float or a Decimal, for rules to read.

    One that none of those holds exactly, or that is not finite, becomes a mark of an unreadable
    value.
    """
    if isinstance(value, numbers.Integral):
        if int(value) not in WHOLE_NUMBERS:
            return _mark("a whole number past 64 bits", value)
        return int(value)
    try:
        double = float(value)
    except (ValueError, OverflowError):
        double = math.nan
    if not math.isfinite(double):
        return _mark("not a finite number", value)
    if isinstance(value, Decimal):
        if Decimal(repr(double)) != value:
            return _mark("a Decimal of more than 15 digits", value)
        return value
    return double if double == value else _mark("a number with no exact decimal form", value)


def fields(value: Any) -> Mapping[Any, Any] | None:
    """Return the fields of a map, a pydantic model or a dataclass, or None for any other value.

    A field that its class hides, as with `repr=False`, becomes a mark and stays out of the audit
    log.
    """
    if isinstance(value, BaseModel):
        is_visible = dict.fromkeys(value.model_extra or (), True)
        is_visible |= {name: field.repr and not field.exclude for name, field in type(value).model_fields.items()}
        is_visible |= {name: field.repr for name, field in type(value).model_computed_fields.items()}
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        is_visible = {field.name: field.repr for field in dataclasses.fields(value)}
    else:
        return value if isinstance(value, Mapping) else None
    return {name: _attribute(value, name) if is_visible[name] else _mark("hidden by its class") for name in is_visible}


def _attribute(value: object, name: str) -> Any:
    """Return an object's attribute, or the mark of an unreadable value if reading it raises."""
    try:
        return getattr(value, name)
    except Exception as error:
        return _mark(f"a field that raises {type(error).__name__}")


def _convert_map(mapping: Mapping[Any, Any], ancestors: tuple[int, ...]) -> Any:
    """Return a mapping as a JSON object with text keys, or a mark if a key cannot be text.

    `ancestors` has the `id()` of the mapping and of each value that it is inside.
    """
    converted: dict[str, Any] = {}
    for key, value in mapping.items():
        name = faithful(key, ancestors)
        if isinstance(name, dict | list):
            return _mark("a map with a key that is not text or a number")
        name = str(name) if isinstance(name, str | Decimal) else json.dumps(name)
        if name in converted:  # as the keys 1 and "1" are
            converted[name] = _mark("given twice")
        else:
            converted[name] = faithful(value, ancestors)
    return converted


def faithful(value: Any, ancestors: tuple[int, ...] = ()) -> Any:
    """Return any Python value as JSON values that rules can read.

    A part that would lose meaning becomes a mark, which fails only a rule that reads it. Dates and
    durations become text. A Decimal is kept, so that it prints as it was written.

    Args:
        ancestors: The `id()` of each value that this one is inside, by which a cycle is found.
    """
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Enum):
        return faithful(value.value, ancestors)
    if isinstance(value, (str, *_TEXT_TYPES)):
        try:
            return storable(str.__str__(value) if isinstance(value, str) else str(value))
        except ValueError:
            return _mark("text with a NUL or a broken character", value)
    if isinstance(value, numbers.Real | Decimal):
        return _convert_number(value)
    if isinstance(value, datetime):  # `timestamp(record.at)` needs an offset
        moment = value if value.tzinfo else value.replace(tzinfo=UTC)
        return moment.isoformat()
    if isinstance(value, date):
        return f"{value.isoformat()}T00:00:00+00:00"
    if isinstance(value, timedelta):
        seconds = Decimal(value // timedelta(microseconds=1)) / 1_000_000
        return f"{seconds:f}s"
    if id(value) in ancestors or len(ancestors) > _DEEPEST:
        return _mark("inside itself or nested too deep")
    ancestors = (*ancestors, id(value))
    if isinstance(value, RootModel):
        return faithful(value.root, ancestors)
    mapping = fields(value)
    if mapping is not None:
        return _convert_map(mapping, ancestors)
    if isinstance(value, Sequence | Set | ValuesView) and not isinstance(value, bytes | bytearray | memoryview):
        items = [faithful(item, ancestors) for item in value]
        return sorted(items, key=repr) if isinstance(value, Set) else items
    return _mark(f"of type {type(value).__name__}", value)


def as_json(value: Any) -> Any:
    """Return what `faithful` gave as pure JSON, with each Decimal as a float."""
    return json.loads(json.dumps(value, default=float))
