"""A lock that a process holds while it writes, by which others tell a slow or frozen process from a dead one."""

import secrets
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection, func, select

from hindgate.adapters.ledger.database import Database
from hindgate.core.errors import ProviderError

_CHECK_SECONDS = 0.5


class Presence:
    """Beside SQLite it is a file's lock, which only death releases. In PostgreSQL it is an advisory lock, which a
    lost connection releases too, so there its absence is no proof."""

    def __init__(self, database: Database) -> None:
        self._db, self._users, self._name = database, 0, ""
        self._lock, self._held = threading.Lock(), ExitStack()
        self._connection: Connection | None = None

    def enter(self) -> str:
        """Gives the name that `is_alive` takes. It lasts until each `enter` has had its `leave`."""
        with self._lock:
            if not self._users:
                self._name = str(secrets.randbits(63))
                self._take()
                if not self._db.is_sqlite:
                    threading.Thread(target=self._keep, args=(self._name,), name="hindgate-alive", daemon=True).start()
            self._users += 1
            return self._name

    def leave(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._drop()

    def is_alive(self, name: str) -> bool:
        if not self._db.is_sqlite:
            with self._db.read() as connection:
                return not connection.scalar(select(func.pg_try_advisory_xact_lock_shared(int(name))))
        try:
            with FileLock(self._file(name), blocking=False):
                self._file(name).unlink(missing_ok=True)
                return False
        except Timeout:
            return True

    def _file(self, name: str) -> Path:
        return Path(f"{self._db.path}.writer-{name}")

    def _take(self) -> None:
        with ExitStack() as held:
            if self._db.is_sqlite:
                held.callback(self._file(self._name).unlink, missing_ok=True)
                held.enter_context(self._db.explained())
                held.enter_context(FileLock(self._file(self._name), thread_local=False))
            else:  # in an open transaction, which a pooler cannot hand to another client
                self._connection = held.enter_context(self._db.read())
                unlimited = func.set_config("idle_in_transaction_session_timeout", "0", True)
                self._connection.execute(select(unlimited, func.pg_advisory_xact_lock(int(self._name))))
            self._held = held.pop_all()

    def _drop(self) -> None:
        self._connection = None
        with suppress(ProviderError):
            self._held.close()

    def _keep(self, name: str) -> None:
        """Take the lock again once a database that was away is back."""
        while True:
            time.sleep(_CHECK_SECONDS)
            with self._lock, suppress(ProviderError):
                if not self._users or self._name != name:
                    return
                if not self._is_connected():
                    self._drop()
                    self._take()

    def _is_connected(self) -> bool:
        with suppress(ProviderError), self._db.explained():
            return self._connection is not None and bool(self._connection.scalar(select(1)))
        return False
