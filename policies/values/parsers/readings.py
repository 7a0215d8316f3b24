"""Finds the figures that other languages write like something else, and gives their other reading.

"18 h" is a duration or a time of day, and so is "1 h 40". "R$ 1.200" has decimals or thousands.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from hindgate.policies.values import time_zones
from hindgate.policies.values.measures import read_units
from hindgate.policies.values.parsers import dates
from hindgate.policies.values.parsers.numbers import any_of
from hindgate.policies.values.value import Value

_HOURS = read_units("hour")
_FIGURE = r"(?:[01]?\d|2[0-4])(?:(?:[:.]|\ ?h\ ?)[0-5]\d)?(?![.,:]?\d)"
_AFTERNOON = r"(?:1[3-9]|2[0-3])"
_HOUR_WORD = r"\ ?(?:h|hs|hrs?|horas?|heures?|Uhr)\b"
# What may follow an hour that has no word of its own. A longer word is likely a thing counted.
_NO_NOUN = r"(?!\ (?!(?:de[ls]\w*|d[eu]\w?|para|hasta|desde|alle|avec|pour)\b)[^\W\d]{4})"
_TIME = rf"{_FIGURE}(?:{_HOUR_WORD}|{_NO_NOUN})"
# In order: "de 8 a 14", "a las 19", "à 18 h", "é 16h", "9-18 h", "16h" alone, "14.30 Uhr", "06.30".
_TIME_OF_DAY = re.compile(
    rf"""\b(?:de|das|dalle|von|entre|zwischen)\ (?:las\ |as\ )?({_FIGURE})(?:{_HOUR_WORD})?
        \ (?:a|à|às|alle|bis|y|e|et|und)\ (?:las\ |as\ )?({_TIME})
      | \b(?:(?:a|de|desde|hasta|sobre|son)\ las|(?:até|entre|para|desde)\ as|(?:tra|e|entro|verso|dopo)\ le
          |às|das|pelas|alle|dalle|ore|um)\ ({_TIME})
      | \b(?:à|vers|dès|avant)\ ({_FIGURE})(?:{_HOUR_WORD}|(?<=h\d\d)|(?<=h\ \d\d))
      | \b(?:é|{any_of(dates.ENGLISH_WEEKDAY_BY_FOREIGN_NAME)}),?\ ({_FIGURE})\ ?h\b
      | \b({_FIGURE})(?:\ ?h)?\ ?-\ ?(?={_AFTERNOON}\ ?h|{_FIGURE}\ Uhr)({_FIGURE})
      | \A({_AFTERNOON})\ ?h\Z
      | \b(\d\d?\.[0-5]\d(?=\ Uhr\b)|0\d\.[0-5]\d(?![.,]?\d))
    """,
    re.IGNORECASE | re.VERBOSE,
)
_HOUR_AND_MINUTE = re.compile(r"(\d\d?)(?:\.(\d\d))?(?![\d.,])")
_MINUTES_IN_WORDS = re.compile(r" (?:(?:y|e|et|menos|meno|moins) (?:media|meia|mezz|demi|(?:un |le )?[cq]uart))")
_AFTER_MIDDAY = re.compile(r" (?:(?:de la|da) (?:tarde|noche|noite)|du soir|de l.après-midi|di sera|del pomeriggio)")
_HOURS_AND_MINUTES = re.compile(r"([1-5]h|[1-9]\d? h) ?(\d\d)")
_POINT_GROUP = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?!\d)")
_ENGLISH_WORD = re.compile(r"\b(?:the|your?|is|are|it|that|and|at|be|costs?|comes)\b", re.IGNORECASE)
_NEARBY_CHARS = 80


def seems_english(text: str) -> bool:
    """Return whether a text has one of the commonest words of English."""
    return bool(_ENGLISH_WORD.search(text))


def _read_as_time(number: Value, text: str) -> tuple[Value, ...]:
    """Return a number such as "19", "18 h" or "06.30" as a time. Empty if it can be none."""
    figure = _HOUR_AND_MINUTE.match(number.written)
    if not figure or not number.units <= _HOURS or _MINUTES_IN_WORDS.match(text, number.end):
        return ()
    hour = int(figure[1])
    minute = int(figure[2] or 0)
    if hour < 12 and _AFTER_MIDDAY.match(text, number.end):
        hour += 12
    forms = frozenset([f"time {hour % 24}:{minute:02}"])
    time = Value("time", number.written, number.start, number.end, forms, forms | {f"part {hour % 12 or 12}"})
    zones, _ = time_zones.read_label(text, number.end)
    return (replace(time, amount=Decimal(hour % 24 * 60 + minute), zones=zones),)


def _read_as_duration(time: Value) -> tuple[Value, ...]:
    """Return "1 h 40" or "1h40" as its hours and its minutes. Empty for any other time."""
    parts = _HOURS_AND_MINUTES.fullmatch(time.written)
    if not parts:
        return ()
    hours = Value("number", parts[1], time.start, time.start + parts.end(1), amount=time.amount // 60, units=_HOURS)
    minutes = Value("number", parts[2], time.start + parts.start(2), time.end, amount=time.amount % 60)
    return hours, replace(minutes, units=read_units("minute"))


def _read_as_thousands(money: Value, text: str) -> tuple[Value, ...]:
    """Return "R$ 1.200" as 1200. Empty for any other amount, and among English words."""
    if money.step != Decimal("0.001") or not _POINT_GROUP.search(money.written):
        return ()
    nearby = text[max(0, money.start - _NEARBY_CHARS) : money.end + _NEARBY_CHARS]
    may_be_a_unit_price = nearby.isascii() and "R$" not in nearby and money.amount * 100 % 1 != 0  # "$3.499"
    if seems_english(nearby) or may_be_a_unit_price:
        return ()
    return (replace(money, amount=Decimal(int(money.amount * 1000)), step=Decimal(1)),)


def with_other_readings(text_values: Sequence[Value], text: str) -> list[Value]:
    """Return a text's values, with `other_reading` set on each that may mean something else."""
    if not any(value.is_money or value.kind in ("number", "time") for value in text_values):
        return list(text_values)
    groups = range(1, _TIME_OF_DAY.groups + 1)
    time_starts = {match.start(group) for match in _TIME_OF_DAY.finditer(text) for group in groups}
    read_values = []
    for value in text_values:
        reading: tuple[Value, ...] = ()
        if value.is_money:
            reading = _read_as_thousands(value, text)
        elif value.kind == "number" and value.start in time_starts:
            reading = _read_as_time(value, text)
        elif value.kind == "time" and value.start not in time_starts:
            reading = _read_as_duration(value)
        read_values.append(replace(value, other_reading=reading) if reading else value)
    return read_values
