"""Writes take turns, from the last reading of the records until the tool has really ended.

A turn is a row for its scope and for each name of its record, and a lock on a file that only the holder's death
releases. A process on the same machine can therefore tell a dead holder from a slow one. Any other has to wait until
the holder's time is up, and cannot know whether its tool still runs: that effect is `abandoned`, and is never run
again unless an operator has looked.
"""

import threading
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from sqlalchemy import Connection, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import effects, turns
from hindgate.core.errors import ConflictError, ProviderError

_RETRY_SECONDS = 0.25
_SLACK_SECONDS = 0.5  # from a claim to the start of its tool


class SqlTurn:
    """The records have `seconds` to load, and then the tool has as long to run."""

    def __init__(self, database: Database, keys: Iterable[str], seconds: float) -> None:
        self._keys = sorted(set(keys))  # taken in one order, so that no two takers wait for each other
        self._db, self._seconds = database, seconds + _SLACK_SECONDS
        self._holder, self._users, self._lock = uuid.uuid4().hex, 1, threading.Lock()
        self._alive = FileLock(self._file(self._holder), thread_local=False)
        self._owed: list[Callable[[], object]] = []

    def _file(self, holder: str) -> Path:
        return self._db.lock_folder / f"hindgate-turn-{holder}"

    def __enter__(self) -> Self:
        with suppress(OSError):  # with no file, others go by the time
            self._alive.acquire()
        try:
            self._take()
        except ConflictError:
            self._unlock()
            raise
        except BaseException:
            self.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _take(self) -> None:
        while others := self._try_to_take():
            with self._db.write() as connection:
                ended = [self._end(holder, connection) for holder in sorted(others)]
            if not all(ended):
                problem = "another action for this customer, or on this record, is still running"
                raise ConflictError(f"{problem}; try again when it has ended")

    def _try_to_take(self) -> set[str]:
        """Take every row, or none. Gives the holders that are in the way."""
        row = {"holder": self._holder, "effect": "", "runs_until": self._db.now + self._seconds}
        insert = self._db.insert(turns).values([{"scope": key, **row} for key in self._keys])
        take = insert.on_conflict_do_nothing().returning(turns.c.scope)
        holders = select(turns.c.holder).where(turns.c.scope.in_(self._keys))
        with self._db.write() as connection:
            while len(connection.execute(take).all()) < len(self._keys):
                connection.execute(turns.delete().where(turns.c.holder == self._holder))
                if others := set(connection.scalars(holders)):
                    return others
        return set()

    def _end(self, holder: str, connection: Connection) -> bool:
        """End another's turn if its holder is dead, or is on another machine and out of time. False: it goes on."""
        is_theirs = turns.c.holder == holder
        if (alive := self._is_alive(holder)) is not None:
            if not alive:
                connection.execute(turns.delete().where(is_theirs))
            return not alive
        overdue = turns.delete().where(is_theirs, turns.c.runs_until < self._db.now)
        keys = connection.scalars(overdue.returning(turns.c.effect)).all()
        if any(keys):
            running = effects.c.key.in_(keys) & (effects.c.status == "running")
            connection.execute(effects.update().where(running).values(status="abandoned"))
        return bool(keys) or connection.scalar(select(turns.c.scope).where(is_theirs)) is None

    def _is_alive(self, holder: str) -> bool | None:
        """None when this machine has no file to tell by."""
        try:
            if not self._file(holder).exists():
                return None
            with FileLock(self._file(holder), blocking=False):
                self._file(holder).unlink(missing_ok=True)
                return False
        except Timeout:
            return True
        except OSError:
            return None

    def start(self, connection: Connection, effect: str) -> bool:
        """Note that a tool is about to run. False: the turn was lost, and the records may have changed since."""
        values = {"effect": effect, "runs_until": self._db.now + self._seconds}
        return bool(connection.execute(turns.update().where(turns.c.holder == self._holder).values(values)).rowcount)

    def keep(self) -> None:
        with self._lock:
            self._users += 1

    def record(self, write: Callable[[], object]) -> None:
        with self._lock:
            self._owed.append(write)
            self._pay()

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users:
                return
        self._owed.append(self._free)
        if not self._pay():
            threading.Thread(target=self._keep_trying, name="hindgate-turn", daemon=True).start()

    def _pay(self) -> bool:
        """Make the writes that are owed, in order. False: the database is away."""
        try:
            while self._owed:
                self._owed[0]()
                del self._owed[0]
        except ProviderError:
            return False
        return True

    def _keep_trying(self) -> None:
        while not self._db.closed and not self._pay():
            time.sleep(_RETRY_SECONDS)
        self._alive.release()

    def _free(self) -> None:
        with self._db.write() as connection:
            connection.execute(turns.delete().where(turns.c.holder == self._holder))
        self._unlock()

    def _unlock(self) -> None:
        with suppress(OSError):
            self._file(self._holder).unlink(missing_ok=True)
        self._alive.release()
