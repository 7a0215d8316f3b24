"""Keeps the time until which a reader of the events feed has to wait, so that all replicas wait."""

import math

from sqlalchemy import select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import counters


def paused_until(database: Database, reader: str) -> int:
    """Return the Unix time until which a reader has to wait, or 0 if it has never paused."""
    query = select(counters.c.value).where(counters.c.name == _counter_name(reader))
    return int(database.scalar(query) or 0)


def pause(database: Database, reader: str, until: float) -> None:
    """Note the Unix time before which the reader is not to go on."""
    value = {"value": math.ceil(until)}
    insert = database.insert(counters).values(name=_counter_name(reader), **value)
    with database.write() as connection:
        connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_=value))


def _counter_name(reader: str) -> str:
    return f"{reader}-paused-until"
