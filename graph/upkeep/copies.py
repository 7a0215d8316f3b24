"""Reaching a scope's threads in whichever savers have them, and naming those that are out of reach."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from hindgate.adapters.ledger import checkpoints, savers
from hindgate.adapters.ledger.savers import Saver
from hindgate.adapters.ledger.thread_copies import UNKNOWN, Copy
from hindgate.core.errors import ProviderError
from hindgate.core.values import Scope
from hindgate.graph.compiled import GatedGraph, parts_of, saver_of
from hindgate.wiring.parts import Wiring

Left = dict[Copy, str]
"""Copies that could not be erased, each with the reason."""

_REFUSED = "someone else's thread, whose earlier checkpoints have a message of this user's that was refused"


@contextmanager
def ledgers_saver(graph: GatedGraph) -> Iterator[Saver | None]:
    """Give the saver that is beside the ledger, whichever the graph uses. None: nothing has ever used it."""
    saver, database = saver_of(graph), parts_of(graph).ledger.db
    if saver and savers.is_the_ledgers(saver, database):
        yield saver
    else:
        with checkpoints.opened(database) as opened:
            yield opened


def own_address(graph: GatedGraph) -> str | None:
    """Return the address of the graph's saver, or None if it has the ledger's or none."""
    parts, saver = parts_of(graph), saver_of(graph)
    if saver is None or savers.is_the_ledgers(saver, parts.ledger.db):
        return None
    return savers.register(saver, parts.host.agent if parts.host else "", parts.ledger.db)


def update_list(thread_ids: Sequence[str], scope: Scope, graph: GatedGraph, beside_ledger: Saver | None) -> None:
    """List the copies that the ledger did not know of: those of older threads, and those in a saver that has moved."""
    parts, saver, address = parts_of(graph), saver_of(graph), own_address(graph)
    listed = parts.ledger.copies
    for thread_id in thread_ids:
        copies = {copy.saver: copy for copy in listed.of_thread(thread_id)}
        unknown = copies.pop(UNKNOWN, None)
        is_found = bool(beside_ledger and savers.has_thread(beside_ledger, thread_id))
        if saver and address and savers.has_thread(saver, thread_id):
            is_found = True
            if address not in copies:
                earlier = unknown or _moved(list(copies.values()), address, parts)
                listed.add(Copy(thread_id, address, to_erase=earlier.to_erase if earlier else ""), scope)
                if earlier:
                    listed.remove(earlier)
        if unknown and is_found:
            listed.remove(unknown)


def _moved(copies: Sequence[Copy], address: str, parts: Wiring) -> Copy | None:
    """Return a thread's only copy, if it can be the one that has turned up in a saver of the same kind."""
    if len(copies) != 1 or copies[0].parent or savers.registered(copies[0].saver, parts.ledger.db):
        return None
    return copies[0] if savers.kind(copies[0].saver) == savers.kind(address) else None


def erase(copies: Sequence[Copy], erase_one: Callable[[Saver, Copy], object], scope: Scope, parts: Wiring) -> Left:
    """Call `erase_one` for each copy that this process can reach, and purge its saver. Returns the others."""
    left = {copy: "another user's words are in it too" for copy in copies if parts.ledger.copies.is_shared(copy, scope)}
    by_saver = sorted((copy for copy in copies if copy not in left), key=lambda copy: copy.saver)
    for address, grouped in itertools.groupby(by_saver, key=lambda copy: copy.saver):
        group = list(grouped)
        if reason := _erase_in(address, group, erase_one, parts):
            left |= dict.fromkeys(group, reason)
    return left


def still_refused(copies: Sequence[Copy], parts: Wiring) -> Left:
    """Return those that may still be stored, of other people's threads that refused a message. None is changed."""

    def check_gone(saver: Saver, copy: Copy) -> None:
        if savers.has_thread(saver, copy.stored_as):
            raise ProviderError("checkpointer", _REFUSED)

    return {copy: _REFUSED for copy in copies if _erase_in(copy.saver, [copy], check_gone, parts)}


def _erase_in(address: str, copies: Sequence[Copy], erase_one: Callable[[Saver, Copy], object], parts: Wiring) -> str:
    """Return why the copies at one address are left, or nothing if they are not."""
    if address == savers.SERVER:
        return "delete it through that server's API"
    found = savers.registered(address, parts.ledger.db)
    if not found:
        return "" if savers.has_ended(address) else "forget again through the agent that has this checkpointer"
    reasons = []
    for saver in found:
        try:
            with savers.explained(saver):
                for copy in copies:
                    erase_one(saver, copy)
                savers.purge(saver)
        except ProviderError as error:
            reasons.append(error.problem)
    return reasons[-1] if len(reasons) == len(found) else ""  # an earlier connection to it may have been closed


def error_for(left: Left) -> ProviderError:
    """Return the error that says what is left, and what to do about it."""
    places: dict[tuple[str, str], list[str]] = {}
    for copy, reason in left.items():
        places.setdefault((copy.saver, reason), []).append(repr(copy.stored_as))
    named = [f"{', '.join(ids)} in {saver} ({reason})" for (saver, reason), ids in places.items()]
    fix = "If you have deleted them yourself, forget again with erased_elsewhere=True or --erased-elsewhere"
    return ProviderError(
        "checkpointer", f"the rest is forgotten, but these threads are left: {'; '.join(named)}. {fix}"
    )
