"""Connections, transactions and migrations."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import Connection, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from hindgate.adapters.ledger import tables
from hindgate.core.errors import ConfigError, ProviderError

_MIGRATION_LOCK = 0x68696E64  # any number, so long as every replica uses the same one


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.url = make_url(url)
        except (ArgumentError, ValueError):
            raise ConfigError("the ledger URL must be sqlite:///PATH or postgresql://HOST/NAME") from None
        backend = self.url.get_backend_name()
        self.is_sqlite = backend == "sqlite"
        # SQLite has one writer at a time. Threads queue here, where they would otherwise poll.
        self._writer: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite and self.url.database not in (None, "", ":memory:"):
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self.engine = create_engine(self.url, connect_args={"timeout": 30}, hide_parameters=True, max_overflow=-1)
            event.listen(self.engine, "connect", _set_up_sqlite)
        elif backend in ("postgresql", "postgres"):
            try:
                self.engine = create_engine(
                    self.url.set(drivername="postgresql+psycopg"),
                    connect_args={"connect_timeout": 10, "options": "-c statement_timeout=60000"},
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

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            cause = (str(getattr(error, "orig", "")) or type(error).__name__).splitlines()[0]
            raise ProviderError("ledger", f"{cause}; check the database and HINDGATE_LEDGER_URL") from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._writer, self.read() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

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
