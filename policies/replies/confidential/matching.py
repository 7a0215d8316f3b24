"""Tells whether a figure or some words in a text are a given value, in whatever form."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from hindgate.core.text.json_records import Scalar
from hindgate.policies.values import Value, minor_units
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.sources import read_source
from hindgate.policies.values.measures import convert
from hindgate.policies.values.rounding import rounds_to

Span = tuple[int, int]

_NUMERAL = re.compile(r"-?(?:0|[1-9]\d{0,15})(?:\.\d{1,9})?")
_UNSPACED_SCRIPTS = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese
_WORD = re.compile(rf"[{_UNSPACED_SCRIPTS}]|[^\W\d_{_UNSPACED_SCRIPTS}]+|\d+")
_WORDS_IN_A_QUOTATION = 5
_MOST_WORDS_IN_A_NAME = 8
_FEWEST_ID_DIGITS = 5
_FEWEST_DIGITS_IN_ANY_GROUPING = 7
_SMALLEST_ROUNDED_AMOUNT = 10
_THOUSANDTH = Decimal("0.001")


def read_entries(key: str, scalar: Scalar) -> list[Entry]:
    """Return the figures, dates and ids in one field. `"fee_cents": 950` gives 950 and 9.50."""
    if isinstance(scalar, str) and _NUMERAL.fullmatch(scalar):
        scalar = json.loads(scalar)
    entries = read_source(json.dumps({key: scalar}, ensure_ascii=False)).entries
    return [entry for entry in entries if entry.label == key]  # and not the digits of the key itself


def is_money(entry: Entry) -> bool:
    """Return whether an entry's currency or field says that it is an amount of money."""
    return entry.value.is_money or (entry.may_be_money and minor_units.is_money_field(entry.label))


def states(written: Value, entry: Entry) -> bool:
    """Return whether a value in a text is the entry's: exactly, rounded, or in another unit."""
    value = entry.value
    if written.kind == "ending":
        return value.written.endswith(written.written)
    if written.kind != "number":
        return not written.wanted_forms.isdisjoint(value.given_forms)
    if value.kind == "id":  # its digits without its letters
        return len(written.written) >= _FEWEST_ID_DIGITS and f"part {written.written}" in value.given_forms
    if value.kind != "number" or not value.amount:
        return False
    readings = [written]
    if written.step == _THOUSANDTH:  # the point of "$1.450" may group thousands
        readings.append(replace(written, amount=written.amount * 1000, step=Decimal(1)))
    return any(_is_close(reading, amount) for amount in _amounts_in_unit_of(written, entry) for reading in readings)


def _is_close(written: Value, amount: Decimal) -> bool:
    """Return whether a figure is the amount, or a rounding that still tells much of it."""
    if written.step >= 1 and not written.qualifier and amount < _SMALLEST_ROUNDED_AMOUNT:
        return written.size == amount
    return rounds_to(amount, written)


def _amounts_in_unit_of(written: Value, entry: Entry) -> Iterator[Decimal]:
    """Yield each unsigned amount that an entry's number may be in the unit of a text's figure."""
    value = entry.value
    is_measure = bool(written.units) and not written.is_money
    if is_measure and (is_money(entry) or entry.as_money) and not written.is_percentage:
        return
    if entry.fits_units_of(written) or (written.is_money and (entry.as_money or value.is_money)):
        yield value.size
    yield from convert(value.size, value.units, written.units)
    if written.is_percentage and value.units <= {"%"} and value.size < 1:
        yield value.size * 100
    may_be_cents = value.step == 1 and entry.record and minor_units.is_money_field(entry.label)
    if written.is_money and may_be_cents:
        yield value.size / 100


def _fold(word: str) -> str:
    """Return a word without case or accents."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def quotations_of(text: str) -> list[str]:
    """Return what would give a text away: all of it if it is short, else any five words in a row.

    Each is folded as `Letters.find` takes it. A short number has none, being read as a figure.
    """
    words = [_fold(word) for word in _WORD.findall(text)]
    letters = "".join(words)
    if not letters or (letters.isdigit() and len(letters) < _FEWEST_DIGITS_IN_ANY_GROUPING):
        return []
    starts = range(max(1, len(words) - _WORDS_IN_A_QUOTATION + 1))
    return ["".join(words[start : start + _WORDS_IN_A_QUOTATION]) for start in starts]


def parts_of_name(text: str) -> list[str]:
    """Return each two capitalised words in a row of a short text, such as "Blue Heron Freight Inc".

    People shorten a name. Each part is folded as `Letters.find` takes it. A long text has none.
    """
    words = _WORD.findall(text)
    if len(words) > _MOST_WORDS_IN_A_NAME:
        return []
    return [_fold(first + second) for first, second in pairwise(words) if is_capitalised(f"{first} {second}")]


def is_capitalised(text: str) -> bool:
    """Return whether each word of a text starts with a capital letter."""
    return all(word[0].isupper() for word in _WORD.findall(text))


class Letters:
    """A text in which words are found whatever their case, accents, spacing or punctuation."""

    def __init__(self, text: str) -> None:
        # From where a word starts or ends in `_letters`, to where it does in the text.
        self._starts: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        words = []
        length = 0
        for match in _WORD.finditer(text):
            words.append(_fold(match[0]))
            self._starts[length] = match.start()
            length += len(words[-1])
            self._ends[length] = match.end()
        self._letters = "".join(words)

    def find(self, quotation: str) -> Iterator[Span]:
        """Yield each span of the text whose whole words spell one of `quotations_of`."""
        start = self._letters.find(quotation)
        while start >= 0:
            end = start + len(quotation)
            if start in self._starts and end in self._ends:
                yield self._starts[start], self._ends[end]
            start = self._letters.find(quotation, start + 1)
