"""Which savers have a copy of each thread. The ledger's own saver is not listed, since every process can open it."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, exists, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import copies, threads
from hindgate.adapters.ledger.threads import PRUNED
from hindgate.core.values import Scope

UNKNOWN = "unknown"
"""The saver of a thread that began before the ledger kept this list."""

REFUSED = "#refused"
"""Ends the name under which a user lists someone else's thread, whose history has a message of theirs."""


@dataclass(frozen=True)
class Copy:
    """One thread in one saver.

    Args:
        saver: The saver's address.
        parent: For an agent inside another graph, the id of that graph's thread, which holds the copy.
        to_erase: What a `forget` that could not reach the saver has left to be erased there, as JSON.
    """

    thread_id: str
    saver: str
    parent: str = ""
    to_erase: str = ""

    @property
    def stored_as(self) -> str:
        """The thread id by which the saver knows it."""
        return self.parent or self.thread_id

    @property
    def is_refused(self) -> bool:
        """Whether the thread is someone else's, and has only a message of this user's that was refused."""
        return bool(self.parent) and self.thread_id.endswith(REFUSED)


_COLUMNS = select(copies.c.thread_id, copies.c.saver, copies.c.parent, copies.c.to_erase)


def _row_of(copy: Copy) -> ColumnElement[bool]:
    return (copies.c.thread_id == copy.thread_id) & (copies.c.saver == copy.saver)


class Copies:
    def __init__(self, database: Database) -> None:
        self._db = database

    def of_thread(self, thread_id: str) -> list[Copy]:
        return [Copy(*row) for row in self._db.rows(_COLUMNS.where(copies.c.thread_id == thread_id))]

    def of_scope(self, scope: Scope) -> list[Copy]:
        query = _COLUMNS.where(copies.c.scope == scope.key).order_by(copies.c.thread_id, copies.c.saver)
        return [Copy(*row) for row in self._db.rows(query)]

    def of_emptied_threads(self, saver: str, most: int) -> list[tuple[Copy, Scope]]:
        """Return one saver's copies of threads that are past their retention. A parent's thread may still be in use."""
        query = _COLUMNS.add_columns(threads.c.body).join_from(copies, threads, copies.c.thread_id == threads.c.id)
        query = query.where(copies.c.saver == saver, copies.c.parent == "", threads.c.pruned == PRUNED["emptied"])
        return [(Copy(*row[:-1]), Scope.model_validate_json(row.body)) for row in self._db.rows(query.limit(most))]

    def is_shared(self, copy: Copy, scope: Scope) -> bool:
        """Whether the parent's thread that holds this copy holds another scope's too."""
        others = (copies.c.parent == copy.parent) & (copies.c.saver == copy.saver) & (copies.c.scope != scope.key)
        others &= ~copies.c.thread_id.endswith(REFUSED)
        return bool(copy.parent and self._db.scalar(select(exists().where(others))))

    def add(self, copy: Copy, scope: Scope) -> None:
        """List a copy. A thread that has no scope yet gets this one, and another scope's thread is left alone."""
        thread = {"id": copy.thread_id, "scope": scope.key, "body": scope.model_dump_json()}
        with self._db.write() as connection:
            connection.execute(
                self._db.insert(threads).values(held_until=self._db.now).on_conflict_do_nothing(), thread
            )
            if connection.scalar(select(threads.c.scope).where(threads.c.id == copy.thread_id)) == scope.key:
                connection.execute(self._db.insert(copies).on_conflict_do_nothing(), {**vars(copy), "scope": scope.key})

    def set_to_erase(self, copy: Copy, to_erase: str) -> None:
        with self._db.write() as connection:
            connection.execute(copies.update().where(_row_of(copy)).values(to_erase=to_erase))

    def remove(self, copy: Copy) -> None:
        with self._db.write() as connection:
            connection.execute(copies.delete().where(_row_of(copy)))
