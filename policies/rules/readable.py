"""A loader's values as rules read them. One with no faithful reading is marked, and fails only what reads it."""

import dataclasses
import json
import math
import numbers
from collections import UserString
from collections.abc import Iterable, Mapping, Sequence, Set, ValuesView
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

WHOLE = range(-(2**63), 2**64)
_MARK = "$unreadable"
_DEEPEST = 64
_TEXT = (UUID, PurePath, AnyUrl, UserString, time, ZoneInfo, IPv4Address, IPv4Network, IPv6Address, IPv6Network)


class Unevaluable(Exception):
    """Why a rule or template has no value. Its text is fit for a customer; `hint` adds what only a developer needs."""

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(cause)
        self.in_full = f"{cause}; {hint}" if hint else cause


class Unreadable(Unevaluable):
    """A marked value was read. Nothing else in the rule can make up for it."""


def _mark(what: str, value: object = "") -> dict[str, str]:
    """The text is kept so that the record's version changes with it."""
    try:
        text = str(value).encode(errors="backslashreplace").decode().replace("\0", "\\0")
    except Exception:
        text = ""
    return {_MARK: what, "text": text}


def is_marked(value: object) -> bool:
    return isinstance(value, dict) and _MARK in value


def read(value: Any, path: str) -> Any:
    """The value, unless it is marked."""
    if is_marked(value):
        raise Unreadable(f"{path} is {value[_MARK]}, which rules cannot read")
    return value


def read_whole(value: Any, path: str) -> Any:
    """The value, unless it or anything in it is marked."""
    if isinstance(read(value, path), dict):
        for key, each in value.items():
            read_whole(each, f"{path}.{key}" if _is_field(key) else f"{path}[...]")
    elif isinstance(value, list):
        for each in value:
            read_whole(each, f"{path}[...]")
    return value


def _is_field(key: object) -> bool:
    """Whether a key looks like a field's name, and not like an id or an address, which are data."""
    return isinstance(key, str) and key.isidentifier() and sum(map(str.isdigit, key)) < 2


def missing(path: str, owner: str, held: Iterable[object]) -> Unevaluable:
    keys = list(held)
    names = sorted(str(key) for key in keys if _is_field(key))[:40]
    names += [f"{len(keys) - len(names)} unlisted"] * (len(keys) > len(names))
    return Unevaluable(f"{path} is missing", f"{owner} has: {', '.join(names)}" if keys else f"{owner} is empty")


def _number(value: Any) -> Any:
    if isinstance(value, numbers.Integral):
        return int(value) if int(value) in WHOLE else _mark("a whole number past 64 bits", value)
    try:
        double = float(value)
    except (ValueError, OverflowError):
        double = math.nan
    if not math.isfinite(double):
        return _mark("not a finite number", value)
    if isinstance(value, Decimal):
        return value if Decimal(repr(double)) == value else _mark("a Decimal of more than 15 digits", value)
    return double if double == value else _mark("a number with no exact decimal form", value)


def fields(value: Any) -> Mapping[Any, Any] | None:
    """What a map or a model holds. A field that its class keeps out of sight stays out of the audit log."""
    if isinstance(value, BaseModel):
        shown = dict.fromkeys(value.model_extra or (), True)
        shown |= {name: field.repr and not field.exclude for name, field in type(value).model_fields.items()}
        shown |= {name: field.repr for name, field in type(value).model_computed_fields.items()}
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        shown = {field.name: field.repr for field in dataclasses.fields(value)}
    else:
        return value if isinstance(value, Mapping) else None
    return {name: _attribute(value, name) if shown[name] else _mark("hidden by its class") for name in shown}


def _attribute(value: object, name: str) -> Any:
    try:
        return getattr(value, name)
    except Exception as error:
        return _mark(f"a field that raises {type(error).__name__}")


def _map(held: Mapping[Any, Any], within: tuple[int, ...]) -> Any:
    found: dict[str, Any] = {}
    for key, value in held.items():
        name = faithful(key, within)
        if isinstance(name, dict | list):
            return _mark("a map with a key that is not text or a number")
        name = str(name) if isinstance(name, str | Decimal) else json.dumps(name)
        found[name] = _mark("given twice") if name in found else faithful(value, within)
    return found


def faithful(value: Any, within: tuple[int, ...] = ()) -> Any:
    """JSON values and marks, but for a Decimal, which is kept so that it prints as it was written."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Enum):
        return faithful(value.value, within)
    if isinstance(value, (str, *_TEXT)):
        try:
            return storable(str.__str__(value) if isinstance(value, str) else str(value))
        except ValueError:
            return _mark("text with a NUL or a broken character", value)
    if isinstance(value, numbers.Real | Decimal):
        return _number(value)
    if isinstance(value, datetime):  # `timestamp(record.at)` needs an offset
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()
    if isinstance(value, date):
        return f"{value.isoformat()}T00:00:00+00:00"
    if isinstance(value, timedelta):
        return f"{Decimal(value // timedelta(microseconds=1)) / 1_000_000:f}s"
    if id(value) in within or len(within) > _DEEPEST:
        return _mark("inside itself or nested too deep")
    within = (*within, id(value))
    if isinstance(value, RootModel):
        return faithful(value.root, within)
    if (held := fields(value)) is not None:
        return _map(held, within)
    if isinstance(value, Sequence | Set | ValuesView) and not isinstance(value, bytes | bytearray | memoryview):
        items = [faithful(each, within) for each in value]
        return sorted(items, key=repr) if isinstance(value, Set) else items
    return _mark(f"of type {type(value).__name__}", value)


def as_json(value: Any) -> Any:
    """A faithful value as it is stored, and as rules read it."""
    return json.loads(json.dumps(value, default=float))
