"""Writes ISO dates and times as a customer reads them. A time is never moved to another zone."""

import re
from datetime import date, datetime, time, timedelta

from babel.dates import format_date, format_time

from hindgate.core.languages import without_region
from hindgate.policies.wording.locales import locale_of, with_separators, with_wide_spaces

_DATE = r"(?P<date>[1-9]\d{3}-\d\d-\d\d)"
_CLOCK = r"(?P<clock>(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.(?P<fraction>\d+))?)?)"
_OFFSET = r"(?P<offset>[Zz]|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)"
_ZONE = r"\[(?P<zone>[A-Za-z][\w/+-]*)\]"
# 09:00, 09:00:30.25Z or 09:00:00-06:00[America/Chicago]
_TIME = re.compile(f"{_CLOCK}{_OFFSET}?(?:{_ZONE})?", re.ASCII)
_TIMESTAMP = re.compile(f"{_DATE}[Tt ]{_TIME.pattern}", re.ASCII)
_DATE_ALONE = re.compile(_DATE, re.ASCII)


def date_in_words(text: str, language: str = "en") -> str | None:
    """Return an ISO date, or a timestamp's own date, as "January 5, 2027". Else return None."""
    match = _DATE_ALONE.fullmatch(text) or _TIMESTAMP.fullmatch(text)
    if not match:
        return None
    try:
        day = date.fromisoformat(match["date"])
    except ValueError:
        return None
    return with_wide_spaces(format_date(day, "long", locale=locale_of(language)))


def time_in_words(text: str, language: str = "en") -> str | None:
    """Return an ISO time, or a timestamp's time, as "9:00 AM (UTC-06:00)". Else return None.

    Seconds are shown unless they are zero. A time that names no offset or zone is given none.
    Any language but English gets the 24-hour clock.
    """
    match = _TIME.fullmatch(text) or _TIMESTAMP.fullmatch(text)
    if not match:
        return None
    clock = time.fromisoformat(match["clock"])
    # Babel's own patterns have a narrow space before "AM", which not every channel can show.
    if fraction := (match["fraction"] or "").rstrip("0"):
        words = with_separators(f"{clock:%H:%M:%S}.{fraction}", language)
    elif without_region(language) == "en":
        words = format_time(clock, "h:mm:ss a" if clock.second else "h:mm a", locale=locale_of("en"))
    else:
        words = f"{clock:%H:%M:%S}" if clock.second else f"{clock:%H:%M}"
    zone_names = [name for name in (match["zone"], _offset_in_words(match["offset"])) if name]
    return f"{words} ({', '.join(dict.fromkeys(zone_names))})" if zone_names else words


def timestamp_in_words(text: str, language: str = "en") -> str | None:
    """Return an ISO timestamp as "January 5, 2027 at 9:00 AM (UTC-06:00)". Else return None."""
    day = date_in_words(text, language) if _TIMESTAMP.fullmatch(text) else None
    joiner = " at " if without_region(language) == "en" else ", "
    return f"{day}{joiner}{time_in_words(text, language)}" if day else None


def with_timestamps_in_words(text: str) -> str:
    """Return a text with each ISO timestamp in it put into words."""
    return _TIMESTAMP.sub(lambda match: timestamp_in_words(match[0]) or match[0], text)


def iso_part(text: str, part: str) -> str:
    """Return the "date" or the "time" of an ISO timestamp. Any other text or part gives the text."""
    match = _TIMESTAMP.fullmatch(text)
    if match and part == "date":
        return match["date"]
    if match and part == "time":
        return text[match.start("clock") :]
    return text


def _offset_in_words(offset: str | None) -> str | None:
    """Return "UTC" for "Z" or "+00:00", "UTC-06:00" for "-06" or "-0600", and None for None."""
    if offset is None:
        return None
    moment = datetime.fromisoformat(f"2000-01-01T00:00{offset.upper()}")
    return "UTC" if moment.utcoffset() == timedelta(0) else moment.tzname()
