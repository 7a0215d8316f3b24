"""Finds the calls and memories that could support a sentence such as "I refunded order A-17"."""

from collections.abc import Sequence

from hindgate.core.evidence import Evidence
from hindgate.core.text import json_records
from hindgate.core.text.json_records import has_phrase, name_as_words

_MIN_ID_CHARS = 3


def find_named_records(text: str, evidence: Sequence[Evidence]) -> list[str]:
    """Return the ids in the text of records that some call was about, even one that failed.

    Each id is given as words in lower case: "A-17" as "a 17".
    """
    record_ids = dict.fromkeys(_find_record_id(item) for item in evidence if item.call)
    return [id for id in record_ids if id and len(id) >= _MIN_ID_CHARS and has_phrase(name_as_words(text), id)]


def filter_by_records(record_ids: Sequence[str], results: Sequence[Evidence]) -> list[Evidence]:
    """Return the tool results whose call was about any of these records, or was given its id."""
    return [result for result in results if any(_concerns_record(result, id) for id in record_ids)]


def is_history(item: Evidence) -> bool:
    """Return whether an item is a memory that may report an action of an earlier conversation."""
    is_current = not item.superseded_by and item.status not in ("failed", "proposed")
    return item.origin == "memory" and is_current and not item.is_hearsay


def _concerns_record(result: Evidence, record_id: str) -> bool:
    """Return whether a result's call was about this record, or had its id among its arguments."""
    if not result.call:
        return False
    return _find_record_id(result) == record_id or has_phrase(name_as_words(str(result.call.args)), record_id)


def _find_record_id(result: Evidence) -> str | None:
    """Return the id of the record that a call was about, as words in lower case.

    That is the first id in the call's result, or else in its arguments. None means neither has one.
    """
    assert result.call
    arguments = json_records.tree(result.call.args)
    record = json_records.read(result.text)
    id_fields = record.ids if record and record.ids else arguments.ids
    if not id_fields:
        return None
    _key, record_id = id_fields[0]
    return name_as_words(str(record_id))
