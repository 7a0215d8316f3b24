"""Finds the charges of one account that add up to its bill, such as a plan and its add-ons."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hindgate.core.text import json_records
from hindgate.core.text.json_records import Record
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.evidence.record_names import name_words

_MOST_CHARGES = 12
_MOST_RECORDS = 200
_CHARGE_WORDS = frozenset(["weekly", "monthly", "yearly", "annual", "month", "fee", "charge"])
_PRICE_WORDS = _CHARGE_WORDS | {"price", "cost", "amount", "rate", "premium"}


class _Charge(NamedTuple):
    """An amount, and the name of the part of the record that it is in."""

    part: str
    entry: Entry


def _walk_parts(record: Record) -> Iterator[tuple[str, Record]]:
    """Yield a record, its children and theirs, each after the key of the child that it is in.

    The record itself has the key "".
    """
    yield "", record
    for child in record.children:
        yield child.name, child
        for grandchild in child.children:
            yield child.name, grandchild


def _find_bills_of_record(record: Record, amounts_by_record: Mapping[Record, list[Entry]]) -> Iterator[list[Entry]]:
    """Yield each group of amounts in a record whose fields share a word for a price, largest first.

    A group must span several parts of the record, since a single list may be one of options.
    """
    charges_by_word: dict[str, list[_Charge]] = defaultdict(list)
    for part, inner_record in _walk_parts(record):
        for entry in amounts_by_record.get(inner_record, ()):
            for word in sorted(_PRICE_WORDS.intersection(name_words(entry.label))):
                # In the record itself, each field such as `setup_fee` counts as a part.
                is_own_part = not part and word in _CHARGE_WORDS
                charges_by_word[word].append(_Charge(entry.label if is_own_part else part, entry))
    for charges in sorted(charges_by_word.values(), key=len, reverse=True):
        parts = {charge.part for charge in charges}
        if len(parts) > 1 and len(charges) <= _MOST_CHARGES:
            yield [charge.entry for charge in charges]


def find_bills(index: EvidenceIndex) -> Iterator[list[Entry]]:
    """Yield each group of amounts in the current JSON evidence that may add up to one bill."""
    for item, source in index.sources:
        root = json_records.read(item.text)
        if not root or item.superseded_by:
            continue
        amounts_by_record: dict[Record, list[Entry]] = defaultdict(list)
        for entry in source.entries:
            if entry.record and entry.may_be_money and entry.value.amount and "total" not in entry.label:
                amounts_by_record[entry.record].append(entry)
        for record in list(root.walk())[:_MOST_RECORDS]:
            yield from _find_bills_of_record(record, amounts_by_record)
