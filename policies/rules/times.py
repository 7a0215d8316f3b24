"""Timestamps and durations in rules: parsing them, adding them, and taking their parts."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hindgate.policies.rules.kinds import Duration, Misuse, OutOfRange, Timestamp

SECOND = 10**9
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS_1_TO_9999 = range(-62_135_596_800 * SECOND, 253_402_300_800 * SECOND)
_DURATIONS = range(-(2**63), 2**63)
_UNITS = {"ns": 1, "us": 1000, "µs": 1000, "μs": 1000, "ms": 10**6, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND}
# 1.5h
_TERM = re.compile(rf"(\d+(?:\.\d*)?|\.\d+)({'|'.join(_UNITS)})", re.ASCII)
# -1h30m
_DURATION = re.compile(rf"[+-]?(0|({_TERM.pattern})+)", re.ASCII)
# 2030-01-31T09:00:00.25+01:00
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d)(?:\.(\d+))?([Zz]|[+-]\d\d:[0-5]\d)", re.ASCII)
# -05:00
_OFFSET = re.compile(r"([+-]?)([01]\d|2[0-3]):([0-5]\d)", re.ASCII)

# CEL counts from 0, but for the year and `getDate`. Its week starts on Sunday.
TIMESTAMP_PARTS: dict[str, Callable[[datetime], int]] = {
    "getFullYear": lambda moment: moment.year,
    "getMonth": lambda moment: moment.month - 1,
    "getDate": lambda moment: moment.day,
    "getDayOfMonth": lambda moment: moment.day - 1,
    "getDayOfYear": lambda moment: moment.timetuple().tm_yday - 1,
    "getDayOfWeek": lambda moment: moment.isoweekday() % 7,
    "getHours": lambda moment: moment.hour,
    "getMinutes": lambda moment: moment.minute,
    "getSeconds": lambda moment: moment.second,
    "getMilliseconds": lambda moment: moment.microsecond // 1000,
}
DURATION_PARTS: dict[str, Callable[[int], int]] = {
    "getHours": lambda nanoseconds: nanoseconds // _UNITS["h"],
    "getMinutes": lambda nanoseconds: nanoseconds // _UNITS["m"],
    "getSeconds": lambda nanoseconds: nanoseconds // SECOND,
    "getMilliseconds": lambda nanoseconds: nanoseconds % SECOND // _UNITS["ms"],
}


def timestamp(nanoseconds: int) -> Timestamp:
    """Return the instant this long after the start of 1970.

    Raises `OutOfRange` past CEL's limits.
    """
    if nanoseconds not in _YEARS_1_TO_9999:
        raise OutOfRange("is outside the years 1 to 9999")
    return Timestamp(nanoseconds)


def duration(nanoseconds: int) -> Duration:
    """Return a duration of this length. Raises `OutOfRange` past CEL's limits."""
    if nanoseconds not in _DURATIONS:
        raise OutOfRange("is longer than a duration can be, which is 292 years")
    return Duration(nanoseconds)


def from_datetime(moment: datetime) -> Timestamp:
    """Return a datetime's instant. One with no zone is in UTC."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return timestamp((moment - _EPOCH) // timedelta(microseconds=1) * 1000)


def parse_timestamp(text: str) -> Timestamp | None:
    """Return the instant that RFC 3339 text gives, or None for any other text."""
    match = _TIMESTAMP.fullmatch(text)
    if not match:
        return None
    to_the_second, fraction, offset = match.groups("")
    try:
        start = from_datetime(datetime.fromisoformat(to_the_second + offset.upper()))
    except (ValueError, OutOfRange):
        return None
    return Timestamp(start.nanoseconds + int(fraction[:9].ljust(9, "0")))


def parse_duration(text: str) -> Duration | None:
    """Return the duration that a text such as "1h30m" spells, or None if none or too long."""
    if not _DURATION.fullmatch(text):
        return None
    length = sum(int(Fraction(Decimal(number)) * _UNITS[unit]) for number, unit in _TERM.findall(text))
    if text.startswith("-"):
        length = -length
    return Duration(length) if length in _DURATIONS else None


def parse(text: str) -> Timestamp | Duration | None:
    """Return the timestamp or duration that text spells, if any."""
    return parse_timestamp(text) or parse_duration(text)


def as_text(value: Timestamp | Duration) -> str:
    """Return what `string()` gives: "2030-01-31T09:00:00Z", always in UTC, or "5400s"."""
    if isinstance(value, Timestamp):
        to_the_second = _in_zone(value, UTC).replace(tzinfo=None).isoformat(timespec="seconds")
        return f"{to_the_second}{_fraction(value.nanoseconds)}Z"
    sign = "-" if value.nanoseconds < 0 else ""
    length = abs(value.nanoseconds)
    return f"{sign}{length // SECOND}{_fraction(length)}s"


def _fraction(nanoseconds: int) -> str:
    """Return the part of a time that is under a second, as ".25", or "" if there is none."""
    return f".{nanoseconds % SECOND:09}".rstrip("0").rstrip(".")


def arithmetic(sign: str, left: object, right: object) -> Timestamp | Duration | None:
    """Return a sum or difference of times, or None if CEL has no such operation."""
    match left, sign, right:
        case (Timestamp(one), "+", Duration(other)) | (Duration(one), "+", Timestamp(other)):
            return timestamp(one + other)
        case Timestamp(one), "-", Duration(other):
            return timestamp(one - other)
        case Duration(one), "+", Duration(other):
            return duration(one + other)
        case (Timestamp(one), "-", Timestamp(other)) | (Duration(one), "-", Duration(other)):
            return duration(one - other)
    return None


def _zone(name: str) -> tzinfo:
    """Return the time zone for "America/New_York" or "-05:00". Raises `Misuse` if there is none."""
    if match := _OFFSET.fullmatch(name):
        sign, hours, minutes = match.groups()
        offset = timedelta(hours=int(hours), minutes=int(minutes))
        return timezone(-offset if sign == "-" else offset)
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Misuse('needs a time zone such as "America/New_York" or "-05:00"') from None


def _in_zone(value: Timestamp, zone: tzinfo) -> datetime:
    """Return an instant as a datetime in a zone.

    Raises `OutOfRange` outside the years 1 to 9999.
    """
    try:
        return (_EPOCH + timedelta(microseconds=value.nanoseconds // 1000)).astimezone(zone)
    except OverflowError:
        raise OutOfRange("is outside the years 1 to 9999") from None


def timestamp_part(method: str, value: Timestamp, zone: str = "+00:00") -> int:
    """Return what a method such as `getHours` gives for an instant, on the clocks of a zone."""
    return TIMESTAMP_PARTS[method](_in_zone(value, _zone(zone)))


def duration_part(method: str, value: Duration) -> int:
    """Return what a method such as `getHours` gives for a duration, rounded towards zero."""
    part = DURATION_PARTS[method](abs(value.nanoseconds))
    return -part if value.nanoseconds < 0 else part
