"""Explicit writes to memory."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import datetime

from hindgate.core import speakers
from hindgate.core.errors import InputError, ProviderError
from hindgate.core.evidence import Fact, Note, Stored
from hindgate.core.knowledge import OWNER
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope
from hindgate.graph.upkeep import reimports, row_ids
from hindgate.nodes.memory import documents, restatements
from hindgate.policies.memory import snapshot
from hindgate.wiring.parts import Wiring

Progress = Callable[[int], object] | None

_BATCH = 50
_IMPORTS = Scope(user="hindgate", project="imports")


def store(scope: Scope, notes: Sequence[Note], parts: Wiring, progress: Progress) -> list[Stored]:
    """Remember a user's notes. Files with an `id` column go in one at a time, or two could choose the same free id."""
    notes = speakers.placed_by_name(notes, scope.user)
    with ExitStack() as held:
        if row_ids.has_rows(notes):
            lock = f"hindgate:import:{scope.key[:3]}"  # so that there are few locks, and none names a user
            held.enter_context(parts.ledger.hold_thread(lock, _IMPORTS, parts.policy.limits.thread_wait_seconds))
        return remember(parts.memory(), scope, notes, parts.clock(), progress)


def remember(
    memory: Memory, scope: Scope, notes: Sequence[Note], now: datetime, progress: Progress = None
) -> list[Stored]:
    """Store the notes in batches, and say what each became. `progress` gets the count so far.

    Batches are not atomic, but every note has an id, so sending them again leaves no duplicate.
    """
    unchanged: dict[str, Fact] = {}
    if reimports.has_imports(notes):
        stored_before = list(documents.every_fact(memory, scope))
        notes = row_ids.assigned(notes, stored_before)
        unchanged = reimports.unchanged(notes, stored_before)
        notes = [reimports.with_first_time(note, unchanged) for note in notes]
    ready = [snapshot.prepared(note, now, shared=scope.user == OWNER) for note in notes]
    for note in ready:
        if note.supersedes == note.document_id:
            raise InputError(f"{note.document_id} cannot supersede itself; give the new note its own id")
    stored: list[Stored] = []
    for start in range(0, len(ready), _BATCH):
        batch = ready[start : start + _BATCH]
        ids = {note.document_id for note in batch}
        retained = memory.retain(scope, restatements.placed(memory, scope, batch, ready, unchanged))
        stored += [each for each in retained if each.document_id in ids]
        if progress:
            progress(len(stored))
    if empty := [each.document_id for each in stored if not each.facts]:
        problem = f"found no fact in {len(empty)} of {len(stored)} notes ({', '.join(empty[:5])})"
        raise ProviderError("memory", f"{problem}; write each as a full statement")
    return stored
