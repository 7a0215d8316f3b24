"""Saves the fixed costs that each test's new SQLite ledger would pay again.

The ledger keeps its settings, and its tables and SQL are those that the real code makes.
"""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Dialect, Engine, event

from hindgate.adapters.ledger import tables
from hindgate.adapters.ledger.database import Database

run_migrations = Database.migrate


@cache
def _migrated_ledger():
    """Run the migrations on a new ledger, and return the SQL statements that make a copy of it."""
    with TemporaryDirectory() as folder, closing(Database(f"sqlite:///{Path(folder, 'ledger.db')}")) as database:
        run_migrations(database)
        with closing(sqlite3.connect(database.path)) as connection:
            _begin, *statements, _commit = connection.iterdump()
    return statements


def copy_or_migrate(database, revision=tables.REVISION):
    """Stand in for `Database.migrate`: fill an empty SQLite file from a copy, and migrate any other."""
    if database.is_sqlite and revision == tables.REVISION:
        with database._set_up_lock(), database.write() as connection:
            if not connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").scalar():
                for statement in _migrated_ledger():
                    connection.exec_driver_sql(statement)
                return
    run_migrations(database, revision)


class _CompiledStatements:
    """A cache of compiled SQL for all SQLite engines. SQLAlchemy's keys would tell each engine's dialect apart."""

    def __init__(self):
        self._by_key = {}

    def get(self, key):
        return self._by_key.get(_without_dialect(key))

    def __setitem__(self, key, statement):
        self._by_key[_without_dialect(key)] = statement


def _without_dialect(key):
    return tuple(part for part in key if not isinstance(part, Dialect))


def share_compiled_statements():
    """Have this process compile each SQLite statement once, and not once for each ledger."""
    statements = _CompiledStatements()

    @event.listens_for(Engine, "engine_connect")
    def use_shared_cache(connection):
        if connection.dialect.name == "sqlite":
            connection.execution_options(compiled_cache=statements)
