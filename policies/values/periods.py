"""Moves a date by a period, and finds the days of the month that a text names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta
from text_to_num import alpha2digit  # type: ignore[import-untyped]

from hindgate.core.runtime.caching import recent
from hindgate.core.text.sentences import STOP_WORDS
from hindgate.policies.values.value import Value

LAST_DAY = -1
_MOST_WORKING_DAYS = 100
_WORKING = re.compile(r"business|working", re.IGNORECASE)
_NTH = re.compile(r"\b(?:the|every|each) ([\w-]{1,14}(?:st|nd|rd|th)|end)\b(?: day\b)?(?: (\w+)(?: \w+){0,3})?")
_DAY_FIELD = re.compile(r'[_"]day(?:_of_month)?": ?(\d\d?)\b')


def _working(start: date, count: int, sign: int) -> date:
    while count:
        start += timedelta(days=sign)
        count -= start.weekday() < 5
    return start


def moved(start: date, span: Value, label: str = "") -> Iterator[date]:
    """The days that lie the span after and before the start. Business days leave out weekends."""
    count = int(span.size)
    lengths = {"day": (count, 0), "week": (7 * count, 0), "month": (0, count), "year": (0, 12 * count)}
    lengths["hour"] = (0 if count % 24 else count // 24, 0)
    is_working = "day" in span.units and count <= _MOST_WORKING_DAYS and _WORKING.search(f"{span.written} {label}")
    for days, months in (lengths[unit] for unit in span.units if unit in lengths):
        for sign in (1, -1) if days or months else ():
            with suppress(ValueError, OverflowError):
                step = relativedelta(days=sign * days, months=sign * months)
                yield _working(start, count, sign) if is_working else start + step


@recent
def days_of_month(text: str) -> frozenset[int]:
    """The 1 of "on the first of the month", the 21 of "the 21st." and `LAST_DAY`, but nothing of "the first floor"."""
    found = set(map(int, _DAY_FIELD.findall(text)))
    for match in _NTH.finditer(text.lower()):
        is_of_month = "month" in match[0]
        if match[1] in ("last", "end"):
            found |= {LAST_DAY} if is_of_month else set()
        elif is_of_month or not match[2] or (match[2] in STOP_WORDS and match[2] != "of"):
            found.update(map(int, re.findall(r"\b\d\d?(?=[a-z])", alpha2digit(match[1], "en", threshold=0))))
    return frozenset(found)
