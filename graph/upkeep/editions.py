"""Writing shared knowledge. An edition is stored apart, and takes the old one's place in one step."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hindgate.core import knowledge, speakers
from hindgate.core.errors import InputError, NotFoundError
from hindgate.core.evidence import Note, Stored
from hindgate.core.knowledge import EDITIONS, Shelf
from hindgate.core.values import Frozen, Name, digest, parse
from hindgate.graph.upkeep import reimports
from hindgate.graph.upkeep.remember import Progress, remember
from hindgate.wiring.parts import Wiring


class _Named(Frozen):
    knowledge: Name


def _editions(name: str, parts: Wiring) -> tuple[str, str]:
    parse(_Named, {"knowledge": name}, "cannot use it")
    found = parts.memory().listing(EDITIONS, [knowledge.tag(name)])
    return (found[0].data["edition"], found[0].data["spare"]) if found else ("", "")


def shelf(name: str, parts: Wiring) -> Shelf:
    """Where the knowledge is now."""
    if not (edition := name if name.startswith(knowledge.BANK) else _editions(name, parts)[0]):
        raise NotFoundError(f"there is no knowledge {name!r}; import it with `hindgate remember --knowledge`")
    return Shelf.of(edition)


@contextmanager
def alone(name: str, parts: Wiring) -> Iterator[None]:
    """One writer at a time, among all replicas."""
    if name.startswith(knowledge.BANK):
        raise InputError(f"{name} is an existing bank, which hindgate only reads; change it with Hindsight's client")
    with parts.ledger.hold_thread(knowledge.tag(name), EDITIONS, parts.policy.limits.thread_wait_seconds):
        yield


def _point(name: str, edition: str, spare: str, parts: Wiring) -> None:
    remember(parts.memory(), EDITIONS, [knowledge.pointer(name, edition, spare)], parts.clock())


def store(name: str, notes: Sequence[Note], parts: Wiring, progress: Progress, *, add: bool) -> list[Stored]:
    """Without `add`, the notes are a new edition. An import that failed carries on when it is run again."""
    if not notes:
        raise InputError(f"there are no notes; to empty {name!r}, forget it")
    memory = parts.memory()
    notes = speakers.placed(notes, customers=set())  # an operator publishes it, so a speaker of no known side is staff
    with alone(name, parts):
        current, spare = _editions(name, parts)
        if add and current:
            return remember(memory, Shelf.of(current), notes, parts.clock(), progress)
        new = digest(name, current, notes)[:32]
        if spare not in ("", new):
            memory.forget(Shelf.of(spare))
        _point(name, current, new, parts)
        stored = remember(memory, Shelf.of(new), notes, parts.clock(), progress)
        if current and reimports.has_imports(notes):
            corrections = reimports.standing_corrections(memory, Shelf.of(current), Shelf.of(new))
            remember(memory, Shelf.of(new), corrections, parts.clock())
        _point(name, new, current, parts)
        if current:
            memory.forget(Shelf.of(current))
        return stored


def forget(name: str, parts: Wiring) -> bool:
    with alone(name, parts):
        editions = list(filter(None, _editions(name, parts)))
        for edition in editions:
            parts.memory().forget(Shelf.of(edition))
        return bool(editions) and parts.memory().forget(EDITIONS, knowledge.tag(name))
