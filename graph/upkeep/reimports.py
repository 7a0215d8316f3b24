"""Importing a file again. A row that has not changed keeps its time and its corrections."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from hindgate.core.evidence import Fact, Note
from hindgate.core.note_keys import CORRECTS, IMPORTED
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope
from hindgate.nodes.memory import documents
from hindgate.policies.memory import snapshot


def has_imports(notes: Sequence[Note]) -> bool:
    """Return whether any of the notes was read from a file."""
    return any(IMPORTED in note.data for note in notes)


def find_unchanged(notes: Sequence[Note], stored: Iterable[Fact]) -> dict[str, Fact]:
    """Return a stored fact, by document id, for each imported note whose text is stored already."""
    stored_documents = _group_by_document(stored)
    unchanged = {}
    for note in notes:
        facts = stored_documents.get(snapshot.id_of(note))
        if IMPORTED not in note.data or not facts:
            continue
        if documents.has_text([fact.text for fact in facts], note.text):
            unchanged[facts[0].document_id] = facts[0]
    return unchanged


def with_first_time(note: Note, unchanged_rows: dict[str, Fact]) -> Note:
    """Return an undated, unchanged row with the time of its first import, and any other as it is.

    With today's time, the row would seem newer than all that was stored since.
    """
    stored = unchanged_rows.get(snapshot.id_of(note))
    if stored is None or note.at is not None:
        return note
    return note.model_copy(update={"document_id": stored.document_id, "at": stored.at})


def corrections_to_carry_over(memory: Memory, old_edition: Scope, new_edition: Scope) -> list[Note]:
    """Return the old edition's corrections of rows that are unchanged in the new, oldest first."""
    old_documents = _group_by_document(documents.every_fact(memory, old_edition))
    first_facts = [facts[0] for facts in old_documents.values()]
    correction_of = {fact.supersedes: fact for fact in first_facts if CORRECTS in fact.data}
    if not correction_of:
        return []
    new_documents = _group_by_document(documents.every_fact(memory, new_edition))
    corrections = []
    for document_id, new_facts in new_documents.items():
        old_facts = old_documents.get(document_id, [])
        if {fact.text for fact in new_facts} != {fact.text for fact in old_facts}:
            continue
        correction = correction_of.pop(document_id, None)
        while correction is not None:  # a correction may have been corrected in turn
            corrections.append(documents.as_note(memory, old_edition, correction))
            correction = correction_of.pop(correction.document_id, None)
    return corrections


def _group_by_document(facts: Iterable[Fact]) -> dict[str, list[Fact]]:
    grouped = defaultdict(list)
    for fact in facts:
        grouped[fact.document_id].append(fact)
    return dict(grouped)
