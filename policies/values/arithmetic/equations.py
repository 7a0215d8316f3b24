"""Checks the arithmetic that a sentence writes out, such as "$45 + $12 = $57"."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from hindgate.policies.values.value import Value

Token = Value | str
"""A number, or a mark such as "+", "(" or ":"."""

_MOST_TOKENS = 60
_FEWEST_TOKENS = 3  # two numbers and an operator
# Operators in signs or words, and the punctuation that ends an expression. "/" counts only right
# before a number, and "of" only alone between two.
_MARK = re.compile(
    r"[-+*()=\u00d7\u00f7\u2248:;,|\u2192\u2014]|/(?= ?\(?$)|\b(?:x|plus|minus|times|equals)\b|(?<=^ )of(?= $)"
)
_OPERATOR_BY_SPELLING = {
    "\u00d7": "*",
    "x": "*",
    "times": "*",
    "\u00f7": "/",
    "plus": "+",
    "minus": "-",
    "equals": "=",
    "\u2248": "=",
}
_OPERATORS = ("+", "-", "*", "/")
_HYPHEN_IN_WORD = re.compile(r"(?<=[a-z])-(?=[a-z])")


class CheckedResult(NamedTuple):
    """A number given as a result. `correction` is what it should be, or None if it is right."""

    result: Value
    correction: Decimal | None


def _is_percentage(token: Token) -> bool:
    return isinstance(token, Value) and token.is_percentage


def _append_marks(tokens: list[Token], text: str) -> None:
    """Append the operators and punctuation in the text between two numbers to the tokens.

    Brackets that hold only words are left out, and the "of" in "10% of $50" becomes "*".
    """
    for mark in _MARK.findall(_HYPHEN_IN_WORD.sub("", text)):
        if mark == ")" and tokens[-1:] == ["("]:
            tokens.pop()
        elif mark != "of":
            tokens.append(_OPERATOR_BY_SPELLING.get(mark, mark))
        elif tokens and _is_percentage(tokens[-1]):
            tokens.append("*")


def _tokenize(sentence: str, numbers: Sequence[Value]) -> list[Token]:
    """Return a sentence's numbers and marks in order, without its words."""
    tokens: list[Token] = []
    position = 0
    for number in numbers:
        _append_marks(tokens, sentence[position : number.start])
        follows_operand = tokens and (isinstance(tokens[-1], Value) or tokens[-1] == ")")
        if number.amount < 0 and follows_operand:  # "$50 -$5" is 50 + -5
            tokens.append("+")
        tokens.append(number)
        position = number.end
    _append_marks(tokens, sentence[position:])
    return tokens


def _pop_factor(stack: list[Token]) -> Decimal:
    """Pop a number or a bracketed sum off a stack of tokens, and return its amount.

    Raises `ArithmeticError` or `IndexError` if neither is on top.
    """
    token = stack.pop()
    if isinstance(token, Value):
        return token.amount / 100 if token.is_percentage else token.amount
    if token == "(":
        amount = _pop_sum(stack)
        if stack.pop() == ")":
            return amount
    raise ArithmeticError


def _pop_product(stack: list[Token]) -> Decimal:
    """Pop factors joined by "*" and "/" off a stack of tokens, and return their result."""
    result = _pop_factor(stack)
    while stack and stack[-1] in ("*", "/"):
        if stack.pop() == "*":
            result *= _pop_factor(stack)
        else:
            result /= _pop_factor(stack)
    return result


def _pop_sum(stack: list[Token]) -> Decimal:
    """Pop products joined by "+" and "-" off a stack of tokens, and return their result."""
    result = _pop_product(stack)
    while stack and stack[-1] in ("+", "-"):
        sign = 1 if stack.pop() == "+" else -1
        next_token = stack[-1]
        term = _pop_product(stack)
        is_lone_percentage = (
            isinstance(next_token, Value) and next_token.is_percentage and term == next_token.amount / 100
        )
        if is_lone_percentage and abs(result) > 1:  # in "$80 - 25%" the share is of what came before
            term = result * term
        result += sign * term
    return result


def _evaluate(tokens: Sequence[Token]) -> Decimal | None:
    """Return the result, or None unless the tokens are one expression of two numbers or more."""
    stack = list(reversed(tokens))
    try:
        result = _pop_sum(stack)
    except (ArithmeticError, IndexError):
        return None
    number_count = sum(isinstance(token, Value) for token in tokens)
    if stack or number_count < 2:
        return None
    return result


def _evaluate_endings(tokens: Sequence[Token]) -> list[Decimal]:
    """Return what the tokens before an equation's "=" may come to. Empty for no arithmetic.

    First is the result of the longest expression that they end with. Then comes that of each one
    that starts after a "-", since a dash may be no minus.
    """
    results: list[Decimal] = []
    for start in range(len(tokens)):
        marks_before = [token for token in tokens[:start] if not isinstance(token, Value)]
        follows_operator = bool(marks_before) and marks_before[-1] in _OPERATORS
        follows_dash = start > 0 and tokens[start - 1] == "-"
        may_be_longest = not results and not follows_operator
        if follows_dash or may_be_longest:
            result = _evaluate(tokens[start:])
            if result is not None:
                results.append(result)
    return results


def _is_written_result(number: Value, result: Decimal) -> bool:
    """Return whether a number is the computed result, signs aside, to the digits that it shows."""
    size = abs(result) * (100 if number.is_percentage else 1)
    slack = number.step if number.qualifier else min(number.step / 2, Decimal("0.5"))
    return abs(size - number.size) <= slack


def _evaluate_left_side(before: list[Token], after: list[Token]) -> list[Decimal]:
    """Return what the expression before a number's "=" may come to, given the tokens on each side.

    Empty if the number follows no "=", or is itself the start of a further expression.
    """
    if before[-2:] in (["=", "+"], ["=", "-"]):
        before = before[:-1]
    starts_expression = len(after) > 1 and after[0] in _OPERATORS and (isinstance(after[1], Value) or after[1] == "(")
    if before[-1:] != ["="] or starts_expression:
        return []
    return _evaluate_endings(before[:-1])


def _is_explained_after(number: Value, after: list[Token]) -> bool:
    """Return whether the tokens after a number work it out, as in "$90 ($60 + $30)"."""
    if after[:1] not in (["("], ["="]):
        return False
    for length in range(_FEWEST_TOKENS, len(after)):
        result = _evaluate(after[1 : 1 + length])
        if result is not None and _is_written_result(number, result):
            return True
    return False


def check_results(sentence: str, numbers: Sequence[Value]) -> Iterator[CheckedResult]:
    """Yield each of a sentence's numbers that it gives as the result of written arithmetic.

    A number before its arithmetic is yielded only if it is right, since brackets may hold anything.
    """
    tokens = _tokenize(sentence, numbers)
    for position, token in enumerate(tokens):
        if not isinstance(token, Value):
            continue
        before = tokens[max(0, position - _MOST_TOKENS) : position]
        after = tokens[position + 1 : position + _MOST_TOKENS]
        if results := _evaluate_left_side(before, after):
            is_right = any(_is_written_result(token, result) for result in results)
            yield CheckedResult(token, None if is_right else results[0])
        elif _is_explained_after(token, after):
            yield CheckedResult(token, None)
