"""Explains a value that the evidence once had, but which a newer memory or result replaced."""

from collections.abc import Sequence

from hindgate.core.evidence import Evidence
from hindgate.core.text.sentences import terms
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.value import Value


def explain_superseded(
    value: Value, items: Sequence[Evidence], values_in_draft: Sequence[Value], index: EvidenceIndex
) -> str | None:
    """Return a message if all the `items` that have a value are superseded, or else None.

    It is None too if the draft also shows the value that took its place.
    """
    if not all(item.superseded_by for item in items):
        return None
    old_ids = {item.id for item in items}
    successor_ids = {item.superseded_by for item in items}
    for other in values_in_draft:
        has_same_unit = other.units == value.units or other.units & value.units
        if other.kind == value.kind and has_same_unit:
            source_ids = {index.item_of[entry].id for entry in index.entries_matching(other)}
            if source_ids & successor_ids and not source_ids & old_ids:
                return None
    return f"{value.written} is from [{items[0].id}], which [{items[0].superseded_by}] supersedes"


def explain_stale(
    value: Value, matches: Sequence[Entry], sentence: str, values_in_draft: Sequence[Value], index: EvidenceIndex
) -> str | None:
    """Return a message if a value was superseded, or a later result changed it, or else None.

    `matches` are the entries that have the value. A changed field counts only if the sentence names
    it. It is None too if the draft also shows the new value.
    """
    if not matches:
        return None
    if not any(entry in index.current for entry in matches):
        return explain_superseded(value, [index.item_of[entry] for entry in matches], values_in_draft, index)
    if not index.outdated or not all(entry.record for entry in matches):
        return None

    later_result_ids = [index.outdated.get((index.item_of[entry].id, entry.label)) for entry in matches]
    field = matches[0].label
    if not all(later_result_ids) or not names_field(sentence, field):
        return None
    new_values = [
        entry.value
        for entry in index.by_kind[value.kind]
        if entry.label == field and index.item_of[entry].id in later_result_ids
    ]
    if any(new.key == other.key for new in new_values for other in values_in_draft):
        return None
    message = f"{value.written} was the {field} until [{later_result_ids[0]}] changed it"
    return f"{message} to {new_values[-1].written}" if new_values else message


def names_field(sentence: str, field: str) -> bool:
    """Return whether a sentence has all the terms of a field's name. False for no terms."""
    return bool(terms(field)) and terms(field) <= terms(sentence)
