"""Reading whole pages and documents from any `Memory`, whether or not it has the optional `browse`."""

import itertools
from collections.abc import Iterator, Sequence

from hindgate.core.evidence import Fact, Note
from hindgate.core.knowledge import OWNER
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope
from hindgate.policies.memory import snapshot

_PAGE = 500


def browse(memory: Memory, scope: Scope, offset: int, limit: int, document_id: str | None = None) -> list[Fact]:
    """Return a page of the scope's facts, or of one document's, newest first."""
    if own_browse := getattr(memory, "browse", None):
        return list(own_browse(scope, offset=offset, limit=limit, document_id=document_id))
    # Each note has the tag of its year.
    found = memory.listing(scope, snapshot.EVERY_YEAR, limit=None if document_id else offset + limit)
    return [fact for fact in found if document_id in (None, fact.document_id)][offset : offset + limit]


def every_fact(memory: Memory, scope: Scope, document_id: str | None = None) -> Iterator[Fact]:
    """Yield all of the scope's facts, or of one document's, newest first. Pages are read as they are needed."""
    for offset in itertools.count(0, _PAGE):
        facts = browse(memory, scope, offset, _PAGE, document_id)
        yield from facts
        if len(facts) < _PAGE:
            return


def first_fact(memory: Memory, scope: Scope, document_id: str) -> Fact | None:
    """Return one fact of a document, which has the fields of its note. None: there is no such document."""
    return next(iter(browse(memory, scope, 0, 1, document_id)), None)


def as_note(memory: Memory, scope: Scope, fact: Fact) -> Note:
    """Return a stored document as a note. A long one was split into several facts."""
    assert fact.at
    pieces = [each.text for each in every_fact(memory, scope, fact.document_id)]
    fields = fact.model_dump(include=set(Note.model_fields))
    fields["text"] = "\n".join(reversed(pieces))
    return snapshot.prepared(Note.model_construct(**fields), fact.at, shared=scope.user == OWNER)


def says(pieces: Sequence[str], text: str) -> bool:
    """Whether a stored document, given as the texts of its facts, has this text. A long one was split."""
    if len(pieces) == 1:
        return pieces[0] == text
    return all(piece in text for piece in pieces)
