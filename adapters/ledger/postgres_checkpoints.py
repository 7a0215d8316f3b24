"""Opens the ledger's checkpoints in PostgreSQL. Only this file needs the `postgres` extra."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from hindgate.adapters.langgraph_internals import disable_lock
from hindgate.adapters.ledger.checkpoints import SCHEMA
from hindgate.adapters.ledger.database import CONNECTION_OPTIONS, SERVER_LIMITS, Database

_SET_UP_LOCK = 0x68696E65  # any number, so long as every replica uses the same one


class _Pool(ConnectionPool[Any]):
    """A pool in which each use is one transaction that names its schema.

    PgBouncer keeps no setting from one transaction to the next.
    """

    @contextmanager
    def connection(self, timeout: float | None = None) -> Iterator[Any]:
        """Lend a connection in a transaction, with the checkpoints' schema and the time limits set."""
        with super().connection(timeout) as connection, connection.transaction():
            connection.execute(f"SET LOCAL search_path = {SCHEMA}; {SERVER_LIMITS}")
            yield connection


def connect(database: Database, serde: SerializerProtocol) -> PostgresSaver:
    """Return a saver with a pool of its own, after setting up its tables if that is needed."""
    pool = _Pool(
        database.url.set(drivername="postgresql").render_as_string(hide_password=False),
        min_size=2,
        max_size=10,
        timeout=10,
        open=True,
        check=ConnectionPool.check_connection,
        kwargs={"autocommit": True, "row_factory": dict_row, **CONNECTION_OPTIONS},
    )
    atexit.register(pool.close)
    with pool.connection() as connection:
        # A replica's role may lack the right to create tables, so it must not try without need.
        if not _is_current(connection):
            _set_up(connection)
    saver = PostgresSaver(pool, serde=serde)
    disable_lock(saver)
    return saver


def _set_up(connection: Any) -> None:
    """Create or upgrade the schema and tables for checkpoints.

    Replicas that try at once take turns.
    """
    connection.execute(f"SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock({_SET_UP_LOCK})")
    # IF NOT EXISTS would go by what this transaction saw before it waited.
    if not connection.execute("SELECT FROM pg_namespace WHERE nspname = %s", [SCHEMA]).rowcount:
        connection.execute(f"CREATE SCHEMA {SCHEMA}")
    saver = PostgresSaver(connection)
    # An index cannot be built concurrently inside a transaction.
    saver.MIGRATIONS = [statement.replace(" CONCURRENTLY", "") for statement in saver.MIGRATIONS]
    saver.setup()


def _is_current(connection: Any) -> bool:
    """Return whether the checkpoints' tables exist, and have had all of LangGraph's migrations."""
    table = connection.execute("SELECT to_regclass('checkpoint_migrations') AS found").fetchone()["found"]
    if table is None:
        return False
    applied_count = connection.execute("SELECT count(*) AS n FROM checkpoint_migrations").fetchone()["n"]
    return bool(applied_count >= len(PostgresSaver.MIGRATIONS))
