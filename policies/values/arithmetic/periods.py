"""Moves a date by a period, and finds the days of the month that a text names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

from dateutil.relativedelta import relativedelta
from text_to_num import alpha2digit  # type: ignore[import-untyped]

from hindgate.core.runtime.caching import recent
from hindgate.core.text.sentences import STOP_WORDS
from hindgate.policies.values.measures import unit_seconds
from hindgate.policies.values.value import Value

LAST_DAY = -1
"""Stands for "the last day of the month"."""
_SATURDAY = 5
_MOST_BUSINESS_DAYS = 100
_BUSINESS = re.compile(r"business|working", re.IGNORECASE)
# "the first of the month": the ordinal is group 1, and the word after it group 2.
_ORDINAL = re.compile(r"\b(?:the|every|each) ([\w-]{1,14}(?:st|nd|rd|th)|end)\b(?: day\b)?(?: (\w+)(?: \w+){0,3})?")
# `"billing_day": 15`
_DAY_FIELD = re.compile(r'[_"]day(?:_of_month)?": ?(\d\d?)\b')


def in_minutes(period: Value) -> Decimal:
    """Return the length of a period in minutes, without its sign. Zero if it is no period."""
    return period.size * (unit_seconds(period.units) or 0) / 60


def _add_business_days(start: date, count: int, direction: int) -> date:
    """Return the day that is `count` weekdays after the start (direction 1) or before it (-1)."""
    day = start
    while count:
        day += timedelta(days=direction)
        if day.weekday() < _SATURDAY:
            count -= 1
    return day


def shift_both_ways(start: date, period: Value, field: str = "") -> Iterator[date]:
    """Yield the day that lies a period after the start, then the day that lies it before.

    Weekends are left out if the period, or the name of its `field`, says business days. Hours
    count only if they make whole days.
    """
    count = int(period.size)
    days_and_months_by_unit = {
        "hour": (0 if count % 24 else count // 24, 0),
        "day": (count, 0),
        "week": (7 * count, 0),
        "month": (0, count),
        "year": (0, 12 * count),
    }
    skips_weekends = (
        "day" in period.units and count <= _MOST_BUSINESS_DAYS and _BUSINESS.search(f"{period.written} {field}")
    )
    for unit in period.units:
        days, months = days_and_months_by_unit.get(unit, (0, 0))
        if not days and not months:
            continue
        for direction in (1, -1):
            with suppress(ValueError, OverflowError):  # the day may lie outside the calendar
                if skips_weekends:
                    yield _add_business_days(start, count, direction)
                else:
                    yield start + relativedelta(days=direction * days, months=direction * months)


@recent
def find_days_of_month(text: str) -> frozenset[int]:
    """Return the days of the month that a text names.

    "On the first of the month" gives 1, "the 21st." gives 21, and "the end of the month" gives
    `LAST_DAY`. "The first floor" gives nothing.
    """
    days = set(map(int, _DAY_FIELD.findall(text)))
    for match in _ORDINAL.finditer(text.lower()):
        ordinal, next_word = match.groups()
        is_of_month = "month" in match[0]
        has_no_noun = not next_word or (next_word in STOP_WORDS and next_word != "of")
        if ordinal in ("last", "end"):
            if is_of_month:
                days.add(LAST_DAY)
        elif is_of_month or has_no_noun:
            in_figures = alpha2digit(ordinal, "en", threshold=0)  # "first" becomes "1st"
            days.update(map(int, re.findall(r"\b\d\d?(?=[a-z])", in_figures)))
    return frozenset(days)
