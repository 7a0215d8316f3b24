"""One scope's writes take turns, from the last reading of the records until the tool has really ended.

A turn is a row. It is taken from its holder only when that process shows no sign of life, and a tool that it
started has had all of its time.
"""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, Connection, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.presence import Presence
from hindgate.adapters.ledger.tables import turns
from hindgate.core.errors import ConflictError, ProviderError
from hindgate.core.values import Scope

_RETRY_SECONDS = 0.25
_SLACK_SECONDS = 0.5  # from the claim to the start of the tool


class SqlTurn:
    def __init__(self, database: Database, presence: Presence, scope: Scope) -> None:
        self._db, self._presence, self._scope = database, presence, scope.key
        self._holder, self._users, self._lock = uuid.uuid4().hex, 1, threading.Lock()
        self._owed: list[Callable[[], object]] = []

    @property
    def _mine(self) -> ColumnElement[bool]:
        return (turns.c.scope == self._scope) & (turns.c.holder == self._holder)

    def take(self, process: str, wait: float) -> None:
        """`wait` is for a holder that is alive. One that may only be cut off is waited for until its time is up."""
        row = {"scope": self._scope, "holder": self._holder, "process": process, "effect": "", "runs_until": 0.0}
        take = self._db.insert(turns).values(row).on_conflict_do_nothing().returning(turns.c.scope)
        give_up, pause = time.monotonic() + wait, 0.002
        while True:
            with self._db.write() as connection:
                if connection.execute(take).first():
                    return
                other = connection.execute(select(turns).where(turns.c.scope == self._scope)).first()
            if other and not self._presence.is_alive(other.process):
                theirs = turns.delete().where(turns.c.scope == self._scope, turns.c.holder == other.holder)
                with self._db.write() as connection:
                    connection.execute(
                        theirs if self._db.is_sqlite else theirs.where(turns.c.runs_until < self._db.now)
                    )
            elif other and time.monotonic() >= give_up:
                raise ConflictError("another action for this customer is still running; try again when it has ended")
            time.sleep(pause := min(0.1, pause * 2))

    def start(self, connection: Connection, effect: str, seconds: float) -> bool:
        """Note that a tool is about to run. False: the turn was lost, and the records may have changed since."""
        started = (
            turns.update().where(self._mine).values(effect=effect, runs_until=self._db.now + seconds + _SLACK_SECONDS)
        )
        return bool(connection.execute(started).rowcount)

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
        if self._pay():
            self._presence.leave()
        else:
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
        self._presence.leave()

    def _free(self) -> None:
        with self._db.write() as connection:
            connection.execute(turns.delete().where(self._mine))


@contextmanager
def take_turn(database: Database, presence: Presence, scope: Scope, wait: float) -> Iterator[SqlTurn]:
    process, turn = presence.enter(), SqlTurn(database, presence, scope)
    try:
        turn.take(process, wait)
        yield turn
    finally:
        turn.release()
