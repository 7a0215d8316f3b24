"""Reads the values in one field of a JSON record, with the unit that its name or record gives."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from hindgate.core.runtime.caching import recent
from hindgate.core.text import unix_times
from hindgate.core.text.json_records import Record, Scalar
from hindgate.policies.values import minor_units, time_zones
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.prose import read_prose
from hindgate.policies.values.measures import CURRENCIES, SYMBOLS, Units, read_units, unit_seconds
from hindgate.policies.values.minor_units import Scale
from hindgate.policies.values.parsers.text_values import values
from hindgate.policies.values.value import Value

_ONE = Decimal(1)
_CENT = Decimal("0.01")
_LARGEST_NUMBER = 1e20
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d{0,15})(?:\.\d{1,9})?")
# "PT1H30M" or "P2DT4H"
_ISO_PERIOD = re.compile(r"P(?:(\d{1,5})D)?T(?:(\d{1,5})H)?(?:(\d{1,7})M)?(?:(\d{1,9})S)?")
_TIMESTAMP_CHARS = 40
_MOST_FIELDS_BESIDE_ZONE = 3
_PRICE_WORDS = frozenset(["per", "price", "cost", "fee", "rate", "charge"])


class FieldValue(NamedTuple):
    """A value in a field. `fills_field` is False if it is only part of a longer text there."""

    entry: Entry
    fills_field: bool


@recent
def units_in_name(name: str) -> Units:
    """Return the unit that a field's name gives its number. Empty if it gives none.

    `name` is the key as words. "fee eur", "used gb" and "minutes on site" give one. "fee per gb"
    and "price month" do not.
    """
    *leading_words, last_word = name.split() or [""]
    if leading_words[-1:] == ["per"]:
        return frozenset()

    units = read_units(last_word)
    if units and leading_words and len(last_word) > 1:
        is_measure = not units <= CURRENCIES and units != {"%"}
        is_price_per_unit = is_measure and not last_word.endswith("s") and not _PRICE_WORDS.isdisjoint(leading_words)
        return frozenset() if is_price_per_unit else units

    first_word = leading_words[0] if leading_words else last_word
    units = read_units(first_word)
    is_plural_period = first_word.endswith("s") and unit_seconds(units)
    return units if is_plural_period or units == {"%"} else frozenset()


def time_units_of_record(record: Record) -> Units:
    """Return the unit of time that an object such as `wait_minutes` gives its numbers, if any."""
    units = units_in_name(record.name)
    if unit_seconds(units) and " " in record.name and not record.is_member:
        return units
    return frozenset()


def currency_of_record(record: Record) -> Units:
    """Return the currency that a record's own `currency` field names. Empty if it names none."""
    for name, value in record.fields:
        if name.startswith("currency") and str(value).upper() in SYMBOLS:
            return SYMBOLS[str(value).upper()]
    return frozenset()


def zones_of_record(record: Record) -> time_zones.Zones:
    """Return the zone of a small object such as `{"dateTime": ..., "timeZone": "UTC"}`, if any."""
    if len(record.fields) > _MOST_FIELDS_BESIDE_ZONE:
        return ()
    for name, value in record.fields:
        if name.endswith(("zone", "tz")):
            return time_zones.find_named(str(value))
    return ()


def parse_numeric_text(name: str, scalar: Scalar) -> Scalar:
    """Return a field's text as a number if it is an amount or a Unix time, else unchanged.

    Many APIs send those as text, as in `"price": "12.50"`.
    """
    if not (isinstance(scalar, str) and _NUMERAL.fullmatch(scalar)):
        return scalar
    number = float(scalar) if "." in scalar else int(scalar)
    may_group_thousands = re.search(r"\.\d{3}$", scalar)
    if minor_units.is_money_field(name) and not may_group_thousands:
        return number
    if unix_times.as_text(number) and unix_times.is_time_field(name):
        return number
    return scalar


@recent
def read_field(name: str, scalar: Scalar, units: Units, scale: Scale | None) -> list[FieldValue]:
    """Return the values in one field. If it holds a number, `units` and `scale` apply to that."""
    if isinstance(scalar, str):
        if period := _ISO_PERIOD.fullmatch(scalar):
            return read_field(name, _period_in_seconds(period), frozenset(["second"]), None)
        return _read_text_field(scalar)
    if scalar is None or isinstance(scalar, bool) or not abs(scalar) < _LARGEST_NUMBER:  # or NaN
        return []
    return [FieldValue(entry, fills_field=True) for entry in _read_number_field(name, scalar, units, scale)]


def _period_in_seconds(period: re.Match[str]) -> int:
    """Return the length of a matched ISO period: 5400 for "PT1H30M"."""
    days, hours, minutes, extra_seconds = (int(part or 0) for part in period.groups())
    return ((24 * days + hours) * 60 + minutes) * 60 + extra_seconds


def _read_text_field(text: str) -> list[FieldValue]:
    """Return the values in a field's text. Both the date and the time of a timestamp fill it."""
    entries = read_prose(text)
    is_timestamp = len(text) < _TIMESTAMP_CHARS and [entry.value.kind for entry in entries] == ["date", "time"]
    filling_length = len(text) - 2  # a mark such as "#" may stand on each side
    return [FieldValue(entry, is_timestamp or len(entry.value.written) >= filling_length) for entry in entries]


def _read_number_field(name: str, number: float, units: Units, scale: Scale | None) -> list[Entry]:
    """Return an entry for each thing that a number may be: itself, scaled money, or a Unix time."""
    amount = Decimal(str(round(number, 6)))
    step = _ONE if isinstance(number, int) else _CENT
    value = Value("number", str(amount), amount=amount, units=units, step=step)
    may_be_money = units <= CURRENCIES
    entries = [Entry(value, name, may_be_money)]
    if scale and may_be_money:
        scaled_amount = amount / scale.divisor
        money = replace(value, written=str(scaled_amount), amount=scaled_amount, step=_CENT)
        if scale.certain:  # the number itself is then only a count of minor units
            entries = [Entry(replace(value, units=frozenset()), name, as_money=money)]
        entries.append(Entry(money, name, may_be_money=True))
    entries += [Entry(date_or_time, name) for date_or_time in values(unix_times.as_text(number) or "")]
    return entries
