"""Which calls could bear out a sentence that reports an action."""

from collections.abc import Sequence

from hindgate.core.evidence import Evidence
from hindgate.core.text import json_records
from hindgate.core.text.json_records import has, words


def _subject(item: Evidence) -> str | None:
    """The id of the record that a call was about."""
    assert item.call
    given, result = json_records.tree(item.call.args), json_records.read(item.text)
    ids = (result.ids if result else ()) or given.ids
    return words(str(ids[0][1])) if ids else None


def named_records(text: str, evidence: Sequence[Evidence]) -> list[str]:
    """The ids in the text of records that some call was about, whether or not it succeeded."""
    subjects = dict.fromkeys(_subject(item) for item in evidence if item.call)
    return [id for id in subjects if id and len(id) > 2 and has(words(text), id)]


def about(ids: Sequence[str], calls: Sequence[Evidence]) -> list[Evidence]:
    """The calls that were about any of these records, or were given one of their ids."""
    return [
        item
        for item in calls
        if item.call and any(_subject(item) == id or has(words(str(item.call.args)), id) for id in ids)
    ]


def is_history(item: Evidence) -> bool:
    """Whether an item is a memory that may report an action of an earlier conversation."""
    is_current = not item.superseded_by and item.status not in ("failed", "proposed")
    return item.origin == "memory" and is_current and not item.is_hearsay
