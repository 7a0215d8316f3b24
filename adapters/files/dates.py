"""Reads dates as people and spreadsheets spell them. Nothing is guessed, or depends on today."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal

from dateutil import parser

from hindgate.adapters.files import hour_ranges
from hindgate.core.errors import InputError

DateOrder = Literal["dmy", "mdy"]

_YEAR_LAST = re.compile(  # 14/03/2024, 3.14.24
    r"(?<![\d:./-])(?P<first>\d\d?)(?P<separator>[./-]) ?(?P<second>\d\d?)"
    r"(?P=separator) ?(?P<year>\d{4}|\d\d)(?!\d)"
)
_CLOCK = re.compile(r"\d+:\d+.*?(?=$|\s)")  # 09:00:00+01:00
_SPAN = re.compile(
    r"(?i)^(?:[a-z]+,? )?\d\d? ?[-\u2013] ?\d\d? [a-z]{3}"  # 14-16 March
    r"|[a-z]{3} \d\d? ?[-\u2013] ?\d\d?,? \d{4}"  # March 14-16, 2024
    r"|\d{4}-\d\d-\d\d.*\d[./-]\d\d?[./-]\d\d"  # 2024-03-14 - 16/03/2024
    r"| \d{4}-[12]\d{3}$"  # 0900-1100
)
_CHINESE_DATE = re.compile(r"(\d{4})年(\d\d?)月(\d\d?)日")
_ZONE_WORDS = re.compile(r"(?:GMT|UTC) ?(?=[+-]\d)| \([A-Za-z ]+\)$")  # the GMT of GMT+2, and (CET)
_YEAR_OR_MONTH_NAME = re.compile(r"\d{4}|[A-Za-z]{3}")
_EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_DAY_SECONDS = 86400
_HOUR_SECONDS = 3600
_MOST_CHARS = 100
_FIRST_SHORT_YEAR_OF_1900S = 69


class Dates:
    """Reads the dates of one file.

    Args:
        order: Whether the day or the month comes first, if the user has said.
        among: All the dates of the file. One 14/03/2024 settles the order of every 01/02/2024.

    Attributes:
        range_count: How many of the dates read so far had a range of hours.
    """

    def __init__(self, order: DateOrder | None = None, among: Iterable[str] = ()) -> None:
        texts = list(among)
        self._order = order or _shared_order(texts)
        self._has_clear_range = any(map(_has_clear_range, texts))
        self.range_count = 0

    def read(self, text: str) -> datetime:
        """Return a date in UTC. Raises `InputError` if it is unreadable or ambiguous.

        A time with no zone is taken to be in UTC. A range of hours gives its start.
        """
        try:
            moment = self._parse(text.strip().lstrip("'"))
            if moment.tzinfo:
                return moment.astimezone(UTC)
            return moment.replace(tzinfo=UTC)
        except InputError:
            raise
        except (ValueError, OverflowError):
            hint = "write it as in 2026-03-14 or 2026-03-14T09:00+01:00"
            raise InputError(f"cannot read {text[:40]!r} as a date; {hint}") from None

    def _parse(self, text: str) -> datetime:
        """Return the moment that a number or a written date stands for, or raise `ValueError`."""
        if moment := _parse_number(text):
            return moment
        text = self._without_range_end(text)
        text = _YEAR_LAST.sub(self._to_iso_date, text, count=1)
        text = _CHINESE_DATE.sub(r"\1-\2-\3 ", text)
        text = _ZONE_WORDS.sub("", text)  # dateutil reverses the sign of GMT+2
        return _parse_whole_date(text)

    def _without_range_end(self, text: str) -> str:
        """Return the date with `09:00-17:00` cut to `09:00`, as dateutil takes the end for a zone.

        An end that may be a zone stays, unless the file has a clear range elsewhere. Raises
        `InputError` if both readings then make sense.
        """
        hours = hour_ranges.find_range(text)
        if not hours:
            return text
        if hour_ranges.may_be_zone(hours) and not self._has_clear_range:
            hour_ranges.require_clear_zone(text, hours)
            return text
        self.range_count += 1
        return hour_ranges.keep_start(text, hours)

    def _to_iso_date(self, date: re.Match[str]) -> str:
        """Return `2024-03-14` for a match of `14/03/24`.

        Raises `InputError` if its order is unclear.
        """
        first = int(date["first"])
        second = int(date["second"])
        order = self._order or _evident_order(date)
        if order is None and first != second:
            fix = "give --date-order dmy or mdy, or write it as year-month-day"
            raise InputError(f"{date[0]} could have the day or the month first; {fix}")
        day, month = (first, second) if order == "dmy" else (second, first)
        if month > 12 >= day:
            raise InputError(f"{date[0]} does not fit the date order {order}; correct one of them")
        year = int(date["year"])
        if year < _FIRST_SHORT_YEAR_OF_1900S:
            year += 2000
        elif year < 100:
            year += 1900
        return datetime(year, month, day, tzinfo=UTC).date().isoformat()


def _parse_number(text: str) -> datetime | None:
    """Return the moment of an Excel day number, or of Unix seconds or milliseconds. Else None."""
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        days = float(text.replace(",", "."))
        return _EXCEL_EPOCH + timedelta(seconds=round(days * _DAY_SECONDS))
    if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text), UTC)
    if re.fullmatch(r"\d{13}", text):
        return datetime.fromtimestamp(int(text) / 1000, UTC)
    return None


def _parse_whole_date(text: str) -> datetime:
    """Parse a date with dateutil. Raises `ValueError` wherever dateutil would have to guess."""
    if len(text) > _MOST_CHARS or not _YEAR_OR_MONTH_NAME.search(_CLOCK.sub("", text)):
        raise ValueError("too long, or only short numbers, in an unknown order")
    if _SPAN.search(text):
        raise ValueError("a span, which dateutil would take for one time")
    # dateutil fills a missing part from its default, so two defaults expose one.
    first = parser.parse(text, default=datetime(2000, 1, 1, tzinfo=UTC), tzinfos=_zone_offset)
    second = parser.parse(text, default=datetime(2004, 3, 3, tzinfo=UTC), tzinfos=_zone_offset)
    if first != second:
        raise ValueError("no year, month or day")
    return first


def _has_clear_range(text: str) -> bool:
    """Return whether a date has a range of hours that cannot be a time and its zone."""
    hours = hour_ranges.find_range(text)
    return hours is not None and not hour_ranges.may_be_zone(hours)


def _shared_order(texts: list[str]) -> DateOrder | None:
    """Return the order of day and month that some dates show.

    None if none does, or they disagree.
    """
    matches = (_YEAR_LAST.search(text) for text in texts)
    orders = {_evident_order(date) for date in matches if date} - {None}
    return orders.pop() if len(orders) == 1 else None


def _evident_order(date: re.Match[str]) -> DateOrder | None:
    """Return `dmy` for a match of 14/03/2024, `mdy` for 03/14/2024, and None for 01/02/2024."""
    first = int(date["first"])
    second = int(date["second"])
    if first > 12 >= second:
        return "dmy"
    if second > 12 >= first:
        return "mdy"
    return None


def _zone_offset(name: str | None, offset: int | None) -> int:
    """Return a zone's offset in seconds, for dateutil. A bare name such as CST is refused."""
    if name and offset is None:
        raise InputError(f"the time zone {name} is not known for certain; write its offset, as in +01:00")
    if offset and not -12 * _HOUR_SECONDS <= offset <= 14 * _HOUR_SECONDS:
        raise ValueError("no such time zone")
    return offset or 0
