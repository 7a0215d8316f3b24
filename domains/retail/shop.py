"""The shop's database. A write's key and expected version are enforced in its own transaction."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from langchain_core.tools import ToolException
from sqlalchemy import Connection, create_engine, delete, insert, inspect, make_url, select, text, update
from sqlalchemy.exc import ArgumentError, DBAPIError

from hindgate.core import Call, ConfigError, ProviderError, Scope
from hindgate.domains.retail import records, tables
from hindgate.domains.retail.files import Rows
from hindgate.domains.retail.lookups import LOOKUPS, in_dollars
from hindgate.domains.retail.tables import customers, receipts
from hindgate.domains.retail.writes import WRITES, Change

_CREATION_LOCK = 0x72657461696C


class Shop:
    """A shop's records in the SQLite file or PostgreSQL database that `url` names. Its tables are made on first use."""

    def __init__(self, url: str) -> None:
        self.url = url
        address = None
        with suppress(ArgumentError, ValueError):
            address = make_url(url)
        backend = address.get_backend_name() if address else None
        if address and backend == "sqlite" and address.database not in (None, "", ":memory:"):
            Path(address.database or "").parent.mkdir(parents=True, exist_ok=True)
            self.engine = create_engine(address, connect_args={"timeout": 30})
        elif address and backend in ("postgres", "postgresql"):
            self.engine = create_engine(address.set(drivername="postgresql+psycopg"), pool_pre_ping=True)
        else:
            raise ConfigError("the shop's URL must be sqlite:///FILE or postgresql://HOST/DATABASE")
        self._prepare()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self.engine.begin() as db:
                yield db
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise ProviderError("records", f"{cause}; check the shop's database, {self.engine.url!r}") from error

    def _prepare(self) -> None:
        with self._transaction() as db:
            if not inspect(db).has_table(tables.stored_format.name):
                on_sqlite = db.dialect.name == "sqlite"
                db.execute(text("BEGIN IMMEDIATE" if on_sqlite else f"SELECT pg_advisory_xact_lock({_CREATION_LOCK})"))
                tables.metadata.create_all(db)
                if db.scalar(select(tables.stored_format)) is None:
                    db.execute(insert(tables.stored_format).values(version=tables.FORMAT))
            if (found := db.scalar(select(tables.stored_format))) != tables.FORMAT:
                fix = "use the release that wrote it"
                raise ConfigError(f"the shop has format {found}, and this release reads {tables.FORMAT}; {fix}")

    def is_empty(self) -> bool:
        """Whether no customer has been loaded yet."""
        with self._transaction() as db:
            return db.scalar(select(customers.c.id).limit(1)) is None

    def load(self, rows: Rows) -> dict[str, int]:
        """Replace all records with `rows`, or none, and count them. Receipts stay, so no old key runs again."""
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
        """The facts that the rules read for this call, from the user's own rows. `build` passes this as `records`."""
        try:
            with self._transaction() as db:
                record = records.read(db, call, scope.user)
        except UnicodeEncodeError:  # no row has an id that is not text
            return {}
        if not record.keys() & {"order", "customer"} and self.is_empty():
            raise ConfigError("the shop has no records; run `hindgate retail seed` or `hindgate retail load DIR`")
        return record

    def look_up(self, call: Call, user: str) -> str:
        """Answer a read-only call as JSON, from the catalogue and the user's own rows."""
        with self._transaction() as db:
            return json.dumps(in_dollars(LOOKUPS[call.name](db, call, user)), ensure_ascii=False)

    def write(self, call: Call, user: str, key: str, version: str) -> str:
        """Carry out a passed call if its record still has `version`. The same `key` again only repeats the result."""
        with self._transaction() as db:
            # A write touches one customer's rows, so this lock puts those that could clash in a queue.
            db.execute(update(customers).where(customers.c.id == user).values(email=customers.c.email))
            if (done := _receipt(db, key)) is not None:
                return done
            record = records.read(db, call, user)
            if record["version"] != version:
                raise ToolException("The records changed after this was checked, so nothing was done.")
            result = WRITES[call.name](Change(db, user, call.args, record))
            db.execute(insert(receipts).values(idempotency_key=key, result=result))
            return result

    def receipt(self, key: str) -> str | None:
        """The result of the write that had this key, or None if it never happened."""
        with self._transaction() as db:
            return _receipt(db, key)


def _receipt(db: Connection, key: str) -> str | None:
    result: str | None = db.scalar(select(receipts.c.result).where(receipts.c.idempotency_key == key))
    return result
