"""Reads the amounts, percentages and counts in the sources, each with the records that it is in."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record, Scalar
from hindgate.policies.actions.sources import arguments, ids
from hindgate.policies.actions.sources.passages import Passage, texts_in
from hindgate.policies.values import Value, minor_units, values
from hindgate.policies.values.measures import CURRENCIES

CENTS_IN_A_UNIT = 100
_HIGHEST_COUNT = 999
_PERCENT_FIELD = re.compile(r"\b(?:percent\w*|pct|rate)\b")
_COUNT_FIELD = re.compile(r"\b(?:quantity|qty|count|units|nights|days|hours|months|seats)$")

Kind = Literal["money", "percentage", "count", "number"]


class Figure(NamedTuple):
    """A number in a source.

    Attributes:
        size: Without its sign. Money that is known to be in cents has been turned into units.
        kind: `number` if nothing shows what it is.
        may_be_cents: It is a whole number, and nothing shows its unit.
        origin: That of its passage.
        label: In JSON, the key of its object and its own, such as "prices economy".
        holders: In JSON, the objects that it is in, from the outermost to its own.
    """

    size: Decimal
    kind: Kind
    may_be_cents: bool
    origin: str
    label: str = ""
    holders: tuple[Record, ...] = ()


def read_figures(passages: Sequence[Passage]) -> list[Figure]:
    """Return the passages' figures in order, without those that only repeat the worker's own call."""
    figures = []
    for passage in passages:
        echoed_sizes = _sizes_in_any_unit(passage)
        for figure in _read_record(json_records.tree(passage.content), (), passage.origin):
            if figure.size not in echoed_sizes:
                figures.append(figure)
    return figures


def _sizes_in_any_unit(passage: Passage) -> set[Decimal]:
    """Return the numbers in the call that a passage answers, as they are and as cents or units."""
    sizes = {value.size for text in texts_in(passage.call_args) for value in values(text) if value.kind == "number"}
    return {scaled for size in sizes for scaled in (size, size / CENTS_IN_A_UNIT, size * CENTS_IN_A_UNIT)}


def _read_record(record: Record, outer: tuple[Record, ...], origin: str) -> Iterator[Figure]:
    """Yield the figures of a record and of those inside it. `outer` are the records around it."""
    holders = (*outer, record)
    for name, value in record.fields:
        if arguments.names_an_id(name):
            continue
        for figure in _read_field(name, value, record, origin):
            yield figure._replace(label=f"{record.name} {name}", holders=holders)
    for child in record.children:
        yield from _read_record(child, holders, origin)


def _read_field(name: str, value: Scalar, record: Record, origin: str) -> Iterator[Figure]:
    """Yield a field's number, or each number in its text."""
    if isinstance(value, str) and not re.fullmatch(r"-?\d+(?:\.\d+)?", value):
        yield from (_from_text(number, origin) for number in values(value) if number.kind == "number")
        return
    size = arguments.as_amount(value)
    if size is None:
        return
    is_whole = "." not in str(value)
    if _PERCENT_FIELD.search(name):
        yield Figure(size, "percentage", False, origin)
        if size < 1:
            yield Figure(size * 100, "percentage", False, origin)
    if _COUNT_FIELD.search(name):
        yield Figure(size, "count", False, origin)
    elif is_whole and (divisor := known_divisor(name, record)):
        yield Figure(size / divisor, "money", False, origin)
    else:
        names = (name, record.name)
        is_money = not is_whole or any(map(arguments.names_money, names)) or minor_units.is_money_field(name)
        yield Figure(size, "money" if is_money else "number", is_whole, origin)


def _from_text(number: Value, origin: str) -> Figure:
    """Return a number in prose as a figure. One with a unit such as "nights" is a count."""
    is_whole = number.step >= 1
    if number.is_percentage:
        return Figure(number.size, "percentage", False, origin)
    if number.units & CURRENCIES:
        return Figure(number.size, "money", False, origin)
    if number.units:
        return Figure(number.size, "count", False, origin)
    return Figure(number.size, "number" if is_whole else "money", is_whole, origin)


def known_divisor(name: str, record: Record) -> int | None:
    """Return what turns a record's whole number into units, such as 100 for "fee cents".

    Return None unless the field's name, or an exponent in the record, leaves no doubt.
    """
    codes = {str(value).upper() for field, value in record.fields if "currency" in field}
    scale = minor_units.find_field_scale(name, record, frozenset(codes & CURRENCIES), None)
    return scale.divisor if scale and scale.certain else None


def is_count(size: Decimal) -> bool:
    """Return whether a price may be multiplied by this number."""
    return 1 < size <= _HIGHEST_COUNT


def ids_of(record: Record) -> set[str]:
    """Return the bare ids by which a call may name a record: its key, and its fields that are ids."""
    named_values = [value for name, value in record.fields if arguments.names_an_id(name)]
    codes = [value for _name, value in record.codes]
    return {ids.bare(id) for id in (record.name, *named_values, *codes)}
