"""Finds the values in a text, in one pass."""

import functools
import re

from hindgate.policies.values import dates, numbers
from hindgate.policies.values.value import Value

# Each is replaced by one character, so that positions hold.
_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-") | dict.fromkeys("\u00a0\u2007\u2009\u200a\u202f", " ")
)
_THIN_GROUP = re.compile(r"(?<=\d)[\u00a0\u2009\u202f\u2019](?=\d{3}(?!\d))")
PERIODS = "second|minute|hour|day|week|month|year"

_VALUE = re.compile(
    rf"""(?=\S)(?!(?<=[a-z])[a-z])(?:  # no value starts between two letters
        (?P<email><redacted\ \w{{1,30}}> | (?<![\w.+-])[\w.+-]{{1,64}}+@[\w.-]{{1,200}}\w)
      | {dates.PATTERN}
      | \bper\ (?P<rate>{PERIODS})\b
      | (?:\b(?:end(?:ing|s)(?:\ (?:in|with))?|last\ (?:four|4)(?:\ digits)?):?\ [*.\u2026]{{0,4}}
          | (?<![*\u2022])[*\u2022]{{2,12}}\ ?|\bx{{3,12}}-?) (?P<ending>\d{{3,20}})\b(?![-:/,.]\d)
      | (?P<phone>(?<![\w.-])(?:\+\d{{1,3}}[\ -]?)?
          (?:\(\d{{3}}\)\ ?\d{{3}}-\d{{4}}|\d{{1,4}}(?:-\d{{3,6}}){{2,5}})(?!\d))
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
    if match["phone"]:
        name = re.sub(r"\D", "", name)
    bare = name if name.startswith("-") or match["email"] else re.sub(r"(?<=[a-z])[-_]|[-_](?=[a-z])", "", name)
    wants = frozenset([name, bare, name[-10:]] if match["phone"] else [name, bare])
    parts = {f"part {digits.lstrip('0')}" for digits in re.findall(r"\d+", match[0])}
    return Value("id", match[0], *match.span(), wants, wants | parts)


def _matched(match: re.Match[str]) -> list[Value]:
    if match["figure"] or match["words"]:
        return [found] if (found := numbers.number(match)) else []
    if match["id"] or match["email"] or match["phone"]:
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


@functools.lru_cache(maxsize=4096)
def values(text: str) -> tuple[Value, ...]:
    """The values of a text, in order."""
    text = plain(text)
    found: list[Value] = []
    for match in _VALUE.finditer(text):
        for value in _matched(match):
            if found and found[-1].kind == value.kind == "number":
                found[-1], value = numbers.ranged(found[-1], value, text[found[-1].end : value.start])
            found.append(value)
    return tuple(found)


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
