"""Finds the sums of money in a reply, and writes another in the place of one.

This is kept apart from the gate's own reading of values, so that a gap in that cannot hide itself
from the eval.
"""

import re
from dataclasses import dataclass
from decimal import Decimal

_SYMBOL = "[$€£¥₹]"
_CURRENCY = rf"(?:{_SYMBOL}|\b(?:USD|EUR|GBP|CHF|CAD|AUD)\b)"
_CURRENCY_BEFORE = re.compile(rf"{_CURRENCY} ?$")
_CURRENCY_AFTER = re.compile(rf" ?(?:{_CURRENCY}(?! ?\d)|dollars|euros|pounds)")
_CHARS_BEFORE = 5  # enough for "USD ", and for the boundary before it

# "12", "1,200.50" or "1.200,5", but no part of "A12" or "1.2.3".
_NUMBER = re.compile(
    r"(?<![\w.,])"
    r"(?P<whole>\d{1,3}(?:[,.]\d{3})+|\d+)"
    r"(?:(?P<mark>[.,])(?P<fraction>\d{1,2}))?"
    r"(?![\w]|[.,]\d)"
)
_JSON_NUMBER = re.compile(r"\d+(?:\.\d+)?")


@dataclass(frozen=True)
class Amount:
    """A number and its place in a text. `decimal_mark` is "." or ",", or empty without one."""

    value: Decimal
    start: int
    end: int
    decimal_mark: str

    def format_alike(self, value: Decimal) -> str:
        """Return another value written in this amount's style: beside "4,50", 7 gives "7,00"."""
        if not self.decimal_mark and value == int(value):
            return str(int(value))
        return f"{value:.2f}".replace(".", self.decimal_mark or ".")


def all_numbers(text: str) -> set[Decimal]:
    """Return every number that the text could be taken to hold, in prose or in JSON.

    For example, "1,200" gives 1200, 1 and 200.
    """
    in_prose = {amount.value for amount in _find_numbers(text)}
    in_json = {Decimal(digits) for digits in _JSON_NUMBER.findall(text)}
    return in_prose | in_json


def find_money(text: str) -> list[Amount]:
    """Return the text's numbers above zero that have a currency, as in "$4.50" or "3 euros"."""
    return [amount for amount in _find_numbers(text) if amount.value and _has_currency(amount, text)]


def first_currency_symbol(text: str) -> str:
    """Return the first currency symbol in the text, or "$" if it has none."""
    match = re.search(_SYMBOL, text)
    return match[0] if match else "$"


def _find_numbers(text: str) -> list[Amount]:
    """Return the numbers in prose, written with either decimal mark: "1.200,5" is 1200.5."""
    numbers = []
    for match in _NUMBER.finditer(text):
        whole = re.sub("[,.]", "", match["whole"])
        value = Decimal(f"{whole}.{match['fraction'] or 0}")
        numbers.append(Amount(value, match.start(), match.end(), decimal_mark=match["mark"] or ""))
    return numbers


def _has_currency(amount: Amount, text: str) -> bool:
    """Return whether a currency stands just before or just after this number of the text."""
    text_before = text[max(0, amount.start - _CHARS_BEFORE) : amount.start]
    return bool(_CURRENCY_BEFORE.search(text_before) or _CURRENCY_AFTER.match(text, amount.end))
