"""Suggests what a count or a measure in a sentence may have been worked out to be."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from hindgate.core.text.json_records import Record
from hindgate.core.text.sentences import terms
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.search.sums import cents
from hindgate.policies.values.value import Value

_MOST_FIELDS = 4
_MOST_RECORDS = 4
_TOO_LARGE_FOR_CHANCE = 1000
_NOUN_CHARS = 24


def suggest_quantities(value: Value, sentence: str, index: EvidenceIndex) -> Iterator[int]:
    """Yield likely results, in hundredths, for a number of a sentence that is no money."""
    numbers = [
        entry
        for entry in index.by_kind["number"]
        if entry in index.current and not entry.value.is_money and entry.fits_units_of(value)
    ]
    yield from _fields_changed_by_user(value, sentence, numbers, index)
    yield from _totals_of_counts(sentence, numbers)


def _fields_changed_by_user(
    value: Value, sentence: str, numbers: Sequence[Entry], index: EvidenceIndex
) -> Iterator[int]:
    """Yield what a count may have become: a field plus or minus a number that the user just gave.

    Results are in hundredths. `numbers` are the evidence's that fit the value's unit. The words
    after the value must name the field, unless the value is too large to be met by chance.
    """
    latest_message = next((item for item, _ in index.sources if item.origin == "user"), None)
    changes = [entry.value.amount for entry in numbers if index.item_of[entry] is latest_message][:2]
    fields = [entry for entry in numbers if entry.record]
    if value.size < _TOO_LARGE_FOR_CHANCE:
        noun = terms(sentence[value.start : value.end + _NOUN_CHARS])
        fields = [entry for entry in fields if terms(entry.label) & noun]
    for field in fields[:_MOST_FIELDS]:
        for change in changes:
            yield cents(field.value.amount + change)
            yield cents(field.value.amount - change)


def _totals_of_counts(sentence: str, numbers: Sequence[Entry]) -> Iterator[int]:
    """Yield, in hundredths, the total of each object of counts that the sentence gives a part of.

    `{"used": 3, "left": 7}` gives 10 for a sentence that says "3 of".
    """
    counts_by_record: dict[Record, list[Entry]] = defaultdict(list)
    for entry in numbers:
        if entry.record and entry.record.name:
            counts_by_record[entry.record].append(entry)
    for record, counts in list(counts_by_record.items())[:_MOST_RECORDS]:
        has_only_counts = len(counts) == len(record.fields)
        if has_only_counts and len(counts) > 1 and any(f"{count.value.size} of" in sentence for count in counts):
            yield sum(cents(count.value.amount) for count in counts)
