"""Checkpoints in PostgreSQL. Only this file needs the `postgres` extra."""

import atexit
import time
from typing import Any

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from hindgate.adapters.langgraph_internals import without_lock
from hindgate.adapters.ledger.database import CONNECTION_LIMITS, Database

SCHEMA = "hindgate_checkpoints"
_SET_UP_LOCK = 0x68696E65


def connect(database: Database, serde: SerializerProtocol) -> PostgresSaver:
    pool: ConnectionPool[Any] = ConnectionPool(
        database.url.set(drivername="postgresql").render_as_string(hide_password=False),
        min_size=2,
        max_size=10,
        timeout=10,
        open=True,
        check=ConnectionPool.check_connection,
        kwargs={
            "autocommit": True,
            "row_factory": dict_row,
            "options": f"-c search_path={SCHEMA}",
            **CONNECTION_LIMITS,
        },
    )
    atexit.register(pool.close)
    saver = PostgresSaver(pool, serde=serde)
    without_lock(saver)
    with pool.connection() as connection:
        if not _is_current(connection, len(saver.MIGRATIONS)):
            # Waiting inside a statement would deadlock with the saver's CREATE INDEX CONCURRENTLY.
            while not connection.execute(f"SELECT pg_try_advisory_lock({_SET_UP_LOCK}) AS got").fetchone()["got"]:
                time.sleep(0.1)
            try:
                connection.execute(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
                saver.setup()
            finally:
                connection.execute(f"SELECT pg_advisory_unlock({_SET_UP_LOCK})")
    return saver


def _is_current(connection: Any, migrations: int) -> bool:
    """A replica's role may lack the right to create tables, so it must not try when none is missing."""
    if connection.execute("SELECT to_regclass('checkpoint_migrations') AS found").fetchone()["found"] is None:
        return False
    return bool(connection.execute("SELECT count(*) AS n FROM checkpoint_migrations").fetchone()["n"] >= migrations)
