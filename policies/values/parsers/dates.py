"""Reads dates, times of day and weekdays."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from decimal import Decimal

from babel.dates import get_day_names, get_month_names

from hindgate.policies.values import time_zones
from hindgate.policies.values.parsers.languages import LANGUAGES
from hindgate.policies.values.parsers.numbers import any_of
from hindgate.policies.values.value import DateReading, Value

_MONTHS = {
    name.lower(): number
    for language in (*LANGUAGES, "en")
    for number, name in get_month_names("wide", locale=language).items()
}
_MONTHS |= {name.lower(): number for number, name in get_month_names("abbreviated", locale="en").items()}
_MONTHS["sept"] = 9
WEEKDAYS = [name.lower() for _, name in sorted(get_day_names("wide", locale="en").items())]
ENGLISH_WEEKDAY_BY_FOREIGN_NAME = {
    name.lower().removesuffix("-feira"): WEEKDAYS[number]
    for language in LANGUAGES
    for number, name in get_day_names("wide", locale=language).items()
}
_MONTH = rf"(?!(?-i:may\ (?:be|have|not)\b))(?:{any_of(_MONTHS)})\b"
_NTH = r"(?:st|nd|rd|th)?"
_NO_TIME = r"(?![:.,]?\d|\ ?[ap]\.?m\b)"
_NO_UNIT = r"(?![.,]\d|\ ?(?:min|mn?\b|[%$€]))"

# In order: "2031-08-19", "2031年8月19日", "8/19/2031", "19th of August 2031", "August 19-21, 2031",
# "7:30 pm", "19:30:00Z" or "19 h 30", "19 Uhr", "noon" and "Tuesday".
PATTERN = rf"""
    (?P<iso>\b\d{{4}}[-/][01]?\d[-/][0-3]?\d(?!\d))(?:T(?=\d))?
  | (?<!\d)(?:(?P<year4>\d{{4}})年)?(?P<month4>\d\d?)月(?P<day4>\d\d?)[日号]
  | \b(?P<first>[0-3]?\d)(?:(?P<mark>[/.-])(?P<second>[0-3]?\d)(?P=mark)(?P<year3>(?:19|20)\d\d|(?<=/)\d\d))\b
  | \b(?P<day>[0-3]?\d){_NTH}\.?[\ -](?:of\ |de\ )?(?P<month>{_MONTH})(?!\ \d\d?\b{_NO_TIME})
      (?:(?:,?\ |\ de\ |-)(?P<year>\d{{4}})\b)?
  | \b(?=\w++\.?\ \d)  # trying every month's name at every word is slow
      (?P<month2>{_MONTH})\.?\ (?P<day2>[0-3]?\d){_NTH}\b(?![:.]\d)
      (?:(?:\ ?-\ ?|/|\ (?:and|or|to|&)\ )(?P<until>[0-3]?\d){_NTH}\b{_NO_TIME}(?!\ (?-i:[a-z]{{3,}}s)\b))?
      (?:\ ?,?\ (?P<year2>\d{{4}})\b)?
  | (?<![\d.])(?P<hour>[01]?\d)(?:[:.](?P<minute>[0-5]\d)(?::\d\d)?)?
      (?:\ ?(?P<half>[ap])(?:\.\ ?)?m\b | (?=\ ?(?:-|to)\ ?\d\d?(?::\d\d)?\ ?[ap]\.?m\b))
  | (?<![\d.])(?P<stamped>(?<=\dT)|(?<=-\d\d\ )(?=\d\d:\d\d:))?
      (?P<hour24>[0-2]?\d)(?::|h(?=\d\d\b)|\ h\ (?=\d\d\b{_NO_UNIT}))
      (?P<minute24>[0-5]\d|0(?!\d))(?::\d\d(?:\.\d{{1,9}})?)?(?!\d)
      (?P<offset>Z | (?<=:\d\d:\d\d)\ [+-][01]\d{{3}}\b
        | (?(stamped)\ ?[+-][01]\d(?::?[0-5]\d)?(?![\d:])|(?!)))?  # elsewhere, "9:00-17:00" is a range
  | \b(?P<uhr>[0-2]?\d)(?=\ Uhr\b)
  | \b(?P<noon>noon|midnight)\b
  | \b(?P<weekday>{"|".join(WEEKDAYS)})
