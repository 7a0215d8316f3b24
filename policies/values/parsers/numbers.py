"""Reads a number with its sign, scale, currency or unit, in figures or in words."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal

from babel import Locale
from babel.numbers import parse_decimal
from text_to_num import text2num  # type: ignore[import-untyped]

from hindgate.policies.values.measures import (
    CURRENCIES,
    FOREIGN_PERCENT,
    FOREIGN_PERIODS,
    SPELLINGS,
    SYMBOLS,
    Units,
    read_units,
)
from hindgate.policies.values.parsers import languages
from hindgate.policies.values.value import Qualifier, Value


def any_of(spellings: Iterable[str]) -> str:
    """Return a pattern that matches any of the spellings, and tries the longest first."""
    longest_first = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
    return "|".join(map(re.escape, longest_first))


_DECIMAL_POINT_LOCALE = Locale("en")
_DECIMAL_COMMA_LOCALE = Locale("de")
_SCALES = {
    spelling: 10**power
    for power, names in {3: "k thousand", 6: "m mn million", 9: "b bn billion", 12: "trillion"}.items()
    for spelling in names.split()
} | languages.SCALES
_SCALE = any_of(spelling for spelling in _SCALES if len(spelling) > 1).replace("\\ ", "[ ]")
_SHORT_SCALE = "|".join(
    f"(?<={spelling})" for spelling in languages.SCALES if len(spelling) == languages.SHORT_SCALE_CHARS
)
_WORD = (
    "(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|billion)\b"
)
_SIGN = any_of(SYMBOLS.keys() - CURRENCIES)
_CURRENCY = rf"(?-i:{_SIGN}|(?=[A-Z]{{3}})(?:{any_of(CURRENCIES)})(?![A-Za-z]))"
_UNIT = any_of(name for name in SPELLINGS if len(name) > 1)
_MONEY = any_of(name for name, units in SPELLINGS.items() if units & CURRENCIES)

# In order: a minus, a currency, the number, a scale ("million" or "k"), and a currency or unit.
# A figure is written as 1.234,50 or 1 234,50 or 1.234.567 or 1,234.50 or 12,50 or 12.50 or .5.
PATTERN = rf"""
    (?P<minus>(?<![\w)%+/-])-)?
    (?:(?P<before>(?:(?<![a-z])|(?![a-z])){_CURRENCY})\ ?(?P<minus2>-)?)?
    (?: (?P<figure>\d{{1,3}}(?:[.']\d{{3}}){{1,5}},\d\d?(?!\d)
          | \d{{1,3}}(?:\ \d{{3}}){{1,5}}(?:,\d\d(?!\d)|(?=\ ?(?:{_SIGN})(?!\ ?\d)))
          | \d{{1,3}}(?:\.\d{{3}}){{2,5}}(?!\d)
          | \d{{1,3}}(?:,\d\d){{0,3}}(?:[,']\d{{3}}){{1,5}}(?!\d)(?:\.\d{{1,12}})?
          | (?<!\d,)\d{{1,12}},(?:\d\d(?!,?\d)|\d(?=\ ?(?:%|{_CURRENCY}|(?:{_UNIT}|{_SCALE})s?\b)|\ [^\W\d]{{4}}))
          | \d{{1,24}}(?:\.\d{{1,24}})? | (?<![\w.])\.\d{{1,12}})
      | \b(?P<words>{_WORD}(?:(?:[\ -]|(?:(?<=hundred)|(?<=thousand))\ and\ ){_WORD}){{0,12}} | dozen\b))
    (?: \ ?(?P<scale>{_SCALE})\b
        (?:(?:(?:{_SHORT_SCALE})\.)?\ {languages.OF.replace(" ", "[ ]")}?(?={_CURRENCY}|(?:{_MONEY})s?\b))?
      | (?P<letter>[kmb])\b)?
    (?: \ ?(?P<after>{_CURRENCY})(?!\ ?\d)
      | \+?[\ -]?(?:(?:business|working|calendar|more|extra|full|us)[\ -])?
        (?P<unit>%|per\ cent\b|cents?\b|(?:{_UNIT})s?\b|(?<!-)(?-i:[glLhm])\b(?![-'])|(?<=\d)(?<!\d0)s\b))?
"""
_QUALIFIER = re.compile(
    r"(?:(?P<about>[~\u2248]|\b(?:about|around|approx\w*\.?|roughly|nearly|almost|close to|some|estimated"
    rf"|{languages.ABOUT}))|\b(?P<over>over|above|more than|{languages.OVER})"
    rf"|\b(?:under|below|less than|{languages.UNDER})) ?$",
    re.IGNORECASE,
)
_FOREIGN_UNIT = any_of([*FOREIGN_PERIODS, *FOREIGN_PERCENT])
# The " de euros" of "dos millones de euros"
_UNIT_AFTER_WORDS = re.compile(
    rf"(?<=[^\W\d_]) {languages.OF}?(?P<unit>(?:{_MONEY}|{_FOREIGN_UNIT})s?\b|{_SIGN})(?! ?\d)",
    re.IGNORECASE,
)
_LAST_WORDS = re.compile(r"(?:[^\W\d_]+[ -]){0,11}[^\W\d_]+$")
_ABOUT_WEIGHT = re.compile(r"weigh|heav|\b(?:kg|lbs?)\b|pounds? of\b|-pound", re.IGNORECASE)
_RANGE_LINK = re.compile(r" ?- ?| (?:to|or|and) ")
_QUALIFIER_CHARS = 16
_NUMBER_WORDS_CHARS = 100


def _read_figure(written: str, currency_follows: bool) -> Decimal:
    """Return the amount of a figure such as "1,234.50" or "1.234,50".

    A comma before one or two last digits is a decimal mark. "1.250" is 1250 only before a currency.
    """
    figure = re.sub("[ ']", "", written)
    has_one_group = currency_follows and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", figure)
    points_group_thousands = figure.count(".") > 1 or has_one_group
    if points_group_thousands or re.search(r",\d\d?$", figure):
        return parse_decimal(figure, _DECIMAL_COMMA_LOCALE)
    return parse_decimal(figure, _DECIMAL_POINT_LOCALE)


def _read_english_words(written: str) -> Decimal | None:
    """Return the number that words such as "twenty-one" spell, or None if they make none."""
    if written.lower() == "dozen":
        return Decimal(12)
    try:
        return Decimal(text2num(written.lower(), "en"))
    except ValueError:
        return None


def _read_qualifier(text: str, start: int) -> Qualifier:
    """Return "about", "over" or "under" if such a word precedes the number at `start`, else ""."""
    match = _QUALIFIER.search(text[max(0, start - _QUALIFIER_CHARS) : start])
    if not match:
        return ""
    if match["about"]:
        return "about"
    return "over" if match["over"] else "under"


def _read_units_and_scale(match: re.Match[str]) -> tuple[Units, Decimal]:
    """Return the units of a matched number, and what to multiply it by: 1000 for "$5k"."""
    unit = (match["unit"] or "").lower()
    letter = match["letter"] or ""
    if match["before"] == "$" and match["after"]:  # "$5 CAD"
        units = read_units(match["after"])
    else:
        units = read_units(match["before"] or match["after"] or unit.replace("per cent", "%"))

    if letter in ("m", "b") and not units:  # "$5m" is millions, but "5m" is metres or minutes
        return read_units(letter), Decimal(1)
    if unit.startswith("cent") and not units:
        return read_units("$") | read_units("euro"), Decimal("0.01")
    if "lb" in units and "GBP" in units:  # pounds are money, unless the words nearby are of weight
        nearby_text = match.string[max(0, match.start() - 80) : match.end() + 40]
        if not _ABOUT_WEIGHT.search(nearby_text):
            units = read_units("GBP")
    scale_word = (match["scale"] or letter).lower()
    return units, Decimal(_SCALES.get(scale_word, 1))


def read_number(match: re.Match[str]) -> Value | None:
    """Return the number that `PATTERN` matched, or None for words that make no number."""
    amount: Decimal | None
    if match["figure"]:
        amount = _read_figure(match["figure"], currency_follows=bool(match["after"]))
    else:
        amount = _read_english_words(match["words"])
    if amount is None:
        return None
    units, scale = _read_units_and_scale(match)
    step = Decimal(1).scaleb(int(amount.as_tuple().exponent)) * scale
    is_negative = match["minus"] or match["minus2"]
    amount *= -scale if is_negative else scale
    qualifier = _read_qualifier(match.string, match.start())
    return Value("number", match[0], *match.span(), amount=amount, units=units, step=step, qualifier=qualifier)


def find_foreign_number_words(text: str) -> Iterator[Value]:
    """Yield the money, periods and percentages spelt out in another language: "noventa euros"."""
    for unit_match in _UNIT_AFTER_WORDS.finditer(text):
        words = _LAST_WORDS.search(text, max(0, unit_match.start() - _NUMBER_WORDS_CHARS), unit_match.start())
        if words is None:
            continue
        # Drop words from the front, to find the longest run that is a number.
        for first_word in re.finditer(r"[^ -]+", words[0]):
            if amount := languages.read_number_words(words[0][first_word.start() :]):
                start = words.start() + first_word.start()
                end = unit_match.end()
                yield Value(
                    "number",
                    text[start:end],
                    start,
                    end,
                    amount=Decimal(amount),
                    units=read_units(unit_match["unit"]),
                    qualifier=_read_qualifier(text, start),
                )
                break


def complete_range(low: Value, high: Value, text_between: str) -> tuple[Value, Value]:
    """Return both ends of a range, each with the unit, scale or "about" that the other one writes.

    Examples are "5-7 days", "$10-20" and "1 to 2 million". Numbers that are no range are unchanged.
    """
    if not _RANGE_LINK.fullmatch(text_between) or not 0 <= low.amount < high.amount:
        return low, high
    only_high_has_scale = high.step >= 100 and low.step <= 1
    if only_high_has_scale and low.amount * 100 <= high.amount:
        scale = max(size for size in _SCALES.values() if size <= high.amount)
        low = replace(low, amount=low.amount * scale, step=low.step * scale)

    is_hyphenated = text_between == "-"
    high_starts_with_currency = high.is_money and not high.written[0].isdigit()
    if not low.units and (is_hyphenated or not high_starts_with_currency):
        low = replace(low, units=high.units)
    elif low.is_money and not high.units and is_hyphenated:
        high = replace(high, units=low.units)

    if low.qualifier == "about" and not high.qualifier:
        high = replace(high, qualifier="about")
    return low, high
