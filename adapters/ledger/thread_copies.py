"""Lists which savers have a copy of each thread.

The ledger's own saver is not listed, since every process can open it.
"""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, exists, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import copies, threads
from hindgate.adapters.ledger.threads import PRUNED
from hindgate.core.values import Scope

UNKNOWN = "unknown"
"""The saver of a thread that began before the ledger kept this list."""

REFUSED = "#refused"
"""Ends the id under which a user lists another's thread, whose history has a message of theirs."""


@dataclass(frozen=True)
class Copy:
    """One thread in one saver.

    Attributes:
        saver: The saver's address.
        parent: For an agent inside another graph, the id of that graph's thread, which holds the
            copy.
        to_erase: What a `forget` that could not reach the saver has left to be erased there, as
            JSON.
    """

    thread_id: str
    saver: str
    parent: str = ""
    to_erase: str = ""

    @property
    def stored_as(self) -> str:
        """Return the thread id by which the saver knows this copy."""
        return self.parent or self.thread_id

    @property
    def is_refused(self) -> bool:
        """Return whether the thread is another's, and has only a refused message of this user's."""
        return bool(self.parent) and self.thread_id.endswith(REFUSED)


_SELECT_COPIES = select(copies.c.thread_id, copies.c.saver, copies.c.parent, copies.c.to_erase)


def _is_row_of(copy: Copy) -> ColumnElement[bool]:
    """Return the SQL condition that picks this copy's row."""
    return (copies.c.thread_id == copy.thread_id) & (copies.c.saver == copy.saver)


class Copies:
    """The ledger's list of the copies of threads in users' own savers."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def of_thread(self, thread_id: str) -> list[Copy]:
        """Return a thread's copies, one for each saver that has it."""
        return [Copy(*row) for row in self._db.rows(_SELECT_COPIES.where(copies.c.thread_id == thread_id))]

    def of_scope(self, scope: Scope) -> list[Copy]:
        """Return the copies of all of a scope's threads, by thread id and saver."""
        query = _SELECT_COPIES.where(copies.c.scope == scope.key).order_by(copies.c.thread_id, copies.c.saver)
        return [Copy(*row) for row in self._db.rows(query)]

    def of_emptied_threads(self, saver: str, most: int) -> list[tuple[Copy, Scope]]:
        """Return one saver's copies of threads that are past their retention, each with its scope.

        A copy inside a parent's thread is left out, since that thread may still be in use.
        """
        query = (
            _SELECT_COPIES.add_columns(threads.c.body)
            .join_from(copies, threads, copies.c.thread_id == threads.c.id)
            .where(copies.c.saver == saver, copies.c.parent == "", threads.c.pruned == PRUNED["emptied"])
        )
        rows = self._db.rows(query.limit(most))
        return [(Copy(*fields), Scope.model_validate_json(scope_json)) for *fields, scope_json in rows]

    def is_shared(self, copy: Copy, scope: Scope) -> bool:
        """Return whether the parent's thread that holds this copy holds another scope's too."""
        if not copy.parent:
            return False
        has_same_parent = (copies.c.parent == copy.parent) & (copies.c.saver == copy.saver)
        is_another_scopes = (copies.c.scope != scope.key) & ~copies.c.thread_id.endswith(REFUSED)
        return bool(self._db.scalar(select(exists().where(has_same_parent & is_another_scopes))))

    def add(self, copy: Copy, scope: Scope) -> None:
        """List a copy, unless its thread is another scope's. A new thread gets this scope."""
        thread = {"id": copy.thread_id, "scope": scope.key, "body": scope.model_dump_json()}
        insert_thread = self._db.insert(threads).values(held_until=self._db.now).on_conflict_do_nothing()
        insert_copy = self._db.insert(copies).on_conflict_do_nothing()
        with self._db.write() as connection:
            connection.execute(insert_thread, thread)
            owner = connection.scalar(select(threads.c.scope).where(threads.c.id == copy.thread_id))
            if owner == scope.key:
                connection.execute(insert_copy, {**vars(copy), "scope": scope.key})

    def set_to_erase(self, copy: Copy, pending_json: str) -> None:
        """Note what a `forget` has yet to erase from a copy of a thread. Empty means nothing."""
        with self._db.write() as connection:
            connection.execute(copies.update().where(_is_row_of(copy)).values(to_erase=pending_json))

    def remove(self, copy: Copy) -> None:
        """Take a copy off the list. The saver is not touched."""
        with self._db.write() as connection:
            connection.execute(copies.delete().where(_is_row_of(copy)))
