"""Redoes the working that a reviewer gives for a figure, such as `$57 = 45 + 12`.

Every number in a working must be in the evidence, or be a figure of the draft that has passed. A
factor may also be a small count (up to 12, or the evidence's `largest_count`) or the size of a
unit, such as 60 or 100. `_needs_no_source` has the other exceptions.

A working is parsed and walked. Nothing here runs its text.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from hindgate.policies.values.arithmetic import date_workings
from hindgate.policies.values.arithmetic.periods import in_minutes
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.measures import unit_seconds
from hindgate.policies.values.parsers.text_values import values
from hindgate.policies.values.rounding import rounds_to
from hindgate.policies.values.value import Value

_LONGEST_WORKING = 400
_WIDEST_ZONE_OFFSET_MINUTES = 14 * 60
# A working may multiply or divide by these without a source: small counts, and the sizes of units.
_FREE_FACTORS = frozenset(map(Decimal, [*range(1, 13), 24, 30, 52, 60, 100, 365, 1000, 1024, 3600, 86400, 1_000_000]))
_MINOR_UNIT_DIVISORS = (100, 1000, 1_000_000)
_OPERATIONS: dict[type[ast.operator], Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_ASCII_OPERATORS = str.maketrans({"\u00d7": "*", "\u00f7": "/", "\u2212": "-"})
# Thousands' commas, signs of currency, and every word but "abs(", "min(", "max(" and "x".
_DECORATION = re.compile(r"(?<=\d),(?=\d{3}\b)|[$\u00a3\u20ac]|\b(?!(?:abs|min|max)\(|x\b)[^\W\d]+")


class _Unfounded(Exception):
    """A working is unusable. The argument, if any, is a number that it takes from nowhere."""


@dataclass(frozen=True)
class _Term:
    """A number or an expression within a working.

    Attributes:
        is_founded: Whether it comes from the evidence, or from the draft's verified values.
        is_free_factor: Whether a working may multiply or divide by it without a source.
    """

    amount: Decimal
    is_founded: bool
    is_free_factor: bool = False


def _parse_arithmetic(working: str) -> ast.expr:
    """Return the syntax tree of a working such as "3 x $1,200 - 10%", or raise `_Unfounded`."""
    text = _DECORATION.sub("", working.translate(_ASCII_OPERATORS))
    text = text.replace("x", "*").replace("ma*(", "max(")
    text = re.sub(r"([\d.]+) ?%", r"(\1/100)", text)
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise _Unfounded from None


def _only_copies_a_number(tree: ast.expr, result: Decimal) -> bool:
    """Return whether a working merely repeats one number, as "45" and "45 * 1 + 0" do."""
    constants = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
    operands = [constant for constant in constants if constant not in (0, 1)]
    if not operands:
        return abs(result) in (0, 1)
    return len(operands) == 1 and abs(result) == Decimal(str(operands[0]))


def _needs_no_source(term: _Term, other_term: _Term, operation: ast.operator) -> bool:
    """Return whether one side of an operation may be a number that the evidence lacks.

    It may be a free factor, an added zero, or the whole in "1 - 0.2" or "100 + 15".
    """
    if isinstance(operation, ast.Mult | ast.Div):
        return term.is_free_factor
    is_the_whole = term.amount in (1, 100) and abs(other_term.amount) < 2 * term.amount
    return term.amount == 0 or is_the_whole


def _apply_operation(operation: ast.operator, left: _Term, right: _Term) -> _Term:
    """Return the result of +, -, * or / on two terms. Raise `_Unfounded` if one lacks a source."""
    for term, other_term in ((left, right), (right, left)):
        if not term.is_founded and not _needs_no_source(term, other_term, operation):
            raise _Unfounded(f"{term.amount:f}")
    return _Term(
        amount=_OPERATIONS[type(operation)](left.amount, right.amount),
        is_founded=left.is_founded or right.is_founded,
        is_free_factor=left.is_free_factor and right.is_free_factor,
    )


def _is_result(figure: Value, result: Decimal) -> bool:
    """Return whether a working's result rounds to a figure, signs aside. 0.25 also fits "25%"."""
    if rounds_to(abs(result), figure):
        return True
    return figure.is_percentage and rounds_to(abs(result) * 100, figure)


