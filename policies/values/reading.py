"""Finds the values in a text, in order."""

import re
from dataclasses import replace

from hindgate.core.runtime.caching import recent
from hindgate.policies.values import contacts, dates, numbers, zones
from hindgate.policies.values.value import Value

# Each is replaced by one character, so that positions hold.
_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-") | dict.fromkeys("\u00a0\u2007\u2009\u200a\u202f", " ")
)
_THIN_GROUP = re.compile(r"(?<=\d)[\u00a0\u2009\u202f\u2019](?=\d{3}(?!\d))")
DATE_TO_TIME = len(", a las ")
PERIODS = "second|minute|hour|day|week|month|year"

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
_CALLED_ID = re.compile(
    r"(?:#|(?:id|number|code|ref|reference|confirmation|booking|reservation|order|ticket)(?: is)?\W{1,4})$",
    re.IGNORECASE,
)
_CAPITALS = re.compile(r"(?<![A-Z]{2} )\b[A-Z]{5,8}\b(?! [A-Z]{2,}\b)")


def plain(text: str) -> str:
    """The text with ordinary hyphens and spaces."""
    return text if text.isascii() else _THIN_GROUP.sub("'", text).translate(_PLAIN)


def _id(match: re.Match[str]) -> Value:
    name = re.sub(r"^v(?=\d+\.)", "", match[0].lower())
    bare = name if name.startswith("-") else re.sub(r"(?<=[a-z])[-_]|[-_](?=[a-z])", "", name)
    wants = frozenset([name, bare])
    parts = {f"part {digits.lstrip('0')}" for digits in re.findall(r"\d+", match[0])}
    return Value("id", match[0], *match.span(), wants, wants | parts)


def _matched(match: re.Match[str]) -> list[Value]:
    if match["figure"] or match["words"]:
        return [found] if (found := numbers.number(match)) else []
    if match["email"] or match["link"] or match["phone"]:
        return [contacts.contact(match)]
    if match["id"] or match["redacted"]:
        return [_id(match)]
    if match["capitals"]:
        return [_id(match)] if _CALLED_ID.search(match.string[max(0, match.start() - 20) : match.start()]) else []
    if match["ending"]:
        digits = match["ending"]
        return [Value("ending", digits, *match.span("ending"), gives=frozenset([f"part {digits.lstrip('0')}"]))]
    if match["rate"]:
        forms = frozenset([match[0].lower()])
        return [Value("rate", match[0], *match.span(), forms, forms)]
    return dates.moments(match)


def _on_its_day(time: Value, before: Value) -> Value:
    is_beside = before.days and time.start - before.end <= DATE_TO_TIME
    days = [day for reading in before.days[:1] for day in dates.real(*reading)] if is_beside else []
    return replace(time, on=days[0]) if days else time


@recent
def values(text: str) -> tuple[Value, ...]:
    """The values of a text, in order."""
    text = plain(text)
    found: list[Value] = []
    label_end = 0  # the 7 of "UTC-7" belongs to the time before it
    for match in _VALUE.finditer(text):
        for value in _matched(match) if match.start() >= label_end else ():
            if found and found[-1].kind == value.kind == "number":
                found[-1], value = numbers.ranged(found[-1], value, text[found[-1].end : value.start])
            if value.kind == "time":
                named, label_end = zones.label(text, value.end)
                value = replace(value, zones=value.zones or named)
                value = _on_its_day(value, found[-1]) if found else value
            found.append(value)
    return _with_spelt_abroad(found, text)


def _with_spelt_abroad(found: list[Value], text: str) -> tuple[Value, ...]:
    """Return the values in order, with the numbers in another language's words that overlap none of them."""
    if not (spelt := list(numbers.spelt_abroad(text))):
        return tuple(found)
    taken = {place for value in found for place in range(value.start, value.end)}
    apart = [value for value in spelt if taken.isdisjoint(range(value.start, value.end))]
    return tuple(sorted([*found, *apart], key=lambda value: value.start))


def identifiers(text: str) -> frozenset[str]:
    """The ids that a text names, in lower case and without "#".

    They are emails, phone numbers, words with a digit in them, runs of five digits or more (any run after "#"), and
    lone words of five to eight capitals.
    """
    text = plain(text)
    found = set(_CAPITALS.findall(text))
    for value in values(text):
        marked = text[value.start - 1 : value.start] == "#"
        if value.kind == "id" and not value.written.startswith("-"):
            if re.fullmatch(r"[\d ()+-]+", value.written):
                found.add(re.sub(r"\D", "", value.written))
            elif not value.spelt_out or "@" in value.written or value.written.isupper():
                found.add(value.written)
        elif value.written.isdigit() and (marked or len(value.written) >= 5):
            found.add(value.written)
    return frozenset(name.lower() for name in found)
