"""Keeps the middleware's request between steps, out of the agent's state that anyone may stream."""

import json
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import under_way
from hindgate.core.values import Scope


class UnderWay:
    """The table of the middleware's requests that have begun and not ended."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def load(self, id: str, scope: Scope) -> str | None:
        """Return the JSON that was saved for a scope's request, or None."""
        body: str | None = self._db.scalar(select(under_way.c.body).filter_by(id=id, scope=scope.key))
        return body

    def save(self, id: str, scope: Scope, body: str, seconds: float) -> None:
        """Store a request's JSON in place of any that it had, to be kept for at least `seconds`."""
        row = {"body": body, "expires_at": time.time() + seconds}
        insert = self._db.insert(under_way).values(id=id, scope=scope.key, **row)
        with self._db.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=row))

    def rewrite(self, scope: Scope, change: Callable[[Any], Any]) -> None:
        """Erase text from a scope's requests, by applying `change` to the parsed JSON of each.

        One that was saved again meanwhile is left as it is.
        """
        for id, body in self._db.rows(select(under_way.c.id, under_way.c.body).filter_by(scope=scope.key)):
            stored = json.loads(body)
            changed = change(stored)
            if changed != stored:
                update = under_way.update().filter_by(id=id, body=body).values(body=json.dumps(changed))
                with self._db.write() as connection:
                    connection.execute(update)

    def drop(self, id: str) -> None:
        """Delete this request, and any expired ones that an agent left behind."""
        has_expired = under_way.c.expires_at < time.time()
        with self._db.write() as connection:
            connection.execute(under_way.delete().where((under_way.c.id == id) | has_expired))
