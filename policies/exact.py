"""Numbers, dates, units, ids and commands, compared in code because models pass 8 pm for 7 pm."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

from hindgate.core.text import recent

_NUMBER_WORDS = {
    word: value
    for value, word in enumerate(
        re.findall(
            r"\w+",
            "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
            "sixteen seventeen eighteen nineteen twenty",
        )
    )
} | {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90, "hundred": 100, "dozen": 12}
_MONTHS = re.findall(r"\w+", "january february march april may june july august september october november december")
_UNITS = {
    spelling: names.split()[0]
    for names in (
        "ms millisecond", "second sec s", "minute min", "hour hr h", "day", "week", "month", "year yr",
        "kb kilobyte", "mb megabyte", "gb gigabyte", "tb terabyte", "% percent", "km kilometer kilometre",
        "mile", "kg kilogram", "g gram", "mg milligram", "$ dollar usd", "\u20ac euro eur", "\u00a3 gbp",
    )
    for spelling in names.split()
}  # fmt: skip
CURRENCIES = "$\u20ac\u00a3"
_CENTS = re.compile(r"_cents\W+(\d+)")
_WEEKDAYS = {day[:3]: day for day in re.findall(r"\w+", "monday tuesday wednesday thursday friday saturday sunday")}
_SCALES = {"k": 1000, "thousand": 1000, "million": 10**6, "billion": 10**9}
_MONTH = "|".join(f"{month[:3]}(?:{month[3:]})?" for month in _MONTHS)

_CODE = re.compile(r"```\w*\n?(.*?)```|`([^`\n]+)`", re.DOTALL)
_VALUE = re.compile(
    rf"""(?P<iso>\b\d{{4}}-\d\d-\d\d)(?:T(?=\d))?
      | \b(?P<day>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?(?P<month>{_MONTH})\b(?:,?\ (?P<year>\d{{4}})\b)?
      | \b(?P<month2>{_MONTH})\.?\ (?P<day2>\d\d?)(?:st|nd|rd|th)?\b(?:,?\ (?P<year2>\d{{4}})\b)?
      | (?P<hour>\d\d?)(?::(?P<minute>\d\d))?\ ?(?P<half>[ap])\.?m\b
      | (?P<hour24>\d\d?):(?P<minute24>\d\d)(?::\d\d)?
      | \b(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day)
      | \bper\ (?P<rate>second|minute|hour|day|week|month|year)\b
      | (?P<id><redacted\ \w+> | (?<![\w-])--?[a-z][\w-]*(?<=\w) | [\w.+-]+@[\w.-]+\w | \b\d+(?:\.\d+){{2,}}
          | \b[a-z][\w./-]*[\d_](?:[\w./-]*\w)? | \b\d+[a-z]+\d\w*)
      | (?:(?P<currency>[$\u20ac\u00a3])\ ?)?(?P<number>\d+(?:,\d{{3}})*(?:\.\d+)?|\b(?:{"|".join(_NUMBER_WORDS)})\b)
          (?:\ ?(?P<scale>{"|".join(_SCALES)})\b)?
          (?:[\ -]?(?P<unit>%|(?:{"|".join(u for u in _UNITS if u.isalpha())})(?=s?\b)))?""",
    re.IGNORECASE | re.VERBOSE,
)


def _month(name: str) -> int:
    return [month[:3] for month in _MONTHS].index(name[:3].lower()) + 1


def _forms(match: re.Match[str]) -> list[str]:
    """A value's canonical form, then the looser forms that it also establishes."""
    if match["iso"]:
        year, month, day = map(int, match["iso"].split("-"))
        return [f"date {month}/{day} {year}", f"date {month}/{day}", str(year), str(day)]
    if name := match["month"] or match["month2"]:
        day = int(match["day"] or match["day2"])
        date, written = f"date {_month(name)}/{day}", match["year"] or match["year2"]
        return [f"{date} {written}", date, written, str(day)] if written else [date, f"{date} ?", str(day)]
    if match["half"]:
        hour = int(match["hour"]) % 12 + 12 * (match["half"].lower() == "p")
        return [
            f"time {hour}:{match['minute'] or '00'}",
            match["hour"],
            f"time {match['hour']}:{match['minute']}",
        ]
    if match["hour24"]:
        return [f"time {int(match['hour24'])}:{match['minute24']}"]
    if word := match["weekday"] or match["rate"] or match["id"]:
        return [
            f"per {word.lower()}" if match["rate"] else re.sub(r"^v(?=\d)", "", word.lower()),
            *re.findall(r"\d+", word),
        ]
    figure = match["number"].lower().replace(",", "")
    number = Decimal(_NUMBER_WORDS.get(figure, figure)) * _SCALES.get((match["scale"] or "").lower(), 1)
    amount = f"{number.normalize():f}"
    unit = match["currency"] or _UNITS.get((match["unit"] or "").lower())
    return [f"{amount} {unit}", amount] if unit else [amount, f"{amount} ?"]


@recent
def _established(text: str) -> frozenset[str]:
    prose = _CENTS.sub("", text)  # 2550 cents must not establish $2,550
    forms = {form for match in _VALUE.finditer(prose) for form in _forms(match)}
    forms |= {_WEEKDAYS[day.lower()] for day in re.findall(r"\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:s|rs?)?\b", text)}
    forms |= {str(length) for length in _list_lengths(text)}
    for rate in re.findall(r"(?:/|\b(?:an?|each|every) )(second|minute|hour|day|week|month|year)", text.lower()):
        forms.add(f"per {rate}")
    for word, rate in (("hourly", "hour"), ("daily", "day"), ("weekly", "week"), ("monthly", "month"),
                       ("yearly", "year"), ("annual", "year")):  # fmt: skip
        if word in text.lower():
            forms.add(f"per {rate}")
    for cents in _CENTS.findall(text):
        forms.add(f"{(Decimal(cents) / 100).normalize():f} ?")
    return frozenset(forms | {re.sub(r"[^\w.-]", "", word).strip(".") for word in prose.lower().split()})


def _list_lengths(text: str) -> list[int]:
    """A record with three items establishes "3 items"."""
    lengths: list[int] = []

    def note(fields: dict[str, object]) -> None:
        lengths.extend(len(value) for value in fields.values() if isinstance(value, list))

    with suppress(ValueError, RecursionError):
        if isinstance(whole := json.loads(text, object_hook=note), list):
            lengths.append(len(whole))
    return [*range(1, max(lengths, default=0) + 1)]  # and "2 mugs" among them


def commands(text: str) -> list[str]:
    return [" ".join((block or inline).split()) for block, inline in _CODE.findall(text)]


@recent
def _stated(claim: str) -> tuple[tuple[str, frozenset[str]], ...]:
    """Each value in the claim as it is written, with the forms that would establish it."""
    prose = _CODE.sub(" ", claim)
    if re.search(r"(?:^|: )1[.)] ", prose):  # a list run into one line: its numbers are only marks
        prose = re.sub(r"(?<!\S)\d\d?[.)](?= |$)", " ", prose)
    stated = []
    for match in _VALUE.finditer(prose):
        # A spelt-out number without a unit is as often a pronoun, or a count that the writer made.
        if not (match["number"] or "").isalpha() or match["unit"]:
            form = _forms(match)[0]
            # Evidence that gives no unit, or no year, fits any.
            loose = f"{form.split()[0]} ?" if match["number"] else re.sub(r"^(date \S+) \d+$", r"\1 ?", form)
            stated.append((match[0].strip(), frozenset([form, loose])))
    return tuple(stated)


def unsupported(claim: str, evidence: Sequence[str]) -> list[str]:
    """The commands and values in a claim that no text of the evidence holds, as the claim wrote them."""

    def quoted(command: str) -> bool:
        whole = rf"(?<![\w-]){re.escape(command)}(?![\w/-])"
        return any(re.search(whole, " ".join(text.split())) for text in evidence)

    missing = [command for command in commands(claim) if not quoted(command)]
    return missing + [text for text, forms in _stated(claim) if not any(forms & _established(e) for e in evidence)]


def differing(claim: str, source: str, evidence: Sequence[str]) -> str | None:
    """A measure in the claim that the evidence lacks, where the source gives another in the same unit."""

    def units(text: str) -> dict[str, str]:
        measures = ((match[0].strip(), _forms(match)[0]) for match in _VALUE.finditer(text) if match["number"])
        return {written: form.split()[1] for written, form in measures if " " in form}

    missing, theirs = unsupported(claim, evidence), units(source).values()
    return next((written for written, unit in units(claim).items() if written in missing and unit in theirs), None)
