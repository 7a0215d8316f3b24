"""Writing shared knowledge. A new edition is stored apart, and replaces the old in one step."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from hindgate.core import knowledge, speakers
from hindgate.core.errors import InputError, NotFoundError
from hindgate.core.evidence import Note, Stored
from hindgate.core.knowledge import EDITIONS, Shelf
from hindgate.core.values import Frozen, Name, digest, parse
from hindgate.graph.upkeep import reimports
from hindgate.graph.upkeep.remember import Progress, remember
from hindgate.wiring.parts import Wiring


class _KnowledgeName(Frozen):
    knowledge: Name


class _Editions(NamedTuple):
    """The ids of one knowledge's editions. Each is "" if there is none.

    Attributes:
        current: The one that requests read.
        spare: One that nobody reads, since it is being written or being removed.
    """

    current: str
    spare: str


def _read_editions(name: str, parts: Wiring) -> _Editions:
    """Return the named knowledge's current and spare editions.

    Raises `InputError` for a bad name.
    """
    parse(_KnowledgeName, {"knowledge": name}, "cannot use it")
    pointers = parts.memory().listing(EDITIONS, [knowledge.tag(name)])
    if not pointers:
        return _Editions(current="", spare="")
    return _Editions(current=pointers[0].data["edition"], spare=pointers[0].data["spare"])


def _write_editions(name: str, editions: _Editions, parts: Wiring) -> None:
    """Store the note that says which editions of the named knowledge are current and spare."""
    pointer = knowledge.pointer_note(name, editions.current, editions.spare)
    remember(parts.memory(), EDITIONS, [pointer], parts.clock())


def shelf(name: str, parts: Wiring) -> Shelf:
    """Return the scope that holds the named knowledge now.

    Raises `NotFoundError` if there is none.
    """
    if name.startswith(knowledge.BANK):
        return Shelf.of(name)
    edition = _read_editions(name, parts).current
    if not edition:
        raise NotFoundError(f"there is no knowledge {name!r}; import it with `hindgate remember --knowledge`")
    return Shelf.of(edition)


@contextmanager
def write_lock(name: str, parts: Wiring) -> Iterator[None]:
    """Be the only writer of the named knowledge among all replicas.

    Raises `InputError` for a `bank:` name, which hindgate only reads.
    """
    if name.startswith(knowledge.BANK):
        raise InputError(f"{name} is an existing bank, which hindgate only reads; change it with Hindsight's client")
    wait_seconds = parts.policy.limits.thread_wait_seconds
    with parts.ledger.hold_thread(knowledge.tag(name), EDITIONS, wait_seconds):
        yield


def store(name: str, notes: Sequence[Note], parts: Wiring, progress: Progress, *, add: bool) -> list[Stored]:
    """Store notes as a new edition of the named knowledge, and return what each became.

    An import that failed carries on when it is run again.

    Args:
        progress: Is called with the number stored so far.
        add: Add the notes to the current edition instead, if there is one.
    """
    if not notes:
        raise InputError(f"there are no notes; to empty {name!r}, forget it")
    memory = parts.memory()
    # An operator publishes it, so a speaker of no known side is staff.
    notes = speakers.assign_sides(notes, customers=set())
    with write_lock(name, parts):
        current, spare = _read_editions(name, parts)
        if add and current:
            return remember(memory, Shelf.of(current), notes, parts.clock(), progress)

        new = digest(name, current, notes)[:32]
        if spare and spare != new:
            memory.forget(Shelf.of(spare))
        _write_editions(name, _Editions(current=current, spare=new), parts)
        stored = remember(memory, Shelf.of(new), notes, parts.clock(), progress)
        if current and reimports.has_imports(notes):
            corrections = reimports.corrections_to_carry_over(memory, Shelf.of(current), Shelf.of(new))
            remember(memory, Shelf.of(new), corrections, parts.clock())

        _write_editions(name, _Editions(current=new, spare=current), parts)
        if current:
            memory.forget(Shelf.of(current))
        return stored


def forget(name: str, parts: Wiring) -> bool:
    """Remove every edition of the named knowledge, and return whether there was any."""
    with write_lock(name, parts):
        editions = [edition for edition in _read_editions(name, parts) if edition]
        if not editions:
            return False
        for edition in editions:
            parts.memory().forget(Shelf.of(edition))
        return parts.memory().forget(EDITIONS, knowledge.tag(name))