class Workings:
    """Checks a reviewer's workings, each `FIGURE = ARITHMETIC`, against a draft's evidence."""

    def __init__(self, workings: Sequence[str], index: EvidenceIndex) -> None:
        """Split each of a reviewer's workings, such as `$57 = 45 + 12`, into figure and arithmetic.

        One with no "=" is dropped.
        """
        self._index = index
        self._figures_and_workings: list[tuple[str, str]] = []
        for working in workings:
            figure, *right_sides = working[:_LONGEST_WORKING].split("=")
            if right_sides:
                self._figures_and_workings.append((figure.strip(), right_sides[0]))

    def _find_workings(self, value: Value) -> Iterator[str]:
        """Yield the arithmetic of each working whose figure is this value."""
        for figure, working in self._figures_and_workings:
            if figure == value.written or any(other.key == value.key for other in values(figure)):
                yield working

    def find_fault(self, value: Value, verified: Sequence[Value], *, may_copy: bool) -> str | None:
        """Return None if a working bears a value out, or else a message on what is wrong with it.

        The message is "" if the value has no usable working.

        Args:
            verified: The draft's values that are known to be right, which a working may use.
            may_copy: Whether a working may be just one number of the evidence.
        """
        fault = ""
        for working in self._find_workings(value):
            try:
                if any(operand.kind in ("date", "time") for operand in values(working)):
                    if self._follows_from_dates(value, working, verified):
                        return None
                elif value.kind == "number":
                    result = self._compute(working, verified, may_copy)
                    if _is_result(value, result):
                        return None
                    fault = f"{working.strip()} gives {abs(result):.2f}, not {value.written}"
            except _Unfounded as unfounded:
                fault = ""
                if unfounded.args:
                    fault = f"{value.written} is worked out from {unfounded}, which is not in the evidence"
            except (ArithmeticError, RecursionError):
                continue
        return fault

    def _compute(self, working: str, verified: Sequence[Value], may_copy: bool) -> Decimal:
        """Return the result of a working's arithmetic, which may use the draft's `verified` values.

        Raise `_Unfounded` if it cannot be read, lacks a source, or only repeats one number although
        `may_copy` is False.
        """
        tree = _parse_arithmetic(working)
        term = self._evaluate(tree, verified)
        if not term.is_founded or (not may_copy and _only_copies_a_number(tree, term.amount)):
            raise _Unfounded
        return term.amount

    def _evaluate(self, node: ast.expr, verified: Sequence[Value]) -> _Term:
        """Return the amount of a working's expression, and whether it rests on the evidence.

        Raise `_Unfounded` for anything but numbers, signs, + - * /, `abs`, `min` and `max`.
        """
        match node:
            case ast.Constant(value=int() | float() as number):
                amount = Decimal(str(number))
                is_count = amount % 1 == 0 and amount <= self._index.largest_count
                is_free_factor = amount in _FREE_FACTORS or is_count
                return _Term(amount, self._is_founded(amount, verified), is_free_factor)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign):
                operand = self._evaluate(node.operand, verified)
                amount = -operand.amount if isinstance(sign, ast.USub) else operand.amount
                return _Term(amount, operand.is_founded)
            case ast.Call(func=ast.Name(id="abs" | "min" | "max" as name), args=[_, *_]):
                arguments = [self._evaluate(argument, verified) for argument in node.args]
                choose = min if name == "min" else max
                chosen = choose(arguments, key=lambda term: term.amount)
                amount = abs(chosen.amount) if name == "abs" else chosen.amount
                return _Term(amount, chosen.is_founded)
            case ast.BinOp() if type(node.op) in _OPERATIONS:
                left = self._evaluate(node.left, verified)
                right = self._evaluate(node.right, verified)
                return _apply_operation(node.op, left, right)
        raise _Unfounded

    def _find_numbers(self, size: Decimal, verified: Sequence[Value]) -> list[Value]:
        """Return the numbers of this size, signs aside, in the evidence and the verified values."""
        in_evidence = [entry.value for entry in self._index.by_size.get(size, ())]
        in_draft = [value for value in verified if value.kind == "number" and value.size == size]
        return in_evidence + in_draft

    def _is_founded(self, size: Decimal, verified: Sequence[Value]) -> bool:
        """Return whether a working's number is in the evidence or the draft's verified values.

        It may be written in minor units (4350 for 43.50), or as a percentage's factor (0.8 or 1.2
        for 20%).
        """
        if self._find_numbers(size, verified):
            return True
        for divisor in _MINOR_UNIT_DIVISORS:
            if any(number.step < 1 for number in self._find_numbers(size / divisor, verified)):
                return True
        may_apply_percentage = size < 2 and size % 1 != 0
        if not may_apply_percentage:
            return False
        shares = (100 * size, abs(100 * size - 100), abs(size - 1))
        return any(self._find_numbers(share, verified) for share in shares)

    def _follows_from_dates(self, value: Value, working: str, verified: Sequence[Value]) -> bool:
        """Return whether a working such as "2031-05-02 + 7 days" or "17:00 - 9:00" gives the value.

        Raise `_Unfounded` if it uses a date, time or period that is neither in the evidence nor
        `verified`. A time may move by up to 14 hours with no source, as between time zones.
        """
        operands = values(working)
        kind = value.kind
        if kind == "number":
            kind = "date" if any(operand.days for operand in operands) else "time"
        moments = [operand for operand in operands if operand.kind == kind]
        for moment in moments:
            if not self._index.items_giving(moment.wanted_forms) and not any(
                moment.key == other.key for other in verified
            ):
                raise _Unfounded(moment.written)
        if len(moments) == 2:
            if value.kind != "number":
                return False
            return any(_is_result(value, gap) for gap in date_workings.measure_gaps(*moments, units=value.units))

        periods = [operand for operand in operands if unit_seconds(operand.units)]
        if len(moments) != 1 or not periods:
            return False
        for period in periods:
            may_change_zone = kind == "time" and in_minutes(period) <= _WIDEST_ZONE_OFFSET_MINUTES
            if not may_change_zone and not self._is_founded_period(period, verified):
                raise _Unfounded(period.written)
        return date_workings.shift_gives(value, moments[0], periods, working)

    def _is_founded_period(self, period: Value, verified: Sequence[Value]) -> bool:
        """Return whether a period's number is 1, or is within 1 of a number that has a source.

        "More than 14 days" is 15, and "within 14 days" may count the first.
        """
        return period.size == 1 or any(self._is_founded(period.size + offset, verified) for offset in (0, 1, -1))
