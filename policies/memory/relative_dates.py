"""Reading a note's "tomorrow" as the day after it was written. The words are English."""

import re
from datetime import date
from typing import NamedTuple

from dateutil.relativedelta import relativedelta, weekday
from text_to_num import text2num  # type: ignore[import-untyped]

from hindgate.policies.values.parsers.dates import WEEKDAYS

_DAY_OFFSETS = {
    "the day before yesterday": -2,
    "the day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "tomorrow": 1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
}
_NEAR_DAYS = {-1: "yesterday", 0: "today", 1: "tomorrow"}
_STEPS = {"last": -1, "this": 0, "next": 1}

_PREPOSITION = r"(?P<preposition>(?:by|until|till|from|for|of|since|before|after|on|in) )"
_NAMED_DAY = rf"(?P<day>{'|'.join(_DAY_OFFSETS)})"
# "next week" or "last Friday", but not "the last week" or "last Friday of May"
_LAST_OR_NEXT = (
    r"(?<!the )(?<!my )(?<!our )(?P<step>last|this|next) "
    rf"(?P<unit>week|month|year|{'|'.join(WEEKDAYS)})(?! of\b)"
)
_COUNT = r"a|one|two|three|four|five|six|seven|eight|nine|ten|\d{1,3}"
# "two weeks ago", but not the end of "twenty-two weeks ago"
_AGO = rf"(?<![\w-]{{2}}ty[ -])(?P<count>{_COUNT}) (?P<counted_unit>day|week|month|year)s? ago"
_POSSESSIVE = r"(?P<possessive>['\u2019]s)"
_RELATIVE = re.compile(
    rf"\b{_PREPOSITION}?(?P<phrase>{_NAMED_DAY}|{_LAST_OR_NEXT}|{_AGO})\b{_POSSESSIVE}?",
    re.IGNORECASE,
)


class _Period(NamedTuple):
    """A day, week, month or year, given as that unit and any day in it."""

    unit: str
    day: date


def is_relative(text: str) -> bool:
    """Return whether the text has a relative date, such as "tomorrow" or "two weeks ago"."""
    return _RELATIVE.search(text) is not None


def anchored(text: str, written: date, today: date) -> tuple[str, tuple[str, ...]]:
    """Rewrite a note's relative dates, so that it means today what it meant when it was written.

    "It ships tomorrow", written on 1 May 2025 and read a month later, becomes "It ships on Friday 2
    May 2025". A named day that still means the same, "today" apart, gets its date in brackets.

    Returns:
        The new text, and the phrases that were replaced because they would now mean another time.
    """
    lapsed_phrases = []

    def rewrite(match: re.Match[str]) -> str:
        """Return the words to put in place of one relative date."""
        try:
            period = _period_meant(match, written)
        except (OverflowError, ValueError):  # before the year 1
            return match[0]
        period_name = _name_period(period)
        if period_name != _name_period(_period_meant(match, today)):
            lapsed_phrases.append(match["phrase"].lower())
            return _reword_lapsed(match, period, today)
        if period.unit == "day" and match["day"] != "today":
            return f"{match[0]} ({period_name})"
        return match[0]

    return _RELATIVE.sub(rewrite, text), tuple(lapsed_phrases)


def _reword_lapsed(match: re.Match[str], period: _Period, today: date) -> str:
    """Return words for `period`, to replace a matched relative date that no longer means it.

    For example "in May 2025", "by Friday 2 May 2025" or "yesterday (Friday 2 May 2025)".
    """
    period_name = _name_period(period)
    preposition = match["preposition"] or ""
    possessive = match["possessive"] or ""
    days_from_today = (period.day - today).days
    if period.unit == "day" and days_from_today in _NEAR_DAYS:
        return f"{preposition}{_NEAR_DAYS[days_from_today]}{possessive} ({period_name})"
    if not preposition and not possessive:
        preposition = "on " if period.unit == "day" else "in "
    return f"{preposition}{period_name}{possessive}"


def _period_meant(match: re.Match[str], said_on: date) -> _Period:
    """Return the period that a matched relative date means, if it is said on the given day."""
    if match["day"]:
        return _Period("day", said_on + relativedelta(days=_DAY_OFFSETS[match["day"].lower()]))
    if match["count"]:
        unit = match["counted_unit"].lower()
        step = -_parse_count(match["count"].lower())
    else:
        unit = match["unit"].lower()
        step = _STEPS[match["step"].lower()]
    if unit in WEEKDAYS:
        # "This Friday" may be the same day. "Next Friday" and "last Friday" may not.
        nearest = weekday(WEEKDAYS.index(unit), step or 1)
        return _Period("day", said_on + relativedelta(days=step, weekday=nearest))
    return _Period(unit, said_on + relativedelta(**{f"{unit}s": step}))  # type: ignore[arg-type]


def _parse_count(count: str) -> int:
    """Return the number that "3", "three" or "a" stands for."""
    if count.isdigit():
        return int(count)
    if count == "a":
        return 1
    return int(text2num(count, "en"))


def _name_period(period: _Period) -> str:
    """Return "Friday 2 May 2025", "the week of Monday 28 April 2025", "May 2025" or "2025"."""
    day = period.day
    if period.unit == "day":
        return _name_day(day)
    if period.unit == "week":
        monday = day - relativedelta(days=day.weekday())
        return f"the week of {_name_day(monday)}"
    if period.unit == "month":
        return f"{day:%B %Y}"
    return f"{day:%Y}"


def _name_day(day: date) -> str:
    """Return a day in the form "Friday 2 May 2025"."""
    return f"{day:%A} {day.day} {day:%B %Y}"
