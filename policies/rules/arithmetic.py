"""Arithmetic in rules. Numbers are reckoned in decimal, so that 0.1 + 0.2 is 0.3."""

import decimal
import functools
import math
from collections.abc import Sequence
from typing import Any

from hindgate.policies.rules import times
from hindgate.policies.rules.kinds import Misuse, OutOfRange, Unsigned, advice, is_number, kind
from hindgate.policies.rules.readable import WHOLE_NUMBERS

_EXACT = decimal.Context(prec=60, traps=[])
_OPERATIONS = {"+": _EXACT.add, "-": _EXACT.subtract, "*": _EXACT.multiply, "/": _EXACT.divide, "%": _EXACT.remainder}
_SIGNED = range(-(2**63), 2**63)
_UNSIGNED = range(2**64)


def _to_decimal(number: float) -> decimal.Decimal:
    """Return a number as it is written, so that 0.1 is exactly one tenth."""
    return decimal.Decimal(repr(number))


def _check_range(whole: int, bounds: range) -> int:
    """Return a whole number if it is within the bounds, or else raise `OutOfRange`."""
    if whole not in bounds:
        raise OutOfRange("is too large" if whole > 0 else "is too small")
    return whole


def _as_operands_kind(exact: decimal.Decimal, operands: Sequence[float]) -> float:
    """Return an exact result as the kind of number that its operands call for.

    It is a whole number, without any fraction, if they all are, and unsigned if they all are.
    Raises `OutOfRange` if it does not fit.
    """
    if not math.isfinite(exact):
        raise OutOfRange("is too large")
    if not all(isinstance(operand, int) for operand in operands):
        return float(exact)
    if operands and all(isinstance(operand, Unsigned) for operand in operands):
        return Unsigned(_check_range(int(exact), _UNSIGNED))
    if any(operand >= _SIGNED.stop for operand in operands):  # a record's unsigned numbers come as plain ones
        return _check_range(int(exact), WHOLE_NUMBERS)
    return _check_range(int(exact), _SIGNED)


def calculate(operator: str, left: Any, right: Any) -> Any:
    """Return the result of `+`, `-`, `*`, `/` or `%`.

    Raises `Misuse` if the values do not allow it.
    """
    if is_number(left) and is_number(right):
        if operator in "/%" and right == 0:
            raise Misuse("divides by zero")
        exact = _OPERATIONS[operator](_to_decimal(left), _to_decimal(right))
        return _as_operands_kind(exact, (left, right))
    if operator == "+" and isinstance(left, list | str | bytes) and kind(left) == kind(right):
        return left + right
    if time := times.arithmetic(operator, left, right):
        return time
    raise Misuse(f"cannot apply {operator} to {kind(left)} and {kind(right)}{advice(left, right)}")


def negate(value: Any) -> float:
    """Return the result of a leading `-`."""
    if not is_number(value):
        raise Misuse(f"needs a number, not {kind(value)}")
    if isinstance(value, Unsigned):
        raise Misuse("needs a signed number; convert with int()")
    if isinstance(value, float):
        return -value
    return _check_range(-value, _SIGNED)


def total(values: Sequence[Any]) -> float:
    """Return the sum of some numbers, which is 0 if there are none."""
    for value in values:
        if not is_number(value):
            raise Misuse(f"adds numbers, and was given {kind(value)}")
    exact = functools.reduce(_EXACT.add, map(_to_decimal, values), decimal.Decimal(0))
    return _as_operands_kind(exact, values)
