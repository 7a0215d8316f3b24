"""Every value of one text of the evidence, with the record and field that it stands in."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import Decimal

from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record, Scalar
from hindgate.core.text.sentences import STOP_WORDS, terms
from hindgate.policies.values import dates, minor_units, tables, zones
from hindgate.policies.values import names as naming
from hindgate.policies.values.measures import CURRENCIES, SYMBOLS, Units, seconds, spelt
from hindgate.policies.values.minor_units import Scale
from hindgate.policies.values.reading import PERIODS, plain, values
from hindgate.policies.values.value import Value

_RATE = re.compile(rf"(?:/ ?|(?<![a-z])(?:an?|each|every|per)[ _])({PERIODS})")
_RATE_WORDS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month", "/mo": "month"}
_RATE_WORDS |= {"yearly": "year", "annual": "year"}
_SHORT_DAY = re.compile(r"\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:s|rs?)?\b")
_ONE, _CENT = Decimal(1), Decimal("0.01")
_BREAK = re.compile(r"[.!?;] |\n")
_DECIMAL_KEY = re.compile(r'"([\w ]{0,20}\d\.\d[\w ]{0,20})":')
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d{0,15})(?:\.\d{1,9})?")
_OF_TIME = re.compile(r"time|date|\b(?:ts|at|created|updated|expir\w+|start|end)$")
_ISO_PERIOD = re.compile(r"P(?:(\d{1,5})D)?T(?:(\d{1,5})H)?(?:(\d{1,7})M)?(?:(\d{1,9})S)?")
_REACH = 240
_TIMESTAMP_CHARS = 40
_FIRST_UNIX_TIME, _LAST_UNIX_TIME = 10**9, 4 * 10**9  # the years 2001 and 2096
_PRICED = frozenset(["per", "price", "cost", "fee", "rate", "charge"])
_CENTS = re.compile(r"_cents\W{1,4}$")


@dataclass(frozen=True, eq=False, slots=True)
class Held:
    """One value of the evidence.

    In a record, `label` is the field, `names` are the short texts of the record and of those around it, and `titles`
    are their ids and proper names, nearest first. In prose, `label` is the words before the value. `amount_like` says
    that a number could be money. `fields` say what sort of field it is: `unit_price`, and `standard` in an object
    of `prices`, are both a "price". `words` are the stems of its sentence or table row, or of its field and record.
    A number that counts minor units is no amount itself, and `as_money` is the amount that it stands for.
    """

    value: Value
    label: str
    amount_like: bool = False
    record: Record | None = None
    names: frozenset[str] = frozenset()
    titles: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    words: frozenset[str] = frozenset()
    as_money: Value | None = None

    def is_named(self, said: frozenset[str]) -> bool:
        """Whether the phrases have the nearest title of its record."""
        return any(naming.spelling(title) in said for title in self.titles[:1])


@dataclass
class Source:
    """What one text holds.

    `counts` are the lengths of its lists, `lengths` those of the lists of objects inside a record, and `groups` the
    amounts that the members of a list have in one field.
    """

    held: list[Held] = field(default_factory=list)
    forms: set[str] = field(default_factory=set)
    counts: set[int] = field(default_factory=set)
    lengths: set[int] = field(default_factory=set)
    groups: list[list[Held]] = field(default_factory=list)
    text: str = ""


def _words(text: str, value: Value) -> frozenset[str]:
    before = _BREAK.split(text[max(0, value.start - _REACH) : value.start])[-1]
    after = _BREAK.split(text[value.end : value.end + _REACH])[0]
    return frozenset(word for word in terms(before + value.written + after) if word.isalpha())


def _prose(text: str) -> Iterator[Held]:
    for value in values(text):
        before, after = text[max(0, value.start - 40) : value.start], text[value.end : value.end + 20]
        if value.kind == "number" and _CENTS.search(before):
            value = replace(value, amount=value.amount / 100, step=value.step / 100)
        # "Suite 500" and "500 guests" are no amounts of money.
        noun = re.match(r"[ -]([A-Za-z]+)", after)
        counted = (noun and noun[1].lower() not in STOP_WORDS) or re.search(r"(?:\b[A-Z][a-z]+ |#)$", before)
        bare = value.kind == "number" and not value.units and (value.step < 1 or not (counted or value.spelt_out))
        yield Held(value, _BREAK.split(before)[-1], value.money or bare, words=_words(text, value))


@recent
def _unit(name: str) -> Units:
    """The unit that a field's name gives: `fee_eur`, `used_gb`, `minutes_on_site`, but not `fee_per_gb`."""
    *before, last = name.split() or [""]
    if before[-1:] == ["per"]:
        return frozenset()
    first = before[0] if before else last
    if not (before and len(last) > 1 and (units := spelt(last))):
        is_unit = (first.endswith("s") and seconds(spelt(first))) or spelt(first) == {"%"}
        return spelt(first) if is_unit else frozenset()
    is_a_rate = not units <= CURRENCIES and units != {"%"} and not last.endswith("s") and not _PRICED.isdisjoint(before)
    return frozenset() if is_a_rate else units  # `price_month` is no number of months


