"""Reads the amounts, percentages, counts and dates in the sources, each with its records."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple, TypeVar

from babel.numbers import get_currency_precision

from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record, Scalar
from hindgate.policies.actions.sources import arguments, ids, prose
from hindgate.policies.actions.sources.arguments import Argument
from hindgate.policies.actions.sources.passages import Passage
from hindgate.policies.values import Value, minor_units, values
from hindgate.policies.values.measures import CURRENCIES, Units, read_units, unit_seconds

CENTS_IN_A_UNIT = 100
_HIGHEST_COUNT = 999
_HIGHEST_DOUBTFUL_WORD = 11  # "once" is 11 in Spanish, and "sei" is 6 in Italian
_PERCENT_FIELD = re.compile(r"\b(?:percent\w*|pct|rate)\b(?! per\b)")
_COUNT_FIELD = re.compile(r"\b(?:quantity|qty|count|units|nights|days|hours|months|seats)$")
_PERIOD_FIELD = re.compile(r"\b(?:minutes|hours|nights|days|weeks|months)\b")
_LONG_NUMBER = re.compile(r"\+?\d(?:[ -]?\d){6,24}")  # such as an account's or a phone's
_WRITTEN_BY_PEOPLE = ("user", "instructions", "memory")
_ANY_LEAP_YEAR = 2000

Kind = Literal["money", "percentage", "count", "number", "denominator", "date"]
_Item = TypeVar("_Item")


class Figure(NamedTuple):
    """A number in a source.

    Attributes:
        size: Without its sign. Money that is known to be in cents has been turned into units. A
            date's is its ordinal.
        kind: `number` if nothing shows what it is. "A third" is the `denominator` 3.
        may_be_cents: It is a whole number, and nothing shows its unit.
        unit_seconds: For a count of days or other periods, how long one of them is.
        origin: That of its passage.
        label: In JSON, the key of its object and its own, such as "prices economy".
        holders: The objects that it is in, from the outermost to its own. A text is one object.
        looked_up: The bare ids in the call that it answers.
    """

    size: Decimal
    kind: Kind
    may_be_cents: bool = False
    unit_seconds: Decimal = Decimal(0)
    origin: str = ""
    label: str = ""
    holders: tuple[Record, ...] = ()
    looked_up: frozenset[str] = frozenset()

    @property
    def is_asked(self) -> bool:
        """Whether the customer gave it, or it is a count or a date of the call itself."""
        return self.origin in ("user", "call")

    @property
    def is_on_record(self) -> bool:
        """Whether a tool's result or the call's record gave it."""
        return self.origin in ("tool", "record")


def read_figures(passages: Sequence[Passage]) -> list[Figure]:
    """Return the passages' figures in order, without those that only repeat the worker's own call."""
    this_year = _this_year(passages)
    figures = []
    for passage in passages:
        call_arguments = arguments.find_arguments(passage.call_args, {})
        looked_up = frozenset(ids.bare(argument.value) for argument in call_arguments if argument.kind == "id")
        echoes = _Echoes(call_arguments)
        for figure in _read_record(json_records.tree(passage.content), (), passage.origin, this_year):
            if not echoes.include(figure):
                figures.append(figure._replace(looked_up=looked_up))
    return figures


def _this_year(passages: Sequence[Passage]) -> int:
    """Return the year of today's date, if the worker was told that."""
    clocks = [str(passage.content) for passage in passages if passage.origin == "clock"]
    years = (year for text in clocks for value in values(text) for year, _month, _day in value.days)
    return next(filter(None, years), _ANY_LEAP_YEAR)


class _Echoes:
    """The numbers in the call that a passage answers, as they are and as cents or units."""

    def __init__(self, call_arguments: Sequence[Argument]) -> None:
        self._of_any_argument = self._sizes(call_arguments)
        self._of_amounts_and_texts = self._sizes(
            [each for each in call_arguments if each.kind == "amount" or not isinstance(each.value, int)]
        )

    def include(self, figure: Figure) -> bool:
        """Return whether a figure may only repeat the call.

        A `limit` of 25 does not hide the fee of 25.00 in one of the rows that a search found.
        """
        is_in_a_row = figure.kind == "money" and any(holder.is_member for holder in figure.holders)
        return figure.size in (self._of_amounts_and_texts if is_in_a_row else self._of_any_argument)

    @staticmethod
    def _sizes(call_arguments: Sequence[Argument]) -> set[Decimal]:
        numbers = (value for argument in call_arguments for value in values(str(argument.value)))
        sizes = {number.size for number in numbers if number.kind == "number"}
        return {scaled for size in sizes for scaled in (size, size / CENTS_IN_A_UNIT, size * CENTS_IN_A_UNIT)}


def _read_record(record: Record, outer: tuple[Record, ...], origin: str, this_year: int) -> Iterator[Figure]:
    """Yield the figures of a record and of those inside it. `outer` are the records around it."""
    holders = (*outer, record)
    for name, value in record.fields:
        if arguments.names_an_id(name):
            continue
        if isinstance(value, str) and not re.fullmatch(r"-?\d+(?:\.\d+)?", value):
            figures = _read_text(value, origin, this_year)
        else:
            figures = _read_field(name, value, record)
        for figure in figures:
            yield figure._replace(origin=origin, label=f"{record.name} {name}", holders=holders)
    for child in record.children:
        yield from _read_record(child, holders, origin, this_year)


