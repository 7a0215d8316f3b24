"""Reaching a scope's threads in whichever savers have them, and naming those that are out of reach.

A saver is a LangGraph checkpointer, and a copy is one thread in one saver. The ledger lists the
copies in all savers but its own, so that they can be found when a user is forgotten.
"""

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

Unerased = dict[Copy, str]
"""Copies that could not be erased, each with the reason."""

_REFUSED = "someone else's thread, whose earlier checkpoints have a message of this user's that was refused"


@contextmanager
def open_ledger_saver(graph: GatedGraph) -> Iterator[Saver | None]:
    """Open the saver in the ledger's database, even if the graph uses another.

    Gives None if nothing has ever used that saver.
    """
    saver = saver_of(graph)
    database = parts_of(graph).ledger.db
    if saver and savers.is_ledger_saver(saver, database):
        yield saver
    else:
        with checkpoints.open_if_used(database) as ledger_saver:
            yield ledger_saver


def saver_address(graph: GatedGraph) -> str | None:
    """Return the address of the graph's saver, or None if it uses the ledger's or has none."""
    parts = parts_of(graph)
    saver = saver_of(graph)
    if saver is None or savers.is_ledger_saver(saver, parts.ledger.db):
        return None
    agent = parts.host.agent if parts.host else ""
    return savers.register(saver, agent, parts.ledger.db)


def update_list(thread_ids: Sequence[str], scope: Scope, graph: GatedGraph, ledger_saver: Saver | None) -> None:
    """Bring the ledger's list of copies up to date with where these threads are found now.

    The list says which savers have each thread, so that `forget` reaches them. It may be wrong about a
    thread that is older than it, or one whose saver has moved. The ledger's own saver is never listed.
    """
    parts = parts_of(graph)
    saver = saver_of(graph)
    address = saver_address(graph)
    copy_list = parts.ledger.copies
    for thread_id in thread_ids:
        copies_by_saver = {copy.saver: copy for copy in copy_list.of_thread(thread_id)}
        unlocated = copies_by_saver.pop(UNKNOWN, None)
        is_found = bool(ledger_saver and savers.has_thread(ledger_saver, thread_id))
        if saver and address and savers.has_thread(saver, thread_id):
            is_found = True
            if address not in copies_by_saver:
                outdated = unlocated or _find_moved(list(copies_by_saver.values()), address, parts)
                pending_erasures = outdated.to_erase if outdated else ""
                copy_list.add(Copy(thread_id, address, to_erase=pending_erasures), scope)
                if outdated:
                    copy_list.remove(outdated)
        if unlocated and is_found:
            copy_list.remove(unlocated)


def _find_moved(copies: Sequence[Copy], address: str, parts: Wiring) -> Copy | None:
    """Return the listed copy of a thread that may have moved to the saver at `address`, or None.

    It must be the thread's only copy, in a saver of the same kind that this process does not have.
    """
    if len(copies) != 1:
        return None
    [copy] = copies
    if copy.parent or savers.find_registered(copy.saver, parts.ledger.db):
        return None
    return copy if savers.kind(copy.saver) == savers.kind(address) else None


def erase(copies: Sequence[Copy], erase_one: Callable[[Saver, Copy], object], scope: Scope, parts: Wiring) -> Unerased:
    """Call `erase_one` for each copy that this process can reach, and purge its saver.

    Returns the other copies with their reasons, including any that another user shares.
    """
    unerased = {}
    for copy in copies:
        if parts.ledger.copies.is_shared(copy, scope):
            unerased[copy] = "another user's words are in it too"
    erasable = sorted((copy for copy in copies if copy not in unerased), key=lambda copy: copy.saver)
    for address, group in itertools.groupby(erasable, key=lambda copy: copy.saver):
        copies_there = list(group)
        if reason := _erase_at(address, copies_there, erase_one, parts):
            unerased |= dict.fromkeys(copies_there, reason)
    return unerased


def find_refused_still_stored(copies: Sequence[Copy], parts: Wiring) -> Unerased:
    """Return those of the copies that may still be stored, without changing any.

    Each is someone else's thread, which refused a message of this user's but has it in its history.
    """

    def check_gone(saver: Saver, copy: Copy) -> None:
        if savers.has_thread(saver, copy.stored_as):
            raise ProviderError("checkpointer", _REFUSED)

    return {copy: _REFUSED for copy in copies if _erase_at(copy.saver, [copy], check_gone, parts)}


def _erase_at(address: str, copies: Sequence[Copy], erase_one: Callable[[Saver, Copy], object], parts: Wiring) -> str:
    """Call `erase_one` for each copy in the saver at `address`, and purge that saver.

    Returns why that could not be done, or "" if it was, or if the saver no longer exists.
    """
    if address == savers.SERVER:
        return "delete it through that server's API"
    connections = savers.find_registered(address, parts.ledger.db)
    if not connections:
        if savers.has_ended(address):
            return ""
        return "forget again through the agent that has this checkpointer"
    problems = []
    for saver in connections:
        try:
            with savers.provider_errors(saver):
                for copy in copies:
                    erase_one(saver, copy)
                savers.purge(saver)
        except ProviderError as error:
            problems.append(error.problem)
    # One success is enough, since an earlier connection to the same saver may have been closed.
    all_failed = len(problems) == len(connections)
    return problems[-1] if all_failed else ""


def error_for(unerased: Unerased) -> ProviderError:
    """Return the error that says which threads could not be erased, and what to do about it."""
    ids_by_problem: dict[tuple[str, str], list[str]] = {}
    for copy, reason in unerased.items():
        ids_by_problem.setdefault((copy.saver, reason), []).append(repr(copy.stored_as))
    places = "; ".join(f"{', '.join(ids)} in {saver} ({reason})" for (saver, reason), ids in ids_by_problem.items())
    problem = f"the rest is forgotten, but these threads are left: {places}"
    fix = "If you have deleted them yourself, forget again with erased_elsewhere=True or --erased-elsewhere"
    return ProviderError("checkpointer", f"{problem}. {fix}")
