"""Reads numbers as people write and say them: "12€50", "R$ 1.200", "cuarenta" or "a third".

A draft is held to one reading of each number. A source has every reading that a worker may take.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from text_to_num import alpha2digit  # type: ignore[import-untyped]

from hindgate.core.runtime.caching import recent
from hindgate.policies.values import Value, values
from hindgate.policies.values.measures import SPELLINGS, read_units
from hindgate.policies.values.parsers.dates import real_dates
from hindgate.policies.values.parsers.languages import LANGUAGES

_POINTS_IN_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?![.,]?\d)")
# "12€50", "12 euros 50" or "35 euros con 50"
_UNITS_THEN_CENTS = re.compile(r"(?<![\d.,])(\d{1,9}) ?([$€£]|[^\W\d]{3,8}) ?(?:\w{1,3} )?(\d\d)(?![.,]?\d)")
_ONE_OF_A_UNIT = re.compile(r"\b(?:an?|une?|un[ao]|uma?|eine?[nmr]?) (\w+)", re.IGNORECASE)
_FRACTIONS = {
    3: re.compile(r"\b(?:thirds?|tercios?|tercera parte|drittel|tiers|terços?|terz[oi])\b", re.IGNORECASE),
    4: re.compile(r"\b(?:quarters?|cuartos?|cuarta parte|viertel|quarts?|quart[oi]s?)\b", re.IGNORECASE),
}
# The "3 al" of "del 3 al 16 de abril", or the "3-" of "3-16 April"
_FIRST_DAY_OF_RANGE = re.compile(r"(?<![\d.,])([0-3]?\d)(?:st|nd|rd|th|\.)?(?: ?- ?| \w{1,5} (?:\w{2,3} )?)$")
_FIRST_DAY_CHARS = 16


@recent
def in_figures(text: str) -> str:
    """Return a text with its number words as figures, in the language in which it has most."""
    text = text.encode(errors="replace").decode()  # the library refuses half a surrogate pair
    readings = [str(alpha2digit(text, language, threshold=0)) for language in ("en", *LANGUAGES)]
    return min(readings, key=lambda reading: sum(map(str.isalpha, reading)))


def read_numbers(text: str) -> Iterator[Value]:
    """Yield the numbers of any text. "1.200" is given both as 1.2 and as 1200."""
    for value in values(text):
        if value.kind == "number":
            yield value
            if not value.is_percentage and _POINTS_IN_THOUSANDS.search(value.written):
                yield replace(value, amount=value.amount * 1000, step=value.step * 1000)


def read_spoken_numbers(text: str) -> Iterator[Value]:
    """Yield the numbers that a person's text has beside those of `read_numbers`.

    They are bare numbers in foreign words, cents after the currency, and periods such as "a week".
    """
    written = in_figures(text)
    known_sizes = {number.size for number in read_numbers(text)}
    yield from (number for number in read_numbers(written) if number.size not in known_sizes)
    for match in _UNITS_THEN_CENTS.finditer(written):
        amount = Value("number", match[0], amount=Decimal(f"{match[1]}.{match[3]}"), units=read_units(match[2]))
        if amount.is_money:
            yield amount
    for match in _ONE_OF_A_UNIT.finditer(text):
        if units := SPELLINGS.get(match[1].lower()):
            yield Value("number", match[0], amount=Decimal(1), units=units)


def read_denominators(text: str) -> list[int]:
    """Return 3 if a text speaks of thirds, and 4 if it speaks of quarters."""
    return [denominator for denominator, words in _FRACTIONS.items() if words.search(text)]


def read_days(text: str, this_year: int) -> Iterator[int]:
    """Yield the ordinal of each date in a text. One that names no year is taken to be in this one."""
    dates = [value for value in values(text) if value.kind == "date"]
    for value in dates:
        readings = [(year or this_year, month, day) for year, month, day in value.days]
        text_before = text[max(0, value.start - _FIRST_DAY_CHARS) : value.start]
        if len(dates) == 1 and (first_day := _FIRST_DAY_OF_RANGE.search(text_before)):
            readings.insert(0, (*readings[0][:2], int(first_day[1])))
        yield from (day.toordinal() for day in real_dates(readings))
