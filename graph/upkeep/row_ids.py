"""Giving the rows of an imported file their document ids.

A file's `id` column tells its own rows apart, and another file may number its rows the same way. So a row replaces
only the same row of the same file. If its id belongs to any other note, the row gets a suffix.

A row with the id and the text of another file's row is not stored twice, so a file that was moved keeps its
corrections. Both files then vouch for that note, and neither can replace it.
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
    document_id: str
    file: str
    texts: list[str] = field(default_factory=list)


def has_rows(notes: Sequence[Note]) -> bool:
    """Whether any of the notes has its id from a file's `id` column."""
    return any(ROW in note.data for note in notes)


def assigned(notes: Sequence[Note], stored: Iterable[Fact]) -> list[Note]:
    """Return the notes with their rows' final ids, in `supersedes` too. `stored` is all that the scope has now."""
    stored_rows = _by_row(stored)
    named = {note.document_id for note in notes if note.document_id and ROW not in note.data}
    taken = named | {each.document_id for rows in stored_rows.values() for each in rows}
    texts = {(note.data[FILE], note.data[ROW]): note.text for note in notes if ROW in note.data}

    ids = {(file, row): each.document_id for file, row in texts for each in stored_rows[row] if each.file == file}
    in_use = named | set(ids.values())
    shared: set[str] = set()
    for (file, row), text in texts.items():
        if (file, row) in ids:
            continue
        unused = [each for each in stored_rows[row] if each.document_id not in in_use]
        same = next((each for each in unused if documents.says(each.texts, text)), None)
        document_id = same.document_id if same else _free_id(file, row, taken)
        if same and same.file != _NO_FILE:
            shared.add(document_id)
        ids[file, row] = document_id
        in_use.add(document_id)
        taken.add(document_id)
    return [_renamed(note, ids, shared) for note in notes]


def _by_row(facts: Iterable[Fact]) -> defaultdict[str, list[_StoredRow]]:
    """Group the stored documents by their ids in their files. One that names no file goes by its document id."""
    by_document: dict[str, _StoredRow] = {}
    rows = defaultdict(list)
    for fact in facts:
        if fact.document_id not in by_document:
            file, row = (fact.data[FILE], fact.data[ROW]) if ROW in fact.data else (_NO_FILE, fact.document_id)
            by_document[fact.document_id] = _StoredRow(fact.document_id, file)
            rows[row].append(by_document[fact.document_id])
        by_document[fact.document_id].texts.append(fact.text)
    return rows


def _free_id(file: str, row: str, taken: set[str]) -> str:
    """Return the row's own id, or if that is taken, one with a suffix that no document has."""
    document_id = row
    while document_id in taken:
        document_id = f"{row[:_LONGEST_STEM]}-{digest(file, document_id)[:8]}"
    return document_id


def _renamed(note: Note, ids: dict[tuple[str, str], str], shared: set[str]) -> Note:
    file = note.data.get(FILE, _NO_FILE)
    document_id = ids[file, note.data[ROW]] if ROW in note.data else note.document_id
    supersedes = ids.get((file, note.supersedes or ""), note.supersedes)
    data = {**note.data, FILE: _SEVERAL_FILES} if document_id in shared else note.data
    return note.model_copy(update={"document_id": document_id, "supersedes": supersedes, "data": data})
