"""Giving the rows of an imported file their document ids.

A file's `id` column tells its own rows apart, and another file may number its rows the same way.
So a row replaces only the same row of the same file. If its id belongs to any other note, the row
gets a suffix.

A row with the id and the text of another file's row is not stored twice, so a file that was moved
keeps its corrections. Both files then vouch for that note, and neither can replace it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hindgate.core.evidence import Fact, Note
from hindgate.core.note_keys import FILE, ROW
from hindgate.core.values import digest
from hindgate.nodes.memory import documents

_LONGEST_STEM = 190  # leaves room for the suffix in a `Name`
_NO_FILE = ""
_SEVERAL_FILES = "several"


@dataclass
class _StoredRow:
    """A stored document, with the file that it was imported from and the texts of its facts."""

    document_id: str
    file: str
    texts: list[str] = field(default_factory=list)


def has_rows(notes: Sequence[Note]) -> bool:
    """Return whether any of the notes has its id from a file's `id` column."""
    return any(ROW in note.data for note in notes)


def assign_ids(notes: Sequence[Note], stored: Iterable[Fact]) -> list[Note]:
    """Return the notes with each imported row's final document id, in `supersedes` too.

    A row keeps the document that it had from the same file. Failing that it shares a stored one
    with its id and text, or else gets a free id.

    Args:
        stored: All the facts that the scope has now.
    """
    stored_rows = _group_by_row_id(stored)
    texts = {(note.data[FILE], note.data[ROW]): note.text for note in notes if ROW in note.data}
    document_ids: dict[tuple[str, str], str] = {}
    for file, row_id in texts:
        for stored_row in stored_rows[row_id]:
            if stored_row.file == file:
                document_ids[file, row_id] = stored_row.document_id

    other_notes_ids = {note.document_id for note in notes if note.document_id and ROW not in note.data}
    ids_in_import = other_notes_ids | set(document_ids.values())
    taken_ids = other_notes_ids | {row.document_id for rows in stored_rows.values() for row in rows}
    shared_ids: set[str] = set()
    for (file, row_id), text in texts.items():
        if (file, row_id) in document_ids:
            continue
        unclaimed = [row for row in stored_rows[row_id] if row.document_id not in ids_in_import]
        twin = next((row for row in unclaimed if documents.has_text(row.texts, text)), None)
        document_id = twin.document_id if twin else _free_id(file, row_id, taken_ids)
        if twin and twin.file != _NO_FILE:
            shared_ids.add(document_id)
        document_ids[file, row_id] = document_id
        ids_in_import.add(document_id)
        taken_ids.add(document_id)
    return [_with_final_ids(note, document_ids, shared_ids) for note in notes]


def _group_by_row_id(facts: Iterable[Fact]) -> defaultdict[str, list[_StoredRow]]:
    """Group the stored documents by their ids in their files.

    One from no file goes by its own id.
    """
    by_document: dict[str, _StoredRow] = {}
    by_row_id = defaultdict(list)
    for fact in facts:
        if fact.document_id not in by_document:
            file = fact.data[FILE] if ROW in fact.data else _NO_FILE
            row_id = fact.data.get(ROW, fact.document_id)
            stored_row = _StoredRow(fact.document_id, file)
            by_document[fact.document_id] = stored_row
            by_row_id[row_id].append(stored_row)
        by_document[fact.document_id].texts.append(fact.text)
    return by_row_id


def _free_id(file: str, row_id: str, taken_ids: set[str]) -> str:
    """Return the row's own id, or if that is taken, one with a suffix that no document has."""
    document_id = row_id
    while document_id in taken_ids:
        document_id = f"{row_id[:_LONGEST_STEM]}-{digest(file, document_id)[:8]}"
    return document_id


def _with_final_ids(note: Note, document_ids: dict[tuple[str, str], str], shared_ids: set[str]) -> Note:
    """Return the note with document ids in place of row ids, as its own id and in `supersedes`.

    Args:
        document_ids: The document id for each pair of a file and a row id.
        shared_ids: The documents that several files have. Such a note is marked as no one file's.
    """
    file = note.data.get(FILE, _NO_FILE)
    document_id = document_ids[file, note.data[ROW]] if ROW in note.data else note.document_id
    supersedes = document_ids.get((file, note.supersedes or ""), note.supersedes)
    data = {**note.data, FILE: _SEVERAL_FILES} if document_id in shared_ids else note.data
    return note.model_copy(update={"document_id": document_id, "supersedes": supersedes, "data": data})
