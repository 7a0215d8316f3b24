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
_RANGE = re.compile(
    r"(?<![\d:./+-])(?P<start>(?P<hour>\d\d?)(?::\d\d){0,2}) ?(?P<half>[ap]\.?m\b\.?)?"
    r"(?P<dash> ?[-\u2010-\u2015] ?|/(?=\d\d:)| (?:to|until) )"
    r"(?P<end>(?P<end_hour>\d\d?)(?::\d\d){0,2})(?![\d:./-]) ?(?P<end_half>[ap]\.?m\b\.?)?",
    re.IGNORECASE,
)
_WESTERN_OFFSET = re.compile(r" ?-(?:\d|(?:0\d|1[0-2])(?::00)?|0[2349]:30)")
_SPAN = re.compile(
    r"(?i)^(?:[a-z]+,? )?\d\d? ?[-\u2013] ?\d\d? [a-z]{3}|[a-z]{3} \d\d? ?[-\u2013] ?\d\d?,? \d{4}"  # 14-16 March
    r"|\d{4}-\d\d-\d\d.*\d[./-]\d\d?[./-]\d\d"
    r"| \d{4}-[12]\d{3}$"  # 0900-1100
)
_EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


class Dates:
    """Reads the dates of one file. `among` is all of them: one 14/03/2024 settles every 01/02/2024."""

    def __init__(self, order: DateOrder | None = None, among: Iterable[str] = ()) -> None:
        texts = list(among)
        shown = {_order(found) for text in texts if (found := _YEAR_LAST.search(text))} - {None}
        self._order = order or (shown.pop() if len(shown) == 1 else None)
        self._has_ranges = any((found := _range(text)) and not _may_be_offset(found) for text in texts)
        self.ranges = 0

    def read(self, text: str) -> datetime:
        """In UTC, which a time with no zone is taken to be. A range of hours gives its start, and adds to `ranges`."""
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
        text = _YEAR_LAST.sub(self._year_first, self._without_end(text), count=1)
        text = re.sub(r"(\d{4})年(\d\d?)月(\d\d?)日", r"\1-\2-\3 ", text)
        text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)| \([A-Za-z ]+\)$", "", text)  # dateutil reverses GMT+2
        if len(text) > 100 or not re.search(r"\d{4}|[A-Za-z]{3}", _CLOCK.sub("", text)):
            raise ValueError("too long, or only short numbers, in an unknown order")
        if _SPAN.search(text):
            raise ValueError("a span, which dateutil would take for one time")
        # dateutil fills a missing part from its default, so two defaults expose one.
        defaults = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        first, second = (parser.parse(text, default=default, tzinfos=_zone) for default in defaults)
        if first != second:
            raise ValueError("no year, month or day")
        return first

    def _without_end(self, text: str) -> str:
        """dateutil takes the end of 09:00-17:00 for a time zone."""
        if not (found := _range(text)):
            return text
        if _may_be_offset(found) and not self._has_ranges:
            start, end = int(found["hour"]), int(found["end_hour"])
            overnight = start + end >= 24 and not re.match(r"\d{4}-", text)
            if end <= start and not overnight:
                return text
            first, last = found["start"], found["end"]
            fix = f"write {first} to {last}, or {first} UTC-{last}"
            raise InputError(f"{found[0].strip()} could be a range of hours or a time and its zone; {fix}")
        half = found["half"] or ""
        if found["end_half"] and not half and int(found["hour"]) <= 12:  # 2-4 pm, or 9-5 pm
            crosses_noon = int(found["hour"]) % 12 > int(found["end_hour"]) % 12
            half = "am" if (found["end_half"][0] in "aA") != crosses_noon else "pm"
        self.ranges += 1
        return f"{text[: found.start()]}{found['start']} {half} {text[found.end() :]}".strip()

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


def _range(text: str) -> re.Match[str] | None:
    """Two times of day, unless the form is that of a time and its zone: T09:00-05:00, 09:00:00-05 or 09:00 -05:00."""
    for found in _RANGE.finditer(text):
        if ":" not in found["start"] and not found["half"]:  # the 2 of 2-4 pm, but not of March 2 - 4 pm
            after_year = re.search(r"(?:\d{4}|[./-]\d\d),? (?:at |from )?$", text[: found.start()])
            if not (found["end_half"] and after_year):
                continue
        by_machine = found["start"].count(":") == 2 or text[: found.start()].endswith("T") or found["dash"] == " -"
        return None if by_machine and _may_be_offset(found) else found
    return None


def _may_be_offset(found: re.Match[str]) -> bool:
    return not found["end_half"] and bool(_WESTERN_OFFSET.fullmatch(found["dash"] + found["end"]))


def _order(found: re.Match[str]) -> DateOrder | None:
    first, second = int(found[1]), int(found[3])
    if first > 12 >= second:
        return "dmy"
    return "mdy" if second > 12 >= first else None


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise InputError(f"the time zone {name} is not known for certain; write its offset, as in +01:00")
    if offset and not -12 * 3600 <= offset <= 14 * 3600:
        raise ValueError("no such time zone")
    return offset or 0
