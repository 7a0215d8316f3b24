"""Explicit writes to memory."""

from collections.abc import Callable, Sequence
from datetime import datetime

from hindgate.core.errors import InputError, ProviderError
from hindgate.core.evidence import Note, Stored
from hindgate.core.knowledge import OWNER
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope
from hindgate.policies.memory import snapshot

_BATCH = 50


def remember(
    memory: Memory,
    scope: Scope,
    notes: Sequence[Note],
    now: datetime,
    progress: Callable[[int], object] | None = None,
) -> list[Stored]:
    """Batches are not atomic, but every note has an id, so sending them again leaves no duplicate."""
    ready = [snapshot.prepared(note, now, shared=scope.user == OWNER) for note in notes]
    for note in ready:
        if note.supersedes == note.document_id:
            raise InputError(f"{note.document_id} cannot supersede itself; give the new note its own id")
    stored: list[Stored] = []
    for start in range(0, len(ready), _BATCH):
        stored += memory.retain(scope, ready[start : start + _BATCH])
        if progress:
            progress(len(stored))
    if empty := [each.document_id for each in stored if not each.facts]:
        problem = f"found no fact in {len(empty)} of {len(stored)} notes ({', '.join(empty[:5])})"
        raise ProviderError("memory", f"{problem}; write each as a full statement")
    return stored
