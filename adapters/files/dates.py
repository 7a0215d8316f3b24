"""Dates as people and spreadsheets spell them. Nothing is guessed, and nothing depends on today."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal

from dateutil import parser

from hindgate.core.errors import InputError

DateOrder = Literal["dmy", "mdy"]

_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_CLOCK = re.compile(r"\d+:\d+.*?(?=$|\s)")
_EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


class Dates:
    """Reads the dates of one file. `among` is all of them: one 14/03/2024 settles every 01/02/2024."""

    def __init__(self, order: DateOrder | None = None, among: Iterable[str] = ()) -> None:
        shown = {_order(found) for text in among if (found := _YEAR_LAST.search(text))} - {None}
        self._order = order or (shown.pop() if len(shown) == 1 else None)

    def read(self, text: str) -> datetime:
        """In UTC, which a time with no zone is taken to be."""
        try:
            moment = self._moment(text.strip().lstrip("'"))
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except InputError:
            raise
        except (ValueError, OverflowError):
            hint = "write it as in 2026-03-14 or 2026-03-14T09:00+01:00"
            raise InputError(f"cannot read {text[:40]!r} as a date; {hint}") from None

    def _moment(self, text: str) -> datetime:
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            return _EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
        if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
            return datetime.fromtimestamp(float(text), UTC)
        if re.fullmatch(r"\d{13}", text):
            return datetime.fromtimestamp(int(text) / 1000, UTC)
        text = _YEAR_LAST.sub(self._year_first, text, count=1)
        text = re.sub(r"(\d{4})年(\d\d?)月(\d\d?)日", r"\1-\2-\3 ", text)
        text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)| \([A-Za-z ]+\)$", "", text)  # dateutil reverses GMT+2
        if len(text) > 100 or not re.search(r"\d{4}|[A-Za-z]{3}", _CLOCK.sub("", text)):
            raise ValueError("too long, or only short numbers, in an unknown order")
        # dateutil fills a missing part from its default, so two defaults expose one.
        defaults = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        first, second = (parser.parse(text, default=default, tzinfos=_zone) for default in defaults)
        if first != second:
            raise ValueError("no year, month or day")
        return first

    def _year_first(self, found: re.Match[str]) -> str:
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        order = self._order or _order(found)
        if order is None and first != second:
            fix = "give --date-order dmy or mdy, or write it as year-month-day"
            raise InputError(f"{found[0]} could have the day or the month first; {fix}")
        day, month = (first, second) if order == "dmy" else (second, first)
        if month > 12 >= day:
            raise InputError(f"{found[0]} does not fit the date order {order}; correct one of them")
        if year < 100:
            year += 2000 if year < 69 else 1900
        return datetime(year, month, day, tzinfo=UTC).date().isoformat()


def _order(found: re.Match[str]) -> DateOrder | None:
    first, second = int(found[1]), int(found[3])
    if first > 12 >= second:
        return "dmy"
    return "mdy" if second > 12 >= first else None


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise InputError(f"the time zone {name} is not known for certain; write its offset, as in +01:00")
    return offset or 0
