"""Until when a reader of the events feed is to wait. It is in the ledger, so that all replicas wait."""

import math

from sqlalchemy import select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import counters


def paused_until(database: Database, reader: str) -> int:
    """Return a Unix time, which is 0 for a reader that has never paused."""
    return int(database.scalar(select(counters.c.value).where(counters.c.name == _name(reader))) or 0)


def pause(database: Database, reader: str, until: float) -> None:
    """Note the Unix time before which the reader is not to go on."""
    value = {"value": math.ceil(until)}
    row = database.insert(counters).values(name=_name(reader), **value)
    with database.write() as connection:
        connection.execute(row.on_conflict_do_update(index_elements=["name"], set_=value))


def _name(reader: str) -> str:
    return f"{reader}-paused-until"
