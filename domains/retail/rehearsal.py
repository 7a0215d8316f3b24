"""Tries calls on the real records, in a transaction that is never committed."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from hindgate.core import Action, Call
from hindgate.domains.retail.graph import build
from hindgate.domains.retail.shop import Shop
from hindgate.graph import Agent


class _RollbackShop(Shop):
    """A shop whose writes can be rolled back. `db` is the transaction that is open for that."""

    db: Connection | None = None

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        """Yield the open transaction inside `rolled_back`, and a new one outside it."""
        if self.db is not None:
            yield self.db
        else:
            with super()._transaction() as db:
                yield db

    @contextmanager
    def rolled_back(self) -> Iterator[None]:
        """Run the block's reads and writes in one transaction, and then undo them all."""
        with super()._transaction() as db:
            self.db = db
            try:
                yield
            finally:
                self.db = None
                db.rollback()


class Rehearsal:
    """Shows what the gate would decide about a series of calls, and changes no record.

    Use it from one Python thread at a time. `options` are passed on to `build`.
    """

    def __init__(self, shop: Shop, **options: Any) -> None:
        self._shop = _RollbackShop(shop.url)
        self._agent = Agent(build(self._shop, **options))

    def play(self, user: str, calls: Sequence[Call], project: str = "default") -> list[Action]:
        """Return an action with the verdict for each call, from the checks that need no judge.

        Each call sees the records as if the earlier writes that were not denied had run.
        """
        actions = []
        with self._shop.rolled_back():
            for call in calls:
                action = self._agent.preview(call.name, call.args, user=user, project=project)
                if action.write and action.verdict != "deny":
                    self._shop.write(call, user, uuid.uuid4().hex, action.version)
                actions.append(action)
        return actions
