"""Importing a file again. A row that has not changed is no news, so it keeps its time and its corrections."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from hindgate.core.evidence import Fact, Note
from hindgate.core.note_keys import CORRECTS, IMPORTED
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope
from hindgate.nodes.memory import documents
from hindgate.policies.memory import snapshot


def has_imports(notes: Sequence[Note]) -> bool:
    """Whether any of the notes was read from a file."""
    return any(IMPORTED in note.data for note in notes)


def unchanged(notes: Sequence[Note], stored: Iterable[Fact]) -> dict[str, Fact]:
    """Return a stored fact, by its document's id, for each imported note whose text is stored already."""
    stored_documents = _by_document(stored)
    found = {}
    for note in notes:
        facts = stored_documents.get(snapshot.id_of(note))
        if IMPORTED in note.data and facts and documents.says([fact.text for fact in facts], note.text):
            found[facts[0].document_id] = facts[0]
    return found


def with_first_time(note: Note, unchanged_rows: dict[str, Fact]) -> Note:
    """Return an undated row with the time of its first import, or it would seem newer than all that came since."""
    earlier = unchanged_rows.get(snapshot.id_of(note))
    if earlier is None or note.at is not None:
        return note
    return note.model_copy(update={"document_id": earlier.document_id, "at": earlier.at})


def standing_corrections(memory: Memory, old_edition: Scope, new_edition: Scope) -> list[Note]:
    """Return the old edition's corrections of the rows that the new edition has unchanged, oldest first."""
    old = _by_document(documents.every_fact(memory, old_edition))
    corrections = {facts[0].supersedes: facts[0] for facts in old.values() if CORRECTS in facts[0].data}
    if not corrections:
        return []
    new = _by_document(documents.every_fact(memory, new_edition))
    standing = []
    for document_id, facts in new.items():
        if {fact.text for fact in facts} != {fact.text for fact in old.get(document_id, [])}:
            continue
        correction = corrections.pop(document_id, None)
        while correction is not None:
            standing.append(documents.as_note(memory, old_edition, correction))
            correction = corrections.pop(correction.document_id, None)
    return standing


def _by_document(facts: Iterable[Fact]) -> dict[str, list[Fact]]:
    grouped = defaultdict(list)
    for fact in facts:
        grouped[fact.document_id].append(fact)
    return dict(grouped)
