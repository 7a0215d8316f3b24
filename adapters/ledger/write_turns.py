"""Makes writes take turns, from the last reading of the records until the tool has really ended.

A turn is a row for its scope and for each name of its record, and a lock on a file that only the
holder's death releases. A process on the same machine can therefore tell a dead holder from a slow
one. Any other has to wait until the holder's time is up, and cannot know whether its tool still
runs: that effect is `abandoned`, and is never run again unless an operator has looked.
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
    """The right to write, held for a `with` block.

    Entering raises `ConflictError` if another has it.

    Args:
        keys: The scope's key, and the names of the records.
        seconds: How long the records have to load, and then how long the tool has to run.
    """

    def __init__(self, database: Database, keys: Iterable[str], seconds: float) -> None:
        self._keys = sorted(set(keys))  # taken in one order, so that no two takers wait for each other
        self._db = database
        self._seconds = seconds + _SLACK_SECONDS
        self._holder = uuid.uuid4().hex
        self._share_count = 1
        self._lock = threading.Lock()
        self._file_lock = FileLock(self._lock_path(self._holder), thread_local=False)
        self._pending_writes: list[Callable[[], object]] = []

    def _lock_path(self, holder: str) -> Path:
        """Return the file that a turn's holder keeps locked for as long as it lives."""
        return self._db.lock_folder / f"hindgate-turn-{holder}"

    def __enter__(self) -> Self:
        with suppress(OSError):  # with no file, others go by the time
            self._file_lock.acquire()
        try:
            self._take()
        except ConflictError:
            self._remove_lock_file()
            raise
        except BaseException:
            self.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _take(self) -> None:
        """Take the turn, after ending any stale one in its way.

        Raises `ConflictError` for a live one.
        """
        while other_holders := self._try_to_take():
            with self._db.write() as connection:
                ended = [self._end_if_stale(holder, connection) for holder in sorted(other_holders)]
            if not all(ended):
                problem = "another action for this customer, or on this record, is still running"
                raise ConflictError(f"{problem}; try again when it has ended")

    def _try_to_take(self) -> set[str]:
        """Take the row of every key, or of none.

        Returns the holders in the way, so empty means taken.
        """
        row = {"holder": self._holder, "effect": "", "runs_until": self._db.now + self._seconds}
        insert = self._db.insert(turns).values([{"scope": key, **row} for key in self._keys])
        take = insert.on_conflict_do_nothing().returning(turns.c.scope)
        holders = select(turns.c.holder).where(turns.c.scope.in_(self._keys))
        with self._db.write() as connection:
            while len(connection.execute(take).all()) < len(self._keys):
                connection.execute(turns.delete().where(turns.c.holder == self._holder))
                if other_holders := set(connection.scalars(holders)):
                    return other_holders
        return set()

    def _end_if_stale(self, holder: str, connection: Connection) -> bool:
        """End another's turn if its holder is dead, or is on another machine and out of time.

        Returns whether that turn is now over. A write that ran out of time is marked `abandoned`.
        """
        is_theirs = turns.c.holder == holder
        is_alive = self._is_alive(holder)
        if is_alive:
            return False
        if is_alive is False:
            connection.execute(turns.delete().where(is_theirs))
            return True
        delete_overdue = turns.delete().where(is_theirs, turns.c.runs_until < self._db.now)
        effect_keys = connection.scalars(delete_overdue.returning(turns.c.effect)).all()
        if any(effect_keys):
            is_running = effects.c.key.in_(effect_keys) & (effects.c.status == "running")
            connection.execute(effects.update().where(is_running).values(status="abandoned"))
        if effect_keys:
            return True
        return connection.scalar(select(turns.c.scope).where(is_theirs)) is None

    def _is_alive(self, holder: str) -> bool | None:
        """Return whether a holder's process lives, or None if this machine has no file to tell by."""
        try:
            if not self._lock_path(holder).exists():
                return None
            with FileLock(self._lock_path(holder), blocking=False):
                self._lock_path(holder).unlink(missing_ok=True)
                return False
        except Timeout:
            return True
        except OSError:
            return None

    def start(self, connection: Connection, effect_key: str) -> bool:
        """Note that an effect's tool is about to run, and restart the turn's time.

        Returns False if the turn was lost, and so the records may have changed.
        """
        values = {"effect": effect_key, "runs_until": self._db.now + self._seconds}
        update = turns.update().where(turns.c.holder == self._holder).values(values)
        return bool(connection.execute(update).rowcount)

    def keep(self) -> None:
        """Make the turn last until one more `release`, for a tool that may outlive its request."""
        with self._lock:
            self._share_count += 1

    def record(self, write: Callable[[], object]) -> None:
        """Call `write`, which stores something in the ledger, before the turn ends.

        It is tried now. If the database is away, it is tried again when the turn is released, which
        lasts until that works.
        """
        with self._lock:
            self._pending_writes.append(write)
            self._flush_writes()

    def release(self) -> None:
        """Give up one share of the turn: the taker's own, or one that `keep` added.

        The last one ends the turn, in the background if the database is away.
        """
        with self._lock:
            self._share_count -= 1
            if self._share_count:
                return
        self._pending_writes.append(self._give_up_turn)
        if not self._flush_writes():
            threading.Thread(target=self._retry_writes, name="hindgate-turn", daemon=True).start()

    def _flush_writes(self) -> bool:
        """Make the turn's pending writes to the ledger, in order.

        Returns False if the database is away, and some are left.
        """
        try:
            while self._pending_writes:
                self._pending_writes[0]()
                del self._pending_writes[0]
        except ProviderError:
            return False
        return True

    def _retry_writes(self) -> None:
        """Retry the pending writes until they succeed or the ledger closes, then unlock the file."""
        while not self._db.closed and not self._flush_writes():
            time.sleep(_RETRY_SECONDS)
        self._file_lock.release()

    def _give_up_turn(self) -> None:
        """Delete the turn's rows and its lock file."""
        with self._db.write() as connection:
            connection.execute(turns.delete().where(turns.c.holder == self._holder))
        self._remove_lock_file()

    def _remove_lock_file(self) -> None:
        with suppress(OSError):
            self._lock_path(self._holder).unlink(missing_ok=True)
        self._file_lock.release()
