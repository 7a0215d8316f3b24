"""What a rule's operators and functions do. Numbers are reckoned here, in decimal; the CEL library does the rest."""

import decimal
import functools
import math
import operator
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import cel

from hindgate.policies.rules.readable import WHOLE

FUNCTIONS = frozenset(
    {"size", "string", "int", "uint", "double", "bytes", "timestamp", "duration", "dyn", "type", "sum", "min", "max"}
    | {"optional.of", "optional.none", "optional.ofNonZeroValue"}
)
METHODS = frozenset(
    {"size", "contains", "startsWith", "endsWith", "matches", "hasValue", "value", "or", "orValue"}
    | {"getFullYear", "getMonth", "getDate", "getDayOfYear", "getDayOfMonth", "getDayOfWeek"}
    | {"getHours", "getMinutes", "getSeconds", "getMilliseconds"}
)
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EXACT = decimal.Context(prec=60, traps=[])
_DECIMAL = {"+": _EXACT.add, "-": _EXACT.subtract, "*": _EXACT.multiply, "/": _EXACT.divide, "%": _EXACT.remainder}
_NUMERIC = re.compile(r"\s*[+-]?(\d[\d,]*(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*")
_KINDS: dict[Any, str] = {
    bool: "true or false",
    int | float: "a number",
    str: "text",
    list: "a list",
    dict: "a map",
    datetime: "a timestamp",
    timedelta: "a duration",
    bytes: "bytes",
    type(None): "null",
}
_TIMES = {"a timestamp", "a duration"}
_NEEDS = {
    "timestamp": 'text such as "2030-01-31T09:00:00Z", with its offset, or a date or datetime from the loader',
    "duration": 'text such as "24h" or "90m"; it has no days',
    "int": "a number, or text that is a whole number",
    "double": "a number, or text that is one",
    "contains": "text; for a list, write `x in list`",
    "matches": "text and a valid regular expression",
}
_compiled = functools.cache(cel.compile)


class Unsigned(int):
    """CEL's `uint`."""


@dataclass(frozen=True)
class Type:
    """What `type(x)` gives."""

    name: str


class Misuse(Exception):
    """What an operation cannot do, in words that follow its source text and hold no values."""


def kind(value: object) -> str:
    other = "a type" if isinstance(value, Type) else "an optional"
    return next((name for each, name in _KINDS.items() if isinstance(value, each)), other)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def identity(value: Any) -> Hashable:
    """Equal when CEL holds the values equal: 50 is 50.0, and true is not 1."""
    if isinstance(value, list):
        return ("list", *map(identity, value))
    if isinstance(value, dict):
        return frozenset((identity(key), identity(each)) for key, each in value.items())
    if isinstance(value, cel.OptionalValue):
        return ("optional", identity(value.value())) if value.has_value() else ("optional",)
    return ("bool", value) if isinstance(value, bool) else value


def library(form: str, values: Sequence[Any], problem: str) -> Any:
    """Evaluate `form` with a value in each `{}`. The library's own errors quote values, so they are dropped."""
    names = [f"uint(v{n})" if isinstance(value, Unsigned) else f"v{n}" for n, value in enumerate(values)]
    try:
        result = _compiled(form.format(*names)).execute({f"v{n}": value for n, value in enumerate(values)})
    except Exception:
        raise Misuse(problem.format(" and ".join(map(kind, values)) or "nothing")) from None
    if isinstance(result, float) and math.isnan(result):
        raise Misuse("is not a number")
    return result


def _exact(number: float) -> decimal.Decimal:
    return decimal.Decimal(repr(number))


def _result(exact: decimal.Decimal, operands: Sequence[float]) -> float:
    if not math.isfinite(exact):
        raise Misuse("is too large")
    if not all(isinstance(each, int) for each in operands):
        return float(exact)
    if int(exact) not in WHOLE:
        raise Misuse("is too large")
    return int(exact)


def _advice(*values: object) -> str:
    kinds = set(map(kind, values))
    if kinds == {"text", "a number"}:
        return "; convert with double() or string()"
    return "; read the text with timestamp() or duration()" * ("text" in kinds and bool(kinds & _TIMES))


def arithmetic(sign: str, left: Any, right: Any) -> Any:
    if is_number(left) and is_number(right):
        if sign in "/%" and right == 0:
            raise Misuse("divides by zero")
        return _result(_DECIMAL[sign](_exact(left), _exact(right)), (left, right))
    if sign == "+" and isinstance(left, list) and isinstance(right, list):
        return left + right
    return library(f"{{}} {sign} {{}}", (left, right), f"cannot apply {sign} to {{}}{_advice(left, right)}")


def comparable(left: Any, right: Any) -> None:
    """9.5 is never "9.50", so a rule that tests for it would pass or fail whatever the amount."""
    for one, other in ((left, right), (right, left)):
        if is_number(one) and isinstance(other, str) and _NUMERIC.fullmatch(other):
            raise Misuse(f"compares a number with text{_advice(left, right)}")


def ordered(sign: str, left: Any, right: Any) -> bool:
    if is_number(left) and is_number(right):
        return bool(ORDERINGS[sign](left, right))
    numeric = all(isinstance(each, str) and _NUMERIC.fullmatch(each) for each in (left, right))
    if numeric and not (left.isdigit() and right.isdigit() and len(left) == len(right)):  # postcodes sort as text
        raise Misuse("compares two numbers that are written as text; use double() on each")
    problem = f"compares {kind(left)} with {kind(right)}{_advice(left, right)}"
    return bool(library(f"{{}} {sign} {{}}", (left, right), problem))


def _aggregate(name: str, values: Sequence[Any]) -> Any:
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif name == "sum" or len(values) < 2:
        raise Misuse("needs one list" if name == "sum" else "needs one list, or several values")
    if name == "sum":
        for each in values:
            if not is_number(each):
                raise Misuse(f"adds numbers, and was given {kind(each)}")
        return _result(functools.reduce(_EXACT.add, map(_exact, values), decimal.Decimal(0)), values)
    if not values:
        raise Misuse("was given an empty list")
    return functools.reduce(lambda best, each: each if ordered("<>"[name == "max"], each, best) else best, values)


def apply(name: str, values: Sequence[Any], *, method: bool) -> Any:
    """Call a function, or a method of the first value."""
    if name in ("sum", "min", "max"):
        return _aggregate(name, values)
    if name == "size" and len(values) == 1 and isinstance(values[0], list | dict):
        return len(values[0])
    if name == "type" and len(values) == 1:
        own = {list: "list", dict: "map", Type: "type"}.get(type(values[0]))
        return Type(own or library("type({})", values, "cannot use {}"))
    form = f"{'{}.' * method}{name}({', '.join(['{}'] * (len(values) - method))})"
    needs = f"; it needs {_NEEDS[name]}" if name in _NEEDS else _advice(*values, timedelta()) * name.startswith("get")
    result = library(form, values, f"cannot use what it was given ({{}}){needs}")
    return Unsigned(result) if name == "uint" else result