"""


def real_dates(readings: Iterable[DateReading]) -> list[date]:
    """Return the date of each (year, month, day) that exists. February 30 and year 0 do not."""
    days = []
    for year, month, day in readings:
        try:
            days.append(date(year, month, day))
        except ValueError:
            continue
    return days


def _given_forms(year: int, month: int, day: int) -> frozenset[str]:
    """Return the standard spellings that a date in the evidence establishes, for matching.

    May 3, 2031 gives "date 5/3" and "date 5/3 2031". Year 0 gives "date 5/3 ?", which fits any
    year.
    """
    return frozenset([f"date {month}/{day}", f"date {month}/{day} {year or '?'}"])


def date_forms(day: date) -> frozenset[str]:
    """Return the forms that a date establishes, such as "date 5/3" and "date 5/3 2031"."""
    return _given_forms(day.year, day.month, day.day)


def _wanted_forms(year: int, month: int, day: int) -> set[str]:
    """Return the standard spellings of which the evidence must give one to establish a date.

    May 3, 2031 wants "date 5/3 2031" or "date 5/3 ?". With year 0, for none, it wants "date 5/3".
    """
    if year:
        return {f"date {month}/{day} {year}", f"date {month}/{day} ?"}
    return {f"date {month}/{day}"}


def _date_value(match: re.Match[str], *readings: DateReading) -> Value:
    """Return the value for a matched date with one reading, or with two, as 03/04/2026 has.

    A date with two readings fits either one spelt out, and itself, but never 04/03/2026.
    """
    wants = {form for reading in readings for form in _wanted_forms(*reading)}
    gives = {form for reading in readings for form in _given_forms(*reading)}
    if len(readings) > 1:
        as_written = str(readings[0])
        wants.add(as_written)
        gives = {f"maybe {form}" for form in gives} | {as_written}
    else:
        wants |= {f"maybe {form}" for form in wants}
    for year, _, day in readings:
        gives |= {f"part {year}", f"part {day}"}
    return Value("date", match[0].rstrip("T"), *match.span(), frozenset(wants), frozenset(gives), days=readings)


def _time_value(match: re.Match[str], hours: list[int], minute: int) -> Value:
    """Return the value for a matched time. `hours` has each hour of the day that it may mean."""
    hour = hours[0]
    wants = frozenset(f"time {possible_hour % 24}:{minute:02}" for possible_hour in hours)
    gives = wants | {f"part {hour % 12 or 12}"}
    twelve_hour_form = f"clock {hour % 12}:{minute:02}"
    if match["half"]:
        gives |= {twelve_hour_form}
    elif 0 < hour <= 12 and not match[0].startswith("0"):  # "7:30" may be either half of the day
        wants |= {twelve_hour_form}
    zones = time_zones.read_offset(match["offset"]) if match["offset"] else ()
    minute_of_day = Decimal(hour % 24 * 60 + minute)
    return Value("time", match[0], *match.span(), wants, gives, minute_of_day, zones=zones)


def _read_numeric_date(match: re.Match[str]) -> Value:
    """Return the value for a date such as 03/04/26, read with the month first and the day first."""
    first = int(match["first"])
    second = int(match["second"])
    year = int(match["year3"])
    if year < 100:
        year += 2000 if year < 50 else 1900
    readings = dict.fromkeys([(year, first, second), (year, second, first)])
    possible_readings = [(year, month, day) for year, month, day in readings if month <= 12]
    return _date_value(match, *(possible_readings or readings))


def _read_twelve_hour_time(match: re.Match[str]) -> Value:
    """Return the value for "7:30 pm", or for the "7" of "7-9 pm", which may be am or pm."""
    hour = int(match["hour"]) % 12
    if not match["half"]:
        hours = [hour, hour + 12]
    elif match["half"].lower() == "p":
        hours = [hour + 12]
    else:
        hours = [hour]
    return _time_value(match, hours, int(match["minute"] or 0))


def read_date_or_time(match: re.Match[str]) -> list[Value]:
    """Return the date, time or weekday that `PATTERN` matched. "May 3-5" gives two dates."""
    if match["iso"]:
        year, month, day = map(int, re.split("[-/]", match["iso"]))
        return [_date_value(match, (year, month, day))]
    if match["month4"]:
        month = int(match["month4"])
        value = _date_value(match, (int(match["year4"] or 0), month, int(match["day4"])))
        return [replace(value, given_forms=value.given_forms | {f"part {month}"})]  # for "8月" alone
    if match["first"]:
        return [_read_numeric_date(match)]
    if month_name := match["month"] or match["month2"]:
        year = int(match["year"] or match["year2"] or 0)
        month = _MONTHS.get(month_name.casefold(), 0)
        days = (match["day"], match["day2"], match["until"])
        return [_date_value(match, (year, month, int(day))) for day in days if day]
    if match["hour"]:
        return [_read_twelve_hour_time(match)]
    if match["hour24"]:
        return [_time_value(match, [int(match["hour24"])], int(match["minute24"]))]
    if match["uhr"]:
        return [_time_value(match, [int(match["uhr"])], minute=0)]
    if match["noon"]:
        hour = 12 if match["noon"].lower() == "noon" else 0
        return [_time_value(match, [hour], minute=0)]
    forms = frozenset([match["weekday"].lower()])
    return [Value("weekday", match[0], *match.span(), forms, forms)]
