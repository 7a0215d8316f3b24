"""Finds the charges of one account that add up to its bill, such as a plan and its add-ons."""

from collections import defaultdict
from collections.abc import Iterator

from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record
from hindgate.policies.values.known import Known
from hindgate.policies.values.names import tokens
from hindgate.policies.values.sources import Held

_MOST_CHARGES = 12
_MOST_RECORDS = 200
_CHARGE = frozenset(["weekly", "monthly", "yearly", "annual", "month", "fee", "charge"])
_PRICE = _CHARGE | {"price", "cost", "amount", "rate", "premium"}


def _inside(record: Record) -> Iterator[tuple[str, Record]]:
    """The record and two levels of its parts, each with the key of the part that it is in."""
    yield "", record
    for child in record.children:
        yield child.name, child
        yield from ((child.name, each) for each in child.children)


def bills(known: Known) -> Iterator[list[Held]]:
    """Amounts whose fields share a word for a price, in different parts of a record. One list may be of options."""
    for item, source in known.sources:
        root = json_records.read(item.text)
        if not root or item.superseded_by:
            continue
        amounts: dict[Record, list[Held]] = defaultdict(list)
        for each in source.held:
            if each.record and each.amount_like and each.value.amount and "total" not in each.label:
                amounts[each.record].append(each)
        for record in list(root.walk())[:_MOST_RECORDS]:
            by_word: dict[str, list[tuple[str, Held]]] = defaultdict(list)
            for part, inner in _inside(record):
                for each in amounts.get(inner, ()):
                    for word in sorted(_PRICE.intersection(tokens(each.label))):
                        by_word[word].append((part or (each.label if word in _CHARGE else ""), each))
            for charges in sorted(by_word.values(), key=len, reverse=True):
                if len({part for part, _ in charges}) > 1 and len(charges) <= _MOST_CHARGES:
                    yield [each for _, each in charges]
