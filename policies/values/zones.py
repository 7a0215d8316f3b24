"""Time zones: the ones that a text names, and whether two times are told in the same one."""

import functools
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from hindgate.core.runtime.caching import recent

Zones = tuple[tzinfo, ...]
"""What a label may mean: "IST" is the time of India, Ireland or Israel. Empty for a time with no label."""

# People write "EST" all year, so a name stands for a place and not for an offset.
_NAMES = {
    "America/New_York": "ET EST EDT Eastern",
    "America/Chicago": "CT CST CDT Central",
    "America/Denver": "MT MST MDT Mountain",
    "America/Phoenix": "MST",
    "America/Los_Angeles": "PT PST PDT Pacific",
    "America/Anchorage": "AKST AKDT",
    "America/Halifax": "AST ADT Atlantic",
    "America/Sao_Paulo": "BRT",
    "Pacific/Honolulu": "HST",
    "Pacific/Auckland": "NZST NZDT",
    "Europe/London": "BST",
    "Europe/Dublin": "IST",
    "Europe/Lisbon": "WET WEST",
    "Europe/Berlin": "CET CEST MEZ MESZ",
    "Europe/Athens": "EET EEST",
    "Europe/Moscow": "MSK",
    "Africa/Johannesburg": "SAST",
    "Asia/Jerusalem": "IST",
    "Asia/Dubai": "GST",
    "Asia/Kolkata": "IST",
    "Asia/Singapore": "SGT",
    "Asia/Hong_Kong": "HKT",
    "Asia/Shanghai": "CST",
    "Asia/Seoul": "KST",
    "Asia/Tokyo": "JST",
    "Australia/Perth": "AWST",
    "Australia/Sydney": "AET AEST AEDT",
    "Australia/Brisbane": "AEST",
}
_SHORT = "|".join(sorted({name for names in _NAMES.values() for name in names.split()}))
_OFFSET = r"(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?"
_KEY = r"[A-Z][a-z]{3,10}(?:/[A-Z][A-Za-z_-]{1,20}){1,2}"
_CITY = r"[A-Z][a-z]{1,15}(?: [A-Z][a-z]{1,15})?"
_ZONE = rf"(?P<utc>UTC|GMT)(?: ?{_OFFSET})?\b|(?P<key>{_KEY})|(?P<european>Central Europe)|(?P<short>{_SHORT})\b"
_IN = "(?:in|hora de|heure de|ora di)"
_LABEL = re.compile(rf"(?:\.| ?h| Uhr)?[ ,(*]{{1,4}}(?:{_ZONE}|(?P<city>{_CITY}) time|{_IN} (?P<place>{_CITY}))")
_NAMED = re.compile(rf"\b(?:{_ZONE})")
_ANY_DAY = date(2001, 1, 15)


@functools.cache
def _places() -> dict[str, str]:
    """From a zone's key, and from its city, to the key."""
    keys = sorted(key for key in available_timezones() if "/" in key and not key.startswith(("US/", "Etc/")))
    return {key.rpartition("/")[2].replace("_", " "): key for key in keys} | {key: key for key in keys}


def _of_place(place: str) -> Zones:
    return (ZoneInfo(_places()[place]),) if place in _places() else ()


def of_offset(written: str) -> Zones:
    """The zone of a timestamp that ends in `Z` or an offset such as `-07:00`."""
    found = re.search(_OFFSET, written)
    if not found:
        return (UTC,)
    size = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
    return (timezone(-size if found["sign"] == "-" else size),)


def _matched(match: re.Match[str]) -> Zones:
    if match["utc"]:
        return of_offset(match[0])
    if short := match["short"] or (match["european"] and "CET"):
        return tuple(ZoneInfo(key) for key, names in _NAMES.items() if short in names.split())
    return _of_place(match["key"] or match["city"] or match["place"])


def label(text: str, position: int) -> tuple[Zones, int]:
    """The zones that the words at this position name, as in "2:30 PM (Eastern)", and where those words end."""
    match = _LABEL.match(text, position)
    found = _matched(match) if match else ()
    return found, match.end() if match and found else position


@recent
def named(text: str) -> Zones:
    """Every zone that a text names by its key, its short name or its offset from UTC."""
    return tuple(dict.fromkeys(zone for match in _NAMED.finditer(text) for zone in _matched(match)))


@recent
def keyed(text: str) -> Zones:
    """Only the zones that a text names beyond doubt, by a key such as America/Denver."""
    return tuple(dict.fromkeys(zone for key in re.findall(_KEY, text) for zone in _of_place(key)))


@recent
def of_cities(text: str) -> Zones:
    """The zones of the cities that a text mentions, so far as a zone is named after them."""
    places = (place for words in re.findall(_CITY, text) for place in (words, *words.split()))
    return tuple(dict.fromkeys(zone for place in places for zone in _of_place(place)))


def moments(day: date | None, minute: int, zones: Zones) -> Iterator[datetime]:
    """That minute of the day in each of the zones."""
    for zone in zones:
        yield datetime.combine(day or _ANY_DAY, time(*divmod(minute, 60)), zone)


def agree(one: Zones, other: Zones, day: date | None, minute: int) -> bool:
    """Whether clocks in the two show the same time at that moment. A time with no zone agrees with any."""
    ours, theirs = ({each.utcoffset() for each in moments(day, minute, zones)} for zones in (one, other))
    return not (ours and theirs) or not ours.isdisjoint(theirs)
