"""Connections, transactions and migrations."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    Executable,
    Row,
    Table,
    cast,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from hindgate.adapters.ledger import tables
from hindgate.core.errors import ConfigError, ProviderError

_MIGRATION_LOCK = 0x68696E64  # any number, so long as every replica uses the same one
_READER_WAIT_SECONDS = 5
# The server ends a frozen replica's transaction, whose locks would stop every other replica.
SERVER_LIMITS = "SET LOCAL statement_timeout = 60000; SET LOCAL idle_in_transaction_session_timeout = 5000"
CONNECTION_OPTIONS = {
    "connect_timeout": 10,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 5,
    "keepalives_interval": 5,
    "prepare_threshold": None,  # behind PgBouncer, a connection's prepared statements come and go
}


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.url = make_url(url)
        except (ArgumentError, ValueError):
            raise ConfigError("the ledger URL must be sqlite:///PATH or postgresql://HOST/NAME") from None
        backend = self.url.get_backend_name()
        self.is_sqlite = backend == "sqlite"
        self.closed, self._writer = False, threading.Lock()
        self.lock_folder = self.path.parent if self.is_sqlite else Path(os.environ.get("TMPDIR") or "/tmp")
        if self.is_sqlite and self.url.database not in (None, "", ":memory:"):
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self.engine = create_engine(self.url, connect_args={"timeout": 30}, hide_parameters=True, max_overflow=-1)
            event.listen(self.engine, "connect", _set_up_sqlite)
        elif backend in ("postgresql", "postgres"):
            try:
                self.engine = create_engine(
                    self.url.set(drivername="postgresql+psycopg"),
                    connect_args=CONNECTION_OPTIONS,
                    hide_parameters=True,
                    pool_pre_ping=True,
                    pool_size=10,
                    max_overflow=5,
                )
            except ImportError:
                raise ConfigError("a PostgreSQL ledger needs an extra: install hindgate[postgres]") from None
        else:
            raise ConfigError("the ledger must be a SQLite file or PostgreSQL; check HINDGATE_LEDGER_URL")

    @property
    def path(self) -> Path:
        return Path(self.url.database or "")

    @cached_property
    def now(self) -> ColumnElement[float]:
        """The database's clock, which every replica shares."""
        if self.is_sqlite:
            return cast((func.julianday("now") - 2440587.5) * 86400, Double)
        return cast(func.extract("epoch", func.clock_timestamp()), Double)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns a failure of the database, or of its files, into an error of ours."""
        try:
            yield
        except (SQLAlchemyError, self.engine.dialect.loaded_dbapi.Error, OSError) as error:
            cause = (str(getattr(error, "orig", error)) or type(error).__name__).splitlines()[0]
            raise ProviderError("ledger", f"{cause}; check the database and HINDGATE_LEDGER_URL") from error

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.explained(), self.engine.connect() as connection:
            yield connection

    def rows(self, query: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        with self.read() as connection:
            return connection.execute(query).all()

    def scalar(self, query: Executable) -> Any:
        """The first column of the first row, or None."""
        with self.read() as connection:
            return connection.scalar(query)

    @contextmanager
    def write(self, *, numbered: bool = False) -> Iterator[Connection]:
        """A transaction. A `numbered` one takes a counter's lock, which all replicas share.

        Threads queue for that here, so that a frozen replica has one place in the database's queue and not many.
        They do so for every write to SQLite, where they would otherwise poll.
        """
        with self._writer if numbered or self.is_sqlite else nullcontext(), self.read() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else SERVER_LIMITS)
            yield connection
            connection.commit()

    def empty_log(self, path: Path) -> None:
        """SQLite's write-ahead log keeps deleted text until it is emptied, which an open reader prevents."""
        with self.explained(), closing(sqlite3.connect(path, timeout=_READER_WAIT_SECONDS)) as connection:
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                problem = f"the text is deleted, but a reader of {path.name} keeps it in SQLite's files"
                raise ProviderError("ledger", f"{problem}; close that reader, and forget again")

    def close(self) -> None:
        self.closed = True
        self.engine.dispose()

    def insert(self, table: Table) -> postgresql.Insert | sqlite.Insert:
        """An insert that knows `on_conflict`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def next_number(self, connection: Connection, counter: str) -> int:
        """Unlike a sequence, the row's lock makes numbers commit in order, so a reader skips none."""
        row = tables.counters.c
        step = tables.counters.update().where(row.name == counter).values(value=row.value + 1)
        return int(connection.execute(step.returning(row.value)).scalar_one())

    def revision(self) -> str | None:
        with self._setting_up(), self.read() as connection:
            if not inspect(connection).has_table(tables.VERSION_TABLE):
                return None
            found: str | None = connection.execute(text(f"SELECT version_num FROM {tables.VERSION_TABLE}")).scalar()
        if found is not None and found > tables.REVISION:
            raise ConfigError(f"the ledger is at format {found}, from a later release; upgrade hindgate")
        return found

    def migrate(self, revision: str = tables.REVISION) -> None:
        from alembic import command, config  # slow to import, and seldom needed

        with self._setting_up(), self.write() as connection:
            if not self.is_sqlite:
                connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
                connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
            command.upgrade(settings, revision)

    def _setting_up(self) -> AbstractContextManager[object]:
        """Two processes that switch a new SQLite file to WAL at once get an error, not a wait."""
        return FileLock(f"{self.path}.lock") if self.is_sqlite else nullcontext()


def _set_up_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # transactions are begun by hand
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