def _read_field(name: str, value: Scalar, record: Record) -> Iterator[Figure]:
    """Yield a field's number, as each thing that its name allows it to be."""
    size = arguments.as_amount(value)
    if size is None:
        return
    is_whole = "." not in str(value)
    if _PERCENT_FIELD.search(name):
        yield Figure(size, "percentage")
        if size < 1:
            yield Figure(size * 100, "percentage")
    units = _units_in_name(name)
    if units or _COUNT_FIELD.search(name):
        yield Figure(size, "count", unit_seconds=unit_seconds(units) or Decimal(0))
    elif is_whole and (divisor := known_divisor(name, record)):
        yield Figure(size / divisor, "money")
    else:
        names = (name, record.name)
        is_money = not is_whole or any(map(arguments.names_money, names)) or minor_units.is_money_field(name)
        has_cents = all(map(get_currency_precision, _currencies_of(record)))  # the yen has none
        yield Figure(size, "money" if is_money else "number", may_be_cents=is_whole and has_cents)
        if is_whole and is_count(size) and _may_be_a_total_of_things(name):
            yield Figure(size, "number")
        if isinstance(value, str):
            yield from (_from_text(number) for number in prose.read_numbers(value) if number.size != size)


def _may_be_a_total_of_things(name: str) -> bool:
    """Return whether a name is like "sessions total", and not like "total" or "total price"."""
    words = name.split()
    return "total" in words and any(word.endswith("s") and not arguments.names_money(word) for word in words)


def _units_in_name(name: str) -> Units:
    """Return what a field measures, such as days for "days left" or kilograms for "weight kg"."""
    words = name.split()
    if not words or "per" in words or minor_units.is_money_field(name) or any(map(arguments.names_money, words)):
        return frozenset()
    if period := _PERIOD_FIELD.search(name):
        return read_units(period[0])
    units = read_units(words[-1])
    is_unclear = units & CURRENCIES or unit_seconds(units) or "%" in units or len(words[-1]) == 1
    return frozenset() if is_unclear else units  # "min" and "last month" may hold money


def _read_text(text: str, origin: str, this_year: int) -> Iterator[Figure]:
    """Yield the numbers and dates in a text."""
    yield from map(_from_text, prose.read_numbers(text))
    yield from (Figure(Decimal(day), "date") for day in prose.read_days(text, this_year))
    if origin not in _WRITTEN_BY_PEOPLE:
        return
    yield from (Figure(Decimal(number), "denominator") for number in prose.read_denominators(text))
    for figure in map(_from_text, prose.read_spoken_numbers(text)):
        may_be_another_word = figure.kind == "number" and figure.size <= _HIGHEST_DOUBTFUL_WORD
        yield figure._replace(kind="count") if may_be_another_word else figure


def _from_text(number: Value) -> Figure:
    """Return a number in prose as a figure. One with a unit such as "nights" is a count."""
    is_whole = number.step >= 1
    if number.is_percentage:
        return Figure(number.size, "percentage")
    if number.units & CURRENCIES:
        return Figure(number.size, "money")
    if number.units:
        return Figure(number.size, "count", unit_seconds=unit_seconds(number.units) or Decimal(0))
    return Figure(number.size, "number" if is_whole else "money", may_be_cents=is_whole)


def _currencies_of(record: Record) -> Units:
    """Return the currencies that a record's own fields name."""
    return CURRENCIES & {str(value).upper() for field, value in record.fields if "currency" in field}


def known_divisor(name: str, record: Record) -> int | None:
    """Return what turns a record's whole number into units, such as 100 for "fee cents".

    Return None unless the field's name, or an exponent in the record, leaves no doubt.
    """
    scale = minor_units.find_field_scale(name, record, _currencies_of(record), None)
    return scale.divisor if scale and scale.certain else None


def is_count(size: Decimal) -> bool:
    """Return whether a price may be multiplied by this number."""
    return 1 < size <= _HIGHEST_COUNT


def first(items: Iterable[_Item], most: int) -> list[_Item]:
    """Return the first few different items."""
    return list(dict.fromkeys(items))[:most]


def by_record(figures: Iterable[Figure]) -> list[list[Figure]]:
    """Return the figures of each object or text."""
    groups: dict[Record, list[Figure]] = defaultdict(list)
    for figure in figures:
        groups[figure.holders[-1]].append(figure)
    return list(groups.values())


def ids_of(record: Record) -> set[str]:
    """Return the bare ids by which a call may name a record: its key, and its fields that are ids."""
    named_values = [value for name, value in record.fields if arguments.names_an_id(name)]
    named_values += [value for _name, value in record.fields if _LONG_NUMBER.fullmatch(str(value))]
    codes = [value for _name, value in record.codes]
    return {ids.bare(id) for id in (record.name, *named_values, *codes)}
