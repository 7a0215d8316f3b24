"""Finds all the values in a text, in order."""

import re
from dataclasses import replace

from hindgate.core.runtime.caching import recent
from hindgate.policies.values import time_zones
from hindgate.policies.values.parsers import contacts, dates, numbers, readings
from hindgate.policies.values.value import Value

# Each is replaced by one character, so that positions hold.
_PLAIN_HYPHENS_AND_SPACES = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-") | dict.fromkeys("\u00a0\u2007\u2009\u200a\u202f", " ")
)
_THOUSANDS_GAP = re.compile(r"(?<=\d)[\u00a0\u2009\u202f\u2019](?=\d{3}(?!\d))")
_UNSPACED = "[\u3001-\u30ff\u4e00-\u9fff\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]"
# A character of Japanese or Chinese, unless it is in a date or in a part of a link or an id.
_UNSPACED_TEXT = re.compile(rf"(?P<kept>(?:\d{{4}}年)?\d\d?月\d\d?[日号]|[/=_-]{_UNSPACED}+)|{_UNSPACED}")
DATE_TO_TIME_CHARS = len(", a las ")
"""The most characters that may stand between a date and the time that belongs to it."""
PERIODS = "second|minute|hour|day|week|month|year"

# An `ending` is the digits of "ending in 4417" or "****4417". The forms of an `id` are, in order:
# "--dry-run", "1.2.3", "KB-5521", "4f9a2" and "12ABCD".
_VALUE = re.compile(
    rf"""(?=\S)(?!(?<=[a-z])[a-z])(?:  # no value starts between two letters
        (?P<redacted><redacted\ \w{{1,30}}>)
      | {contacts.ADDRESSES}
      | {dates.PATTERN}
      | \bper\ (?P<rate>{PERIODS})\b
      | (?:\b(?:end(?:ing|s)(?:\ (?:in|with))?|last\ (?:four|4)(?:\ digits)?):?\ [*.\u2026]{{0,4}}
          | (?<![*\u2022])[*\u2022]{{2,12}}\ ?|\bx{{3,12}}-?) (?P<ending>\d{{3,20}})\b(?![-:/,.]\d)
      | {contacts.PHONES}
      | (?P<id>(?<![\w-])--?(?!(?-i:[A-Z]))[a-z][\w-]{{0,80}}(?<=\w)
          | \b(?!\d{{1,3}}(?:\.\d{{3}})+\b(?!\.\d))\d{{1,9}}(?:\.\d{{1,9}}){{2,9}}
          | \b(?!(?:usd|eur|gbp|x)\d+\b)[a-z](?=[a-z.-]{{0,40}}[\d_])(?![a-z]*\.(?-i:[A-Z]))[\w.-]{{0,200}}\w
          | \b(?!\d+(?:h\d+m(?:in)?|x\d+)\b)\d{{1,20}}[a-z]{{1,20}}\d[\w-]{{0,200}}(?<=\w)
          | \b(?-i:\d{{1,5}}(?!(?:USD|EUR|GBP)\b)[A-Z]{{4,9}})\b)
      | {numbers.PATTERN}
      | \b(?P<capitals>(?-i:[A-Z]{{5,8}}))\b
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# Words that call what follows an id: "booking is ", "ref: " or "#".
_ID_LEAD_IN = re.compile(
    r"(?:#|(?:id|number|code|ref|reference|confirmation|booking|reservation|order|ticket)(?: is)?\W{1,4})$",
    re.IGNORECASE,
)
# A word in capitals that is not part of a phrase in capitals.
_LONE_CAPITALS = re.compile(r"(?<![A-Z]{2} )\b[A-Z]{5,8}\b(?! [A-Z]{2,}\b)")
_ID_LEAD_IN_CHARS = 20
_FEWEST_ID_DIGITS = 5


def with_plain_punctuation(text: str) -> str:
    """Return the text with ordinary hyphens and spaces, and with every position unchanged."""
    if text.isascii():
        return text
    return _THOUSANDS_GAP.sub("'", text).translate(_PLAIN_HYPHENS_AND_SPACES)


def _with_word_breaks(text: str) -> str:
    """Return the text with "|" for each Japanese or Chinese character, so that a value ends there."""
    if text.isascii():
        return text
    return _UNSPACED_TEXT.sub(lambda match: match["kept"] or "|", text)


def _read_id(match: re.Match[str]) -> Value:
    """Return a matched id as a value, by which "KB-5521" fits "kb5521" and "v1.2" fits "1.2"."""
    name = re.sub(r"^v(?=\d+\.)", "", match[0].lower())
    is_option = name.startswith("-")
    joined_name = name if is_option else re.sub(r"(?<=[a-z])[-_]|[-_](?=[a-z])", "", name)
    wants = frozenset([name, joined_name])
    parts = {f"part {digits.lstrip('0')}" for digits in re.findall(r"\d+", match[0])}
    return Value("id", match[0], *match.span(), wants, wants | parts)


def _read_match(match: re.Match[str]) -> list[Value]:
    """Return the values in one match of `_VALUE`: usually one, but none for a false alarm."""
    if match["figure"] or match["words"]:
        number = numbers.read_number(match)
        return [number] if number else []
    if match["email"] or match["link"] or match["phone"]:
        return [contacts.read_contact(match)]
    if match["id"] or match["redacted"]:
        return [_read_id(match)]
    if match["capitals"]:
        text_before = match.string[max(0, match.start() - _ID_LEAD_IN_CHARS) : match.start()]
        return [_read_id(match)] if _ID_LEAD_IN.search(text_before) else []
    if match["ending"]:
        digits = match["ending"]
        gives = frozenset([f"part {digits.lstrip('0')}"])
        return [Value("ending", digits, *match.span("ending"), given_forms=gives)]
    if match["rate"]:
        forms = frozenset([match[0].lower()])
        return [Value("rate", match[0], *match.span(), forms, forms)]
    return dates.read_date_or_time(match)


def _with_date(time: Value, previous: Value) -> Value:
    """Return the time with `on_date` set, if the previous value is a full date just before it."""
    if time.start - previous.end > DATE_TO_TIME_CHARS:
        return time
    days = dates.real_dates(previous.days[:1])
    return replace(time, on_date=days[0]) if days else time


@recent
def values(text: str) -> tuple[Value, ...]:
    """Return the numbers, dates, times, ids and other values of a text, in order."""
    text = _with_word_breaks(with_plain_punctuation(text))
    text_values: list[Value] = []
    zone_label_end = 0
    for match in _VALUE.finditer(text):
        if match.start() < zone_label_end:  # the 7 of "UTC-7" belongs to the time before it
            continue
        for value in _read_match(match):
            previous = text_values[-1] if text_values else None
            if previous and previous.kind == value.kind == "number":
                text_between = text[previous.end : value.start]
                text_values[-1], value = numbers.complete_range(previous, value, text_between)
            if value.kind == "time":
                labelled_zones, zone_label_end = time_zones.read_label(text, value.end)
                value = replace(value, zones=value.zones or labelled_zones)
                if previous:
                    value = _with_date(value, previous)
            text_values.append(value)
    return _with_foreign_number_words(readings.with_other_readings(text_values, text), text)


def _with_foreign_number_words(text_values: list[Value], text: str) -> tuple[Value, ...]:
    """Return the values in order, plus the numbers in foreign words that overlap none of them."""
    foreign_numbers = list(numbers.find_foreign_number_words(text))
    if not foreign_numbers:
        return tuple(text_values)
    taken_positions = {position for value in text_values for position in range(value.start, value.end)}
    additions = [number for number in foreign_numbers if taken_positions.isdisjoint(range(number.start, number.end))]
    return tuple(sorted([*text_values, *additions], key=lambda value: value.start))


def identifiers(text: str) -> frozenset[str]:
    """Return the ids that a text names, in lower case and without "#".

    They are e-mail addresses, phone numbers, words with a digit in them, runs of five digits or
    more (any run after "#"), and lone words of five to eight capitals.
    """
    text = with_plain_punctuation(text)
    ids = set(_LONE_CAPITALS.findall(text))
    for value in values(text):
        written = value.written
        if value.kind == "id" and not written.startswith("-"):
            is_phone_number = re.fullmatch(r"[\d ()+-]+", written)
            if is_phone_number:
                ids.add(re.sub(r"\D", "", written))
            elif not value.spelt_out or "@" in written or written.isupper():
                ids.add(written)
        elif written.isdigit():
            follows_hash = text[value.start - 1 : value.start] == "#"
            if follows_hash or len(written) >= _FEWEST_ID_DIGITS:
                ids.add(written)
    return frozenset(id.lower() for id in ids)
