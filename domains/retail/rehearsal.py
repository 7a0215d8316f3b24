"""Trying calls on the real records, in a transaction that is never committed."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from hindgate.core import Action, Call
from hindgate.domains.retail.graph import build
from hindgate.domains.retail.shop import Shop
from hindgate.graph import Agent


class _Uncommitted(Shop):
    db: Connection | None = None

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        if self.db is not None:
            yield self.db
        else:
            with super()._transaction() as db:
                yield db

    @contextmanager
    def undone(self) -> Iterator[None]:
        with super()._transaction() as db:
            self.db = db
            try:
                yield
            finally:
                self.db = None
                db.rollback()


class Rehearsal:
    """For one thread at a time. `options` go to `build`."""

    def __init__(self, shop: Shop, **options: Any) -> None:
        self._shop = _Uncommitted(shop.url)
        self._agent = Agent(build(self._shop, **options))

    def play(self, user: str, calls: Sequence[Call], project: str = "default") -> list[Action]:
        """The exact checks on each call, as if those before it that were not denied had been approved."""
        actions = []
        with self._shop.undone():
            for call in calls:
                action = self._agent.preview(call.name, call.args, user=user, project=project)
                if action.write and action.verdict != "deny":
                    self._shop.write(call, user, uuid.uuid4().hex, action.version)
                actions.append(action)
        return actions
