"""The functions and methods that a rule can call."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from hindgate.policies.rules import arithmetic, comparisons, times
from hindgate.policies.rules.kinds import Duration, Maybe, Misuse, Timestamp, Unsigned, advice, is_number, kind, type_of

FUNCTIONS = frozenset(
    {"size", "sum", "min", "max", "dyn", "type"}
    | {"string", "int", "uint", "double", "bool", "bytes", "timestamp", "duration"}
    | {"optional.of", "optional.none", "optional.ofNonZeroValue"}
)
METHODS = frozenset(
    {"size", "contains", "startsWith", "endsWith", "matches", "hasValue", "value", "or", "orValue"}
    | times.TIMESTAMP_PARTS.keys()
)
# What each function takes, for its error message
_NEEDS = {
    "timestamp": (
        'text such as "2030-01-31T09:00:00Z", with its offset, whole seconds since 1970, '
        "or a date or datetime from the loader"
    ),
    "duration": (
        'text such as "24h" or "1h30m", with no spaces, of at most 292 years; '
        "the units are h, m, s, ms, us and ns, so write 30 days as 720h"
    ),
    "int": "a number, a timestamp, or text that is a whole number",
    "double": "a number, or text that is one",
    "bool": 'text such as "true" or "false"',
    "contains": "text; for a list, write `x in list`",
    "matches": "text and a valid regular expression",
}
_TRUTHS = {
    **dict.fromkeys(("true", "True", "TRUE", "t", "T", "1"), True),
    **dict.fromkeys(("false", "False", "FALSE", "f", "F", "0"), False),
}


def call(name: str, values: Sequence[Any]) -> Any:
    """Return the result of a function. Raises `Misuse` if it cannot take these values."""
    match name, *values:
        case "size", str() | bytes() | list() | dict() as value:
            return len(value)
        case "sum", list(items):
            return arithmetic.total(items)
        case "sum", *_:
            raise Misuse("needs one list")
        case "min" | "max", *_:
            return _extreme(name, values)
        case "dyn", value:
            return value
        case "type", value:
            return type_of(value)
        case ("optional.none",):
            return Maybe()
        case "optional.of", value:
            return Maybe(True, value)
        case "optional.ofNonZeroValue", value:
            is_zero = not value or value in (Duration(0), Timestamp(0))
            return Maybe() if is_zero else Maybe(True, value)
        case _, value:
            return _convert(name, value)
    raise _arguments_error(name, values)


def call_method(name: str, values: Sequence[Any]) -> Any:
    """Return the result of a method of the first value, with the other values as its arguments.

    Raises `Misuse` if it cannot take these values.
    """
    match name, *values:
        case "size", _:
            return call(name, values)
        case "contains" | "startsWith" | "endsWith" | "matches", str(), str():
            return _from_library(name, f"a.{name}(b)", values)
        case _, Timestamp() as value if name in times.TIMESTAMP_PARTS:
            return times.timestamp_part(name, value)
        case _, Timestamp() as value, str(zone) if name in times.TIMESTAMP_PARTS:
            return times.timestamp_part(name, value, zone)
        case _, Duration() as value if name in times.DURATION_PARTS:
            return times.duration_part(name, value)
        case "hasValue", Maybe(present):
            return present
        case "value", Maybe(True, content):
            return content
        case "or", Maybe() as first, Maybe() as second:
            return first if first.present else second
        case "orValue", Maybe(present, content), default:
            return content if present else default
    raise _arguments_error(name, values)


def _convert(name: str, value: Any) -> Any:
    """Return the result of a conversion such as `int(x)` or `timestamp(x)`, or raise `Misuse`."""
    match name, value:
        case ("timestamp", Timestamp()) | ("duration", Duration()) | ("bool", bool()):
            return value
        case "timestamp", str() if instant := times.parse_timestamp(value):
            return instant
        case "timestamp", int() if is_number(value):
            return times.timestamp(value * times.SECOND)
        case "duration", str() if length := times.parse_duration(value):
            return length
        case "bool", str() if value in _TRUTHS:
            return _TRUTHS[value]
        case "int", Timestamp(nanoseconds):
            return nanoseconds // times.SECOND
        case "string", Timestamp() | Duration():
            return times.as_text(value)
        case "string", bool():
            return "true" if value else "false"
        case "string", bytes():
            try:
                return value.decode()
            except UnicodeDecodeError:
                raise Misuse("was given bytes that are not UTF-8") from None
        case "uint", str() | int() | float():
            return Unsigned(_from_library(name, "uint(a)", [value]))
        case "string" | "int" | "double" | "bytes", str() | bytes() | int() | float():
            return _from_library(name, f"{name}(a)", [value])
    raise _arguments_error(name, [value])


def _extreme(name: str, values: Sequence[Any]) -> Any:
    """Return the `min` or `max`, as `name` says, of one list or of several values."""
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) < 2:
        raise Misuse("needs one list, or several values")
    if not values:
        raise Misuse("was given an empty list")
    sign = ">" if name == "max" else "<"
    best = values[0]
    for value in values[1:]:
        if comparisons.ordered(sign, value, best):
            best = value
    return best


@functools.cache
def _compiled(expression: str) -> Any:
    """Return the CEL library's program for an expression."""
    import cel  # slow to import, and a policy with no rules does not need it

    return cel.compile(expression)


def _from_library(name: str, expression: str, values: Sequence[Any]) -> Any:
    """Return what the CEL library makes of an expression whose `a` and `b` are the `values`.

    It searches text and converts numbers. Its errors quote values, so a `Misuse` about the function
    `name` is raised in their place.
    """
    try:
        result = _compiled(expression).execute(dict(zip("ab", values, strict=False)))
    except Exception:
        raise _arguments_error(name, values) from None
    if isinstance(result, float) and math.isnan(result):
        raise Misuse("is not a number")
    return result


def _arguments_error(name: str, values: Sequence[Any]) -> Misuse:
    """Return the error for a function that cannot take these values. It names only their kinds."""
    kinds = " and ".join(map(kind, values)) or "nothing"
    problem = f"cannot use what it was given ({kinds})"
    if name in _NEEDS:
        return Misuse(f"{problem}; it needs {_NEEDS[name]}")
    if name in times.TIMESTAMP_PARTS:
        return Misuse(problem + advice(values[0], Timestamp(0)))
    return Misuse(problem)
