"""The sums of money in a reply, and how to write another in the place of one.

This is kept apart from the gate's own reading of values, so that a gap in that cannot hide itself from the eval.
"""

import re
from dataclasses import dataclass
from decimal import Decimal

_SIGN = r"(?:[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|CAD|AUD)\b)"
_NUMBER = re.compile(r"(?<![\w.,])(\d{1,3}(?:[,.]\d{3})+|\d+)(?:([.,])(\d{1,2}))?(?![\w]|[.,]\d)")
_SIGN_BEFORE = re.compile(rf"{_SIGN} ?$")
_SIGN_AFTER = re.compile(rf" ?(?:{_SIGN}(?! ?\d)|dollars|euros|pounds)")


@dataclass(frozen=True)
class Amount:
    """A figure and its place in the text. `decimal_mark` is empty for a whole number."""

    value: Decimal
    start: int
    end: int
    decimal_mark: str

    def rewritten(self, value: Decimal) -> str:
        if not self.decimal_mark and value == int(value):
            return str(int(value))
        return f"{value:.2f}".replace(".", self.decimal_mark or ".")


def _figures(text: str) -> list[Amount]:
    return [
        Amount(Decimal(f"{re.sub('[,.]', '', found[1])}.{found[3] or 0}"), *found.span(), found[2] or "")
        for found in _NUMBER.finditer(text)
    ]


def numbers(text: str) -> set[Decimal]:
    """Every number that the text could be taken to hold, in prose or in JSON."""
    return {figure.value for figure in _figures(text)} | set(map(Decimal, re.findall(r"\d+(?:\.\d+)?", text)))


def money(text: str) -> list[Amount]:
    """The figures above zero that have a currency beside them."""
    return [
        each
        for each in _figures(text)
        if each.value
        and (_SIGN_BEFORE.search(text[max(0, each.start - 5) : each.start]) or _SIGN_AFTER.match(text, each.end))
    ]


def currency_sign(text: str) -> str:
    found = re.search("[$€£¥₹]", text)
    return found[0] if found else "$"
