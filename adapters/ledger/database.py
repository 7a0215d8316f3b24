"""Connects to the ledger's database, and gives its transactions and migrations."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    Engine,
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
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from hindgate.adapters.ledger import tables
from hindgate.core.errors import ConfigError, ProviderError

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

_MIGRATION_LOCK = 0x68696E64  # any number, so long as every replica uses the same one
_READER_WAIT_SECONDS = 5
_JULIAN_DAY_OF_EPOCH = 2440587.5
_DAY_SECONDS = 86400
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
    """A SQLite file or a PostgreSQL database, given by its URL.

    Attributes:
        lock_folder: Where the processes of one machine keep the files by which they see each other.
    """

    def __init__(self, url: str) -> None:
        try:
            self.url = make_url(url)
        except (ArgumentError, ValueError):
            raise ConfigError("the ledger URL must be sqlite:///PATH or postgresql://HOST/NAME") from None
        backend = self.url.get_backend_name()
        self.is_sqlite = backend == "sqlite"
        self.closed = False
        self._writer = threading.Lock()
        if self.is_sqlite and self.url.database not in (None, "", ":memory:"):
            self.lock_folder = self.path.parent
            self.engine = self._sqlite_engine()
        elif backend in ("postgresql", "postgres"):
            self.lock_folder = Path(os.environ.get("TMPDIR") or "/tmp")
            self.engine = self._postgres_engine()
        else:
            raise ConfigError("the ledger must be a SQLite file or PostgreSQL; check HINDGATE_LEDGER_URL")

    def _sqlite_engine(self) -> Engine:
        """Create the SQLite file's folder if it is missing, and return an engine for the file."""
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        engine = create_engine(self.url, connect_args={"timeout": 30}, hide_parameters=True, max_overflow=-1)
        event.listen(engine, "connect", _set_up_sqlite)
        return engine

    def _postgres_engine(self) -> Engine:
        """Return a pooled engine for PostgreSQL.

        Raises `ConfigError` if its driver is not installed.
        """
        try:
            return create_engine(
                self.url.set(drivername="postgresql+psycopg"),
                connect_args=CONNECTION_OPTIONS,
                hide_parameters=True,
                pool_pre_ping=True,
                pool_size=10,
                max_overflow=5,
            )
        except ImportError:
            raise ConfigError("a PostgreSQL ledger needs an extra: install hindgate[postgres]") from None

    @property
    def path(self) -> Path:
        """Return the path of the SQLite file."""
        return Path(self.url.database or "")

    @cached_property
    def now(self) -> ColumnElement[float]:
        """Return SQL for the Unix time by the database's clock, which every replica shares."""
        if self.is_sqlite:
            return cast((func.julianday("now") - _JULIAN_DAY_OF_EPOCH) * _DAY_SECONDS, Double)
        return cast(func.extract("epoch", func.clock_timestamp()), Double)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a failure of the database or of its files, inside the block, into a `ProviderError`."""
        try:
            yield
        except (SQLAlchemyError, self.engine.dialect.loaded_dbapi.Error, OSError) as error:
            message = str(getattr(error, "orig", error)) or type(error).__name__
            cause = message.splitlines()[0]
            raise ProviderError("ledger", f"{cause}; check the database and HINDGATE_LEDGER_URL") from error

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Lend a connection for the block. Nothing is committed."""
        with self.explained(), self.engine.connect() as connection:
            yield connection

    def rows(self, query: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        """Run a query, and return all its rows."""
        with self.read() as connection:
            return connection.execute(query).all()

    def scalar(self, query: Executable) -> Any:
        """Run a query, and return the first column of its first row, or None."""
        with self.read() as connection:
            return connection.scalar(query)

    @contextmanager
    def write(self, *, numbered: bool = False) -> Iterator[Connection]:
        """Run the block in a transaction, which is committed unless the block raises.

        Pass `numbered` if it will take a counter's lock, which all replicas share. Threads then
        queue here, so that a frozen replica has one place in the database's queue and not many.
        They queue for every write to SQLite, where they would otherwise poll.
        """
        queue = self._writer if numbered or self.is_sqlite else nullcontext()
        with queue, self.read() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else SERVER_LIMITS)
            yield connection
            connection.commit()

    def empty_log(self, path: Path) -> None:
        """Empty a SQLite file's write-ahead log, which would keep deleted text.

        Raises `ProviderError` if an open reader prevents that.
        """
        with self.explained(), closing(sqlite3.connect(path, timeout=_READER_WAIT_SECONDS)) as connection:
            is_blocked = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            if is_blocked:
                problem = f"the text is deleted, but a reader of {path.name} keeps it in SQLite's files"
                raise ProviderError("ledger", f"{problem}; close that reader, and forget again")

    def close(self) -> None:
        self.closed = True
        self.engine.dispose()

    def insert(self, table: Table) -> "postgresql.Insert | sqlite.Insert":
        """Return an INSERT in this database's dialect, which has the `on_conflict` methods."""
        if self.is_sqlite:
            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql  # slow to import, and only its own engine has loaded it

        return postgresql.insert(table)

    def next_number(self, connection: Connection, counter: str) -> int:
        """Add one to a named counter, and return its new value.

        Unlike with a sequence, the row's lock makes numbers commit in order, so a reader skips
        none.
        """
        counters = tables.counters
        increment = counters.update().where(counters.c.name == counter).values(value=counters.c.value + 1)
        return int(connection.execute(increment.returning(counters.c.value)).scalar_one())

    def revision(self) -> str | None:
        """Return the revision of the ledger's tables, or None if there are none yet.

        Raises `ConfigError` if it is from a later release.
        """
        with self._set_up_lock(), self.read() as connection:
            if not inspect(connection).has_table(tables.VERSION_TABLE):
                return None
            query = text(f"SELECT version_num FROM {tables.VERSION_TABLE}")
            revision: str | None = connection.execute(query).scalar()
        if revision is not None and revision > tables.REVISION:
            raise ConfigError(f"the ledger is at format {revision}, from a later release; upgrade hindgate")
        return revision

    def migrate(self, revision: str = tables.REVISION) -> None:
        """Create or upgrade the tables to a revision. Replicas that try at once take turns."""
        from alembic import command, config  # slow to import, and seldom needed

        with self._set_up_lock(), self.write() as connection:
            if not self.is_sqlite:
                connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
                connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
            settings = config.Config(attributes={"connection": connection})
            folder = str(Path(__file__).with_name("migrations"))
            settings.set_main_option("script_location", folder.replace("%", "%%"))
            command.upgrade(settings, revision)

    def _set_up_lock(self) -> AbstractContextManager[object]:
        """Return a lock to hold while setting up a SQLite file. For PostgreSQL it does nothing.

        Two processes that switch a new SQLite file to WAL at once get an error, not a wait.
        """
        return FileLock(f"{self.path}.lock") if self.is_sqlite else nullcontext()


def _set_up_sqlite(connection: Any, _: object) -> None:
    """Make a new SQLite connection durable, and have it overwrite what it deletes."""
    connection.isolation_level = None  # transactions are begun by hand
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")