def _unit_of_parts(record: Record) -> Units:
    """An object such as `wait_minutes` gives its unit of time to the numbers in it."""
    units = _unit(record.name)
    return units if seconds(units) and " " in record.name and not record.is_member else frozenset()


def _zone_beside(record: Record) -> zones.Zones:
    """The zone of a small object such as `{"dateTime": ..., "timeZone": "UTC"}`."""
    named = (str(value) for name, value in record.fields if name.endswith(("zone", "tz")))
    return zones.named(next(named, "")) if len(record.fields) <= 3 else ()


def _as_number(name: str, scalar: Scalar) -> Scalar:
    """Many APIs send amounts and Unix times as text."""
    if not (isinstance(scalar, str) and _NUMERAL.fullmatch(scalar)):
        return scalar
    number = float(scalar) if "." in scalar else int(scalar)
    is_an_amount = minor_units.is_of_money(name) and not re.search(r"\.\d{3}$", scalar)
    return number if is_an_amount or (_unix_time(number) and _OF_TIME.search(name)) else scalar


def _unix_time(number: float) -> tuple[Value, ...]:
    """The date and time that a number may be, in seconds or milliseconds since 1970."""
    for since_1970 in (number, number / 1000):
        if _FIRST_UNIX_TIME <= since_1970 < _LAST_UNIX_TIME:
            return values(f"{datetime.fromtimestamp(since_1970, UTC):%Y-%m-%dT%H:%MZ}")
    return ()


@recent
def _field(name: str, scalar: Scalar, units: Units, scale: Scale | None) -> list[tuple[Held, bool]]:
    """Each value in a field, and whether it is all that the field holds."""
    if isinstance(scalar, str) and (period := _ISO_PERIOD.fullmatch(scalar)):
        days, hours, minutes, rest = (int(part or 0) for part in period.groups())
        return _field(name, ((24 * days + hours) * 60 + minutes) * 60 + rest, frozenset(["second"]), None)
    if isinstance(scalar, str):
        found = _text(scalar)
        is_timestamp = len(scalar) < _TIMESTAMP_CHARS and [each.value.kind for each in found] == ["date", "time"]
        return [(each, is_timestamp or len(each.value.written) >= len(scalar) - 2) for each in found]
    if scalar is None or isinstance(scalar, bool) or not abs(scalar) < 1e20:
        return []
    amount = Decimal(str(round(scalar, 6)))
    value = Value("number", str(amount), amount=amount, units=units, step=_ONE if isinstance(scalar, int) else _CENT)
    found = [Held(value, name, units <= CURRENCIES)]
    if scale and units <= CURRENCIES:
        money = replace(value, written=str(amount / scale.divisor), amount=amount / scale.divisor, step=_CENT)
        if scale.certain:
            found = [Held(replace(value, units=frozenset()), name, as_money=money)]
        found.append(Held(money, name, amount_like=True))
    return [(each, True) for each in (*found, *(Held(moment, name) for moment in _unix_time(scalar)))]


def _cells(table: tables.Table) -> Iterator[Held]:
    """Each value of a table, named by its row and its column."""
    header, *rows = table
    for title in header:
        yield from _prose(title)
    for first, *cells in rows:
        yield from _prose(first)
        record = json_records.tree(dict(zip(header, [first, *cells], strict=False)))
        for column, cell in itertools.zip_longest(header[1 : len(cells) + 1], cells, fillvalue=""):
            titles = tuple(filter(None, (first, column)))
            names = frozenset(map(naming.spelling, titles))
            words = frozenset(word for word in terms(f"{first} {column} {cell}") if word.isalpha())
            for each in _prose(cell):
                yield Held(each.value, column, each.amount_like, record, names, titles, ("cell",), words)


