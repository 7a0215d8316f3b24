"""Storing the notes that a caller gives to `Agent.remember`."""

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
"""Is called with the number of notes stored so far."""

_BATCH = 50
_MOST_IDS_IN_ERROR = 5
_IMPORT_LOCKS = Scope(user="hindgate", project="imports")


def store_for_user(scope: Scope, notes: Sequence[Note], parts: Wiring, progress: Progress) -> list[Stored]:
    """Store notes in a user's memory, and return what each became.

    Files with an `id` column go in one at a time, or two could choose the same free id.
    """
    notes = speakers.assign_sides_by_name(notes, scope.user)
    with ExitStack() as locks:
        if row_ids.has_rows(notes):
            # Only the start of the key, so that there are few locks and none names a user.
            lock_name = f"hindgate:import:{scope.key[:3]}"
            wait_seconds = parts.policy.limits.thread_wait_seconds
            locks.enter_context(parts.ledger.hold_thread(lock_name, _IMPORT_LOCKS, wait_seconds))
        return remember(parts.memory(), scope, notes, parts.clock(), progress)


def remember(
    memory: Memory, scope: Scope, notes: Sequence[Note], now: datetime, progress: Progress = None
) -> list[Stored]:
    """Store notes in batches, and return what each became. `progress` gets the count so far.

    Batches are not atomic, but every note has an id, so sending them again leaves no duplicate.

    Raises:
        InputError: A note supersedes itself.
        ProviderError: Memory failed, or found no fact in a note.
    """
    unchanged: dict[str, Fact] = {}
    if reimports.has_imports(notes):
        stored_before = list(documents.every_fact(memory, scope))
        notes = row_ids.assign_ids(notes, stored_before)
        unchanged = reimports.find_unchanged(notes, stored_before)
        notes = [reimports.with_first_time(note, unchanged) for note in notes]
    prepared = [snapshot.prepared(note, now, shared=scope.user == OWNER) for note in notes]
    for note in prepared:
        if note.supersedes == note.document_id:
            raise InputError(f"{note.document_id} cannot supersede itself; give the new note its own id")

    stored: list[Stored] = []
    for start in range(0, len(prepared), _BATCH):
        batch = prepared[start : start + _BATCH]
        batch_ids = {note.document_id for note in batch}
        with_relinked = restatements.with_restatements(memory, scope, batch, prepared, unchanged)
        results = memory.retain(scope, with_relinked)
        stored += [result for result in results if result.document_id in batch_ids]
        if progress:
            progress(len(stored))
    _check_each_gave_a_fact(stored)
    return stored


def _check_each_gave_a_fact(stored: Sequence[Stored]) -> None:
    """Raise `ProviderError` if memory found no fact in one of the stored notes."""
    if empty_ids := [result.document_id for result in stored if not result.facts]:
        examples = ", ".join(empty_ids[:_MOST_IDS_IN_ERROR])
        problem = f"found no fact in {len(empty_ids)} of {len(stored)} notes ({examples})"
        raise ProviderError("memory", f"{problem}; write each as a full statement")
