"""Reading whole pages and documents from any `Memory`, with or without the optional `browse`."""

import itertools
from collections.abc import Iterator, Sequence

from hindgate.core.evidence import Fact, Note
from hindgate.core.knowledge import OWNER
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope
from hindgate.policies.memory import snapshot

_PAGE_SIZE = 500


def browse(memory: Memory, scope: Scope, offset: int, limit: int, document_id: str | None = None) -> list[Fact]:
    """Return a page of the scope's facts, or of one document's, newest first."""
    if browse_memory := getattr(memory, "browse", None):
        return list(browse_memory(scope, offset=offset, limit=limit, document_id=document_id))
    end = offset + limit
    # Each note has the tag of its year, so this lists them all.
    facts = memory.listing(scope, snapshot.EVERY_YEAR, limit=None if document_id else end)
    if document_id is not None:
        facts = [fact for fact in facts if fact.document_id == document_id]
    return list(facts)[offset:end]


def every_fact(memory: Memory, scope: Scope, document_id: str | None = None) -> Iterator[Fact]:
    """Yield all the facts of a scope or of one document, newest first, reading pages as needed."""
    for offset in itertools.count(0, _PAGE_SIZE):
        facts = browse(memory, scope, offset, _PAGE_SIZE, document_id)
        yield from facts
        if len(facts) < _PAGE_SIZE:
            return


def first_fact(memory: Memory, scope: Scope, document_id: str) -> Fact | None:
    """Return one fact of a document, which has its note's fields, or None if there is none."""
    facts = browse(memory, scope, 0, 1, document_id)
    return facts[0] if facts else None


def as_note(memory: Memory, scope: Scope, fact: Fact) -> Note:
    """Return the whole document that a fact is from, as a note ready to be stored again.

    A long note was split into several facts, whose texts are read and joined.
    """
    assert fact.at
    pieces = [piece.text for piece in every_fact(memory, scope, fact.document_id)]
    fields = fact.model_dump(include=set(Note.model_fields))
    fields["text"] = "\n".join(reversed(pieces))
    return snapshot.prepared(Note.model_construct(**fields), fact.at, shared=scope.user == OWNER)


def has_text(pieces: Sequence[str], text: str) -> bool:
    """Return whether a stored document has this text. `pieces` are the texts of its facts.

    If the document was split, it is enough that each piece is in the text.
    """
    if len(pieces) == 1:
        return pieces[0] == text
    return all(piece in text for piece in pieces)