def _text(text: str) -> list[Held]:
    prose, found = tables.split(text)
    return [*_prose(prose), *(each for table in found for each in _cells(table))]


def _add(
    source: Source, record: Record, around: frozenset[str], outer: Sequence[str], currency: Units, stated: Scale | None
) -> dict[str, list[Held]]:
    """Add a record and those inside it. Returns its amounts by path, for the list that it may be a member of."""
    names, titles = around | naming.names(record), (*naming.titles(record), *outer)
    codes = (str(value).upper() for name, value in record.fields if name.startswith("currency"))
    currency = next((SYMBOLS[code] for code in codes if code in SYMBOLS), currency)
    amounts: dict[str, list[Held]] = defaultdict(list)
    members: dict[str, int] = defaultdict(int)
    ids = set(record.ids)
    zone = _zone_beside(record)
    for name, given in record.fields:
        members[name] += 1
        scalar = given if (name, given) in ids else _as_number(name, given)
        is_id = (name, scalar) in ids or (isinstance(scalar, str) and scalar.isdigit() and len(scalar) > 4)
        is_number = isinstance(scalar, int | float) and not is_id
        scale = minor_units.of_field(name, record, currency, stated) if is_number else None
        shows_decimals = isinstance(scalar, float) and (scalar % 1 or isinstance(given, str))
        if shows_decimals and not minor_units.is_named(name):
            scale = None
        for each, is_whole in _field(name, scalar, _unit(name) or _unit_of_parts(record) or currency, scale):
            if zone and each.value.kind == "time" and not each.value.zones:
                each = replace(each, value=replace(each.value, zones=zone))
            if each.record:  # a cell of a table within the field
                source.held.append(replace(each))
            elif is_id or not is_whole:
                words = terms(f"{name} {str(scalar)[:_REACH]}")
                source.held.append(Held(each.value, name, each.amount_like and not is_id, words=words))
            else:
                fields = naming.heads(name, "" if ids else record.name)
                words = terms(" ".join([name, record.name, *titles[:1]]))
                held = Held(each.value, name, each.amount_like, record, names, titles, fields, words, each.as_money)
                source.held.append(held)
                if held.value.kind == "number" and (held.amount_like or not isinstance(scalar, str)):
                    is_scaled = scale is not None and held.value.amount != scalar
                    amounts[f"{name} scaled" if is_scaled else name].append(held)
    inner: dict[str, list[Held]] = defaultdict(list)
    for child in record.children:
        members[child.name] += 1
        for path, found in _add(source, child, names, titles, currency, stated).items():
            inner[f"{'' if naming.is_keyed(child) else child.name}.{path}"] += found
    source.counts |= {*members.values(), len(record.children)}
    source.lengths |= {members[child.name] for child in record.children if child.name}
    source.groups += [held for held in (*amounts.values(), *inner.values()) if len(held) > 1]
    return {path: held for path, held in (amounts | inner).items() if len(held) == 1}


@recent
def source(text: str, stated: Scale | None = None) -> Source:
    """Read one text, as JSON if it is that, with its amounts in the `stated` unit. The result must not be changed."""
    found = Source()
    if record := json_records.read(text):
        _add(found, record, frozenset(), (), frozenset(), stated)
        strings = (value for each in record.walk() for _, value in each.fields if isinstance(value, str))
        text = " ".join([text, *(each for each in strings if not each.isascii() or re.search(r'["\\\n]', each))])
        keys = {name for each in record.walk() for name in (each.name, *(name for name, _ in each.fields))}
        keys |= set(_DECIMAL_KEY.findall(text))
        found.held += [each for key in sorted(keys) if re.search(r"\d", key) for each in _prose(key)]
    else:
        found.held += _text(text)
    found.text = " ".join(plain(text).split())
    lower = found.text.lower()
    found.forms = {form for each in found.held for form in each.value.gives}
    found.forms |= {word.strip(".-") for word in re.findall(r"[\w.-]+", lower)} | set(re.findall(r"-[\w-]+", lower))
    found.forms |= {f"per {period}" for period in _RATE.findall(lower)}
    found.forms |= {f"per {period}" for word, period in _RATE_WORDS.items() if word in lower}
    short = {day.lower() for day in _SHORT_DAY.findall(found.text)}
    found.forms |= {day for day in dates.WEEKDAYS if day[:3] in short}
    found.forms |= {english for day, english in dates.WEEKDAYS_ABROAD.items() if day in lower}
    return found
