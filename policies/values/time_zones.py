"""Time zones: the ones that a text names, and whether two times are told in the same one."""

import functools
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from hindgate.core.runtime.caching import recent

Zones = tuple[tzinfo, ...]
"""What a label may mean: "IST" is the time of India, Ireland or Israel. Empty for no label."""

# People write "EST" all year, so a name stands for a place and not for an offset.
_SHORT_NAMES = {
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
_SHORT = "|".join(sorted({name for names in _SHORT_NAMES.values() for name in names.split()}))
_OFFSET = r"(?P<sign>[+-])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?"
_KEY = r"[A-Z][a-z]{3,10}(?:/[A-Z][A-Za-z_-]{1,20}){1,2}"  # America/New_York
_CITY = r"[A-Z][a-z]{1,15}(?: [A-Z][a-z]{1,15})?"
# "UTC-7", "America/Denver", "Central Europe" or "EST"
_ZONE = rf"(?P<utc>UTC|GMT)(?: ?{_OFFSET})?\b|(?P<key>{_KEY})|(?P<european>Central Europe)|(?P<short>{_SHORT})\b"
_IN = "(?:in|hora de|heure de|ora di)"
# What may follow a time: " (Eastern)", " Lima time" or " hora de Madrid"
_LABEL = re.compile(rf"(?:\.| ?h| Uhr)?[ ,(*]{{1,4}}(?:{_ZONE}|(?P<city>{_CITY}) time|{_IN} (?P<place>{_CITY}))")
_ZONE_NAME = re.compile(rf"\b(?:{_ZONE})")
_ANY_DAY = date(2001, 1, 15)


@functools.cache
def _keys_by_place() -> dict[str, str]:
    """Return a table from a zone's city ("New York"), and from its key, to the zone's key."""
    keys = sorted(key for key in available_timezones() if "/" in key and not key.startswith(("US/", "Etc/")))
    keys_by_city = {key.rpartition("/")[2].replace("_", " "): key for key in keys}
    return keys_by_city | {key: key for key in keys}


def _zones_of_place(place: str) -> Zones:
    """Return the one zone of a city or a key such as America/Denver. Empty if it is unknown."""
    key = _keys_by_place().get(place)
    return (ZoneInfo(key),) if key else ()


def read_offset(written: str) -> Zones:
    """Return the one zone of an offset such as `-07:00`. A text with no offset, as `Z`, is UTC."""
    match = re.search(_OFFSET, written)
    if not match:
        return (UTC,)
    offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
    return (timezone(-offset if match["sign"] == "-" else offset),)


def _zones_of_match(match: re.Match[str]) -> Zones:
    """Return the zones that a matched name may mean. Empty for a place that has no zone."""
    if match["utc"]:
        return read_offset(match[0])
    short_name = "CET" if match["european"] else match["short"]
    if short_name:
        return tuple(ZoneInfo(key) for key, names in _SHORT_NAMES.items() if short_name in names.split())
    return _zones_of_place(match["key"] or match["city"] or match["place"])


def read_label(text: str, position: int) -> tuple[Zones, int]:
    """Return the zones that the words at a position name, as " (Eastern)" does, and where they end.

    If they name none, return no zones and the same position.
    """
    if match := _LABEL.match(text, position):
        zones = _zones_of_match(match)
        if zones:
            return zones, match.end()
    return (), position


@recent
def find_named(text: str) -> Zones:
    """Return every zone that a text names by its key, its short name or its offset from UTC."""
    return tuple(dict.fromkeys(zone for match in _ZONE_NAME.finditer(text) for zone in _zones_of_match(match)))


@recent
def find_by_key(text: str) -> Zones:
    """Return only the zones that a text names beyond doubt, by a key such as America/Denver."""
    return tuple(dict.fromkeys(zone for key in re.findall(_KEY, text) for zone in _zones_of_place(key)))


@recent
def find_by_city(text: str) -> Zones:
    """Return the zones of the cities that a text mentions, so far as a zone is named after them."""
    zones: list[tzinfo] = []
    for capitalised_words in re.findall(_CITY, text):
        for place in (capitalised_words, *capitalised_words.split()):
            zones += _zones_of_place(place)
    return tuple(dict.fromkeys(zones))


def local_moments(day: date | None, minute_of_day: int, zones: Zones) -> Iterator[datetime]:
    """Yield that local day and time in each zone. With no day, a day in January stands in."""
    for zone in zones:
        yield datetime.combine(day or _ANY_DAY, time(*divmod(minute_of_day, 60)), zone)


def share_an_offset(zones: Zones, other_zones: Zones, day: date | None, minute_of_day: int) -> bool:
    """Return whether clocks in some zone of each group agree at that time. True if one is empty."""
    offsets = {moment.utcoffset() for moment in local_moments(day, minute_of_day, zones)}
    other_offsets = {moment.utcoffset() for moment in local_moments(day, minute_of_day, other_zones)}
    if not offsets or not other_offsets:
        return True
    return not offsets.isdisjoint(other_offsets)
