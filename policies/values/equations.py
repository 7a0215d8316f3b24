"""Computes the arithmetic that a sentence writes out."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from hindgate.policies.values.value import Value

Token = Value | str
_MOST_TOKENS = 60
_MARK = re.compile(
    r"[-+*()=\u00d7\u00f7\u2248:;,|\u2192\u2014]|/(?= ?\(?$)|\b(?:x|plus|minus|times|equals)\b|(?<=^ )of(?= $)"
)
_SAME = {"\u00d7": "*", "x": "*", "times": "*", "\u00f7": "/", "plus": "+", "minus": "-", "equals": "=", "\u2248": "="}
_OPERATORS = ("+", "-", "*", "/")


def _tokens(text: str, numbers: Sequence[Value]) -> list[Token]:
    """Numbers and marks. Words are left out, and so are brackets that only hold a remark."""
    found: list[Token] = []
    position = 0
    for value in (*numbers, None):
        for mark in _MARK.findall(re.sub(r"(?<=[a-z])-(?=[a-z])", "", text[position : value.start if value else None])):
            if mark == ")" and found[-1:] == ["("]:
                found.pop()
            elif mark != "of":
                found.append(_SAME.get(mark, mark))
            elif found and isinstance(found[-1], Value) and "%" in found[-1].units:
                found.append("*")
        if value:
            if value.amount < 0 and found and (isinstance(found[-1], Value) or found[-1] == ")"):
                found.append("+")
            found.append(value)
            position = value.end
    return found


def _factor(tokens: list[Token]) -> Decimal:
    token = tokens.pop()
    if isinstance(token, Value):
        return token.amount / 100 if "%" in token.units else token.amount
    if token == "(":
        inner = _sum(tokens)
        if tokens.pop() == ")":
            return inner
    raise ArithmeticError


def _product(tokens: list[Token]) -> Decimal:
    result = _factor(tokens)
    while tokens and tokens[-1] in ("*", "/"):
        result = result * _factor(tokens) if tokens.pop() == "*" else result / _factor(tokens)
    return result


def _sum(tokens: list[Token]) -> Decimal:
    result = _product(tokens)
    while tokens and tokens[-1] in ("+", "-"):
        sign, following = 1 if tokens.pop() == "+" else -1, tokens[-1]
        term = _product(tokens)
        # In "$80 - 25%" the share is of what came before.
        is_share = isinstance(following, Value) and "%" in following.units and term == following.amount / 100
        result += sign * (result * term if is_share and abs(result) > 1 else term)
    return result


def _computed(tokens: Sequence[Token]) -> Decimal | None:
    """The result, if all the tokens make one expression with two numbers or more."""
    left = list(reversed(tokens))
    try:
        result = _sum(left)
    except (ArithmeticError, IndexError):
        return None
    return None if left or sum(isinstance(token, Value) for token in tokens) < 2 else result


def _endings(tokens: Sequence[Token]) -> list[Decimal]:
    """The longest expression that the tokens end with, and those after a dash, which may be no minus."""
    found: list[Decimal] = []
    for start in range(len(tokens)):
        before = [token for token in tokens[:start] if not isinstance(token, Value)][-1:]
        is_start = tokens[start - 1 : start] == ["-"] or not (found or set(before) & set(_OPERATORS))
        if is_start and (result := _computed(tokens[start:])) is not None:
            found.append(result)
    return found


def _agrees(value: Value, result: Decimal) -> bool:
    result = abs(result) * (100 if "%" in value.units else 1)
    return abs(result - value.size) <= (value.step if value.rough else min(value.step / 2, Decimal("0.5")))


def results(text: str, numbers: Sequence[Value]) -> Iterator[tuple[Value, Decimal | None]]:
    """Each number that is given as a result, with None if it is right, or else what it should be."""
    tokens = _tokens(text, numbers)
    for index, token in enumerate(tokens):
        if not isinstance(token, Value):
            continue
        after = tokens[index + 1 : index + _MOST_TOKENS]
        before = tokens[max(0, index - _MOST_TOKENS) : index]
        if before[-2:] in (["=", "+"], ["=", "-"]):
            before.pop()
        continues = len(after) > 1 and after[0] in _OPERATORS and (isinstance(after[1], Value) or after[1] == "(")
        if before[-1:] == ["="] and not continues and (computed := _endings(before[:-1])):
            yield token, None if any(_agrees(token, each) for each in computed) else computed[0]
        elif after[:1] in (["("], ["="]):  # "$90 ($60 + $30)": the brackets may also hold something else
            workings = (_computed(after[1:end]) for end in range(4, len(after) + 1))
            if any(each is not None and _agrees(token, each) for each in workings):
                yield token, None
