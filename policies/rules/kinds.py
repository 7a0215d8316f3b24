"""The kinds of value that a rule works with, beyond JSON's own, and their names in errors."""

from dataclasses import dataclass
from typing import Any


class Misuse(Exception):
    """An operation in a rule was given values that it cannot use.

    Its message, such as "divides by zero", follows the operation's source text and quotes no value.
    """


class OutOfRange(Misuse):
    """A result is too large or too small for its kind. Other values of the same kinds might do."""


class Unsigned(int):
    """CEL's `uint`."""


@dataclass(frozen=True)
class Type:
    """What `type(x)` gives."""

    name: str


@dataclass(frozen=True)
class Maybe:
    """CEL's optional value."""

    present: bool = False
    value: Any = None


@dataclass(frozen=True, order=True)
class Timestamp:
    """An instant, counted from the start of 1970 in UTC.

    A `datetime` would drop the nanoseconds that APIs give.
    """

    nanoseconds: int


@dataclass(frozen=True, order=True)
class Duration:
    """A length of time, which may be negative."""

    nanoseconds: int


# Each class, with its name in CEL and in an error. A subclass comes before its base.
_NAMES: dict[type, tuple[str, str]] = {
    bool: ("bool", "true or false"),
    Unsigned: ("uint", "a number"),
    int: ("int", "a number"),
    float: ("double", "a number"),
    str: ("string", "text"),
    bytes: ("bytes", "bytes"),
    list: ("list", "a list"),
    dict: ("map", "a map"),
    type(None): ("null_type", "null"),
    Type: ("type", "a type"),
    Maybe: ("optional_type", "an optional"),
    Timestamp: ("google.protobuf.Timestamp", "a timestamp"),
    Duration: ("google.protobuf.Duration", "a duration"),
}


def _names(value: object) -> tuple[str, str]:
    """Return the two names of a value's kind, in CEL and in an error: ("string", "text")."""
    for python_class, names in _NAMES.items():
        if isinstance(value, python_class):
            return names
    return type(value).__name__, f"of type {type(value).__name__}"


def type_of(value: object) -> Type:
    """Return a value's CEL type."""
    cel_name, _ = _names(value)
    return Type(cel_name)


def kind(value: object) -> str:
    """Return what an error calls a value, such as "a number"."""
    _, plain_name = _names(value)
    return plain_name


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def advice(*values: object) -> str:
    """Return the end of an error that says how to convert these values to one kind, or "".

    For text and a number it is "; convert with double() or string()".
    """
    kinds = set(map(kind, values))
    if kinds == {"text", "a number"}:
        return "; convert with double() or string()"
    if kinds == {"text", "true or false"}:
        return "; convert with bool() or string()"
    if "text" in kinds and kinds & {"a timestamp", "a duration"}:
        return "; read the text with timestamp() or duration()"
    return ""
