"""Equality, membership and order in rules.

A record often holds a number or a time as text. CEL says that 40 is not "40", which would let 40
past a list of blocked amounts. So where the answer turns on whether text is read as the value that
it spells, the comparison is an error.
"""

import operator
import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from hindgate.policies.rules import times
from hindgate.policies.rules.kinds import Duration, Maybe, Misuse, Timestamp, advice, is_number, kind

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMERIC = re.compile(r"\s*[+-]?(\d[\d,]*(\.\d*)?|\.\d+)([eE][+-]?\d+)?\s*")  # -1,250.50
_DECIMAL_COMMA = re.compile(r",(?=\d{1,2}\s*$)")  # the comma of 9,50
_TRUTHS = {"true": True, "false": False}


def _read_text(text: str) -> object:
    """Return the number, truth value or time that text spells, or else the text."""
    if _NUMERIC.fullmatch(text):
        digits = _DECIMAL_COMMA.sub(".", text).replace(",", "").strip()
        try:
            return int(digits)
        except ValueError:
            return float(digits)
    if text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    return times.parse(text) or text


def _equality_key(value: Any, key_of_text: Callable[[str], object] = str) -> Hashable:
    """Return a key that is equal when CEL holds two values equal: 50 is 50.0, and true is not 1.

    `key_of_text` is applied to every text in the value, so that "7" can be made to match 7.
    """
    if isinstance(value, list):
        return ("list", *(_equality_key(item, key_of_text) for item in value))
    if isinstance(value, dict):
        return frozenset(
            (_equality_key(key, key_of_text), _equality_key(item, key_of_text)) for key, item in value.items()
        )
    if isinstance(value, Maybe):
        return ("optional", value.present, _equality_key(value.value, key_of_text))
    if isinstance(value, str):
        value = key_of_text(value)
    return ("bool", value) if isinstance(value, bool) else value


def _text_key(text: str) -> object:
    """Return a key that tells whether two texts for one value may safely count as different.

    They may if their keys are equal, as those of the ids "007" and "7" are. The keys of a number
    and its text differ, as do those of two spellings of one time, and comparing those is an error.
    """
    value = _read_text(text)
    if isinstance(value, Timestamp | Duration):
        return text
    return ("text", _equality_key(value))


class Members:
    """The items of a list or the keys of a map, indexed so that each search takes constant time."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._exact = {_equality_key(value): value for value in values}
        self._lookalikes: dict[Hashable, list[Any]] = {}
        for value in self._exact.values():
            self._lookalikes.setdefault(_equality_key(value, _read_text), []).append(value)

    def __contains__(self, item: Any) -> bool:
        """Return whether the item is a member.

        Raises `Misuse` if it is absent only because it, or a member, is written as text.
        """
        if _equality_key(item) in self._exact:
            return True
        for member in self._lookalikes.get(_equality_key(item, _read_text), ()):
            if _equality_key(item, _text_key) != _equality_key(member, _text_key):
                raise _text_comparison_error(item, member)
        return False


def _text_comparison_error(left: object, right: object) -> Misuse:
    """Return the error for a comparison that turns on a value being written as text."""
    if isinstance(left, str) and isinstance(right, str):
        return Misuse("compares two times that are written as text; use timestamp() or duration() on each")
    if isinstance(left, list | dict | Maybe):
        return Misuse("compares a value with the same value written as text; convert one of them")
    return _mismatch_error(left, right)


def _mismatch_error(left: object, right: object) -> Misuse:
    """Return the error for comparing two kinds of value, with how to convert one of them."""
    return Misuse(f"compares {kind(left)} with {kind(right)}{advice(left, right)}")


def equal(left: Any, right: Any) -> bool:
    """Return whether two values are equal.

    Raises `Misuse` if they differ only by being written as text, and for any number beside numeric
    text, since 9.5 would never equal "9.50".
    """
    for one, other in ((left, right), (right, left)):
        if is_number(one) and isinstance(other, str) and _NUMERIC.fullmatch(other):
            raise _mismatch_error(one, other)
    return left in Members([right])


def ordered(sign: str, left: Any, right: Any) -> bool:
    """Return the result of `<`, `<=`, `>` or `>=`.

    Raises `Misuse` for values that have no sure order.
    """
    compare = ORDERINGS[sign]
    if is_number(left) and is_number(right):
        has_double = isinstance(left, float) or isinstance(right, float)
        if has_double and compare(left, right) != compare(float(left), float(right)):
            raise Misuse("compares a whole number with a decimal that has too few digits to tell them apart")
    elif isinstance(left, str) and isinstance(right, str):
        _check_text_order(sign, left, right)
    elif type(left) is not type(right) or not isinstance(left, bool | bytes | Timestamp | Duration):
        raise _mismatch_error(left, right)
    return bool(compare(left, right))


def _check_text_order(sign: str, left: str, right: str) -> None:
    """Raise `Misuse` if two texts spell numbers or times that may not sort as the texts do.

    "9" and "10" raise. Digits of equal length, such as postcodes, do not.
    """
    if _NUMERIC.fullmatch(left) and _NUMERIC.fullmatch(right):
        sorts_like_postcodes = left.isdigit() and right.isdigit() and len(left) == len(right)
        if not sorts_like_postcodes:
            raise Misuse("compares two numbers that are written as text; use double() on each")
        return
    left_time = times.parse(left)
    right_time = times.parse(right)
    if left_time is None or right_time is None or type(left_time) is not type(right_time):
        return
    compare = ORDERINGS[sign]
    if compare(left_time.nanoseconds, right_time.nanoseconds) != compare(left, right):
        raise _text_comparison_error(left, right)
