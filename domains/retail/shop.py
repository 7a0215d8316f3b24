"""The shop's database. A write's key and expected version are enforced in its own transaction."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from langchain_core.tools import ToolException
from sqlalchemy import Connection, Engine, create_engine, delete, insert, inspect, make_url, select, text, update
from sqlalchemy.exc import ArgumentError, DBAPIError

from hindgate.core import Call, ConfigError, ProviderError, Scope
from hindgate.domains.retail import records, tables
from hindgate.domains.retail.files import Rows
from hindgate.domains.retail.lookups import LOOKUPS, in_dollars
from hindgate.domains.retail.tables import customers, receipts
from hindgate.domains.retail.writes import WRITES, Change

_CREATION_LOCK = 0x72657461696C  # "retail" in ASCII, as the key of a PostgreSQL advisory lock
_BAD_URL = "the shop's URL must be sqlite:///FILE or postgresql://HOST/DATABASE"


class Shop:
    """A shop's records in the SQLite file or PostgreSQL database that `url` names.

    Its tables are made on first use.
    """

    def __init__(self, url: str) -> None:
        self.url = url
        self.engine = _open_engine(url)
        self._prepare_tables()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        """Yield a connection that commits when the block ends without an error.

        A failure of the database is raised as `ProviderError`.
        """
        try:
            with self.engine.begin() as db:
                yield db
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise ProviderError("records", f"{cause}; check the shop's database, {self.engine.url!r}") from error

    def _prepare_tables(self) -> None:
        """Create the tables on first use. Raises `ConfigError` if they have another format."""
        with self._transaction() as db:
            if not inspect(db).has_table(tables.stored_format.name):
                _create_tables(db)
            stored_format = db.scalar(select(tables.stored_format))
            if stored_format != tables.FORMAT:
                problem = f"the shop has format {stored_format}, and this release reads {tables.FORMAT}"
                raise ConfigError(f"{problem}; use the release that wrote it")

    def is_empty(self) -> bool:
        """Return whether no customer has been loaded yet."""
        with self._transaction() as db:
            return db.scalar(select(customers.c.id).limit(1)) is None

    def load(self, rows: Rows) -> dict[str, int]:
        """Replace all records with `rows`, and return the counts of orders, users and products.

        If it fails, nothing changes. Receipts stay, so no old idempotency key runs again.
        """
        with self._transaction() as db:
            for table in reversed(tables.RECORDS):
                db.execute(delete(table))
            for table in tables.RECORDS:
                if rows[table]:
                    db.execute(insert(table), rows[table])
        return {
            "orders": len(rows[tables.orders]),
            "users": len(rows[customers]),
            "products": len(rows[tables.products]),
        }

    def record(self, call: Call, scope: Scope) -> records.Record:
        """Return the facts that the rules read for this call, from the user's own rows.

        `build` passes this as `records`. Raises `ConfigError` if the shop has not been loaded. An
        id that cannot be encoded gives an empty record.
        """
        try:
            with self._transaction() as db:
                record = records.read(db, call, scope.user)
        except UnicodeEncodeError:  # no row has an id that is not text
            return {}
        has_facts = "order" in record or "customer" in record
        if not has_facts and self.is_empty():
            raise ConfigError("the shop has no records; run `hindgate retail seed` or `hindgate retail load DIR`")
        return record

    def look_up(self, call: Call, user: str) -> str:
        """Answer a read-only call as JSON, from the catalogue and the user's own rows."""
        with self._transaction() as db:
            result = LOOKUPS[call.name](db, call, user)
            return json.dumps(in_dollars(result), ensure_ascii=False)

    def write(self, call: Call, user: str, key: str, version: str) -> str:
        """Carry out a call that the gate has allowed, and return a text that says what was done.

        Args:
            key: The idempotency key. The same key again only repeats the first result.
            version: That of the record which the gate checked. If the record has changed since,
                nothing is done, and `ToolException` is raised.
        """
        with self._transaction() as db:
            # This changes nothing, but locks the customer's row. A write touches one customer's
            # rows, so writes that could clash wait for each other.
            db.execute(update(customers).where(customers.c.id == user).values(email=customers.c.email))
            earlier_result = _stored_result(db, key)
            if earlier_result is not None:
                return earlier_result
            record = records.read(db, call, user)
            if record["version"] != version:
                raise ToolException("The records changed after this was checked, so nothing was done.")
            result = WRITES[call.name](Change(db, user, call.args, record))
            db.execute(insert(receipts).values(idempotency_key=key, result=result))
            return result

    def receipt(self, key: str) -> str | None:
        """Return the result of the write that had this key, or None if it never happened."""
        with self._transaction() as db:
            return _stored_result(db, key)


def _open_engine(url: str) -> Engine:
    """Return an engine for a PostgreSQL database, or for a SQLite file, whose folder it makes.

    Raises `ConfigError` for any other URL.
    """
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        raise ConfigError(_BAD_URL) from None
    backend = address.get_backend_name()
    if backend == "sqlite" and address.database and address.database != ":memory:":
        Path(address.database).parent.mkdir(parents=True, exist_ok=True)
        return create_engine(address, connect_args={"timeout": 30})
    if backend in ("postgres", "postgresql"):
        return create_engine(address.set(drivername="postgresql+psycopg"), pool_pre_ping=True)
    raise ConfigError(_BAD_URL)


def _create_tables(db: Connection) -> None:
    """Create the shop's tables and note their format, under a lock in case others start at once."""
    if db.dialect.name == "sqlite":
        db.execute(text("BEGIN IMMEDIATE"))
    else:
        db.execute(text(f"SELECT pg_advisory_xact_lock({_CREATION_LOCK})"))
    tables.metadata.create_all(db)
    if db.scalar(select(tables.stored_format)) is None:
        db.execute(insert(tables.stored_format).values(version=tables.FORMAT))


def _stored_result(db: Connection, key: str) -> str | None:
    """Return the result of the write with this idempotency key, or None if there was none."""
    result: str | None = db.scalar(select(receipts.c.result).where(receipts.c.idempotency_key == key))
    return result
