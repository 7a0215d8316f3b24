"""Permissions for writes, their atomic claim, and their fate."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime

from pydantic_core import to_json
from sqlalchemy import ColumnElement, and_, case, exists, or_, select

from hindgate.adapters.ledger.outbox_table import QueueStore
from hindgate.adapters.ledger.tables import effects, threads, turns
from hindgate.adapters.ledger.threads import NAME_CHARS, Threads
from hindgate.adapters.ledger.write_turns import SqlTurn
from hindgate.core.actions import Call
from hindgate.core.errors import ConflictError
from hindgate.core.evidence import Note
from hindgate.core.protocols import Turn
from hindgate.core.reviews import TIMED_OUT, Effect
from hindgate.core.values import Scope

_SEARCHED_CHARS = 100
_UNSETTLED = ("running", "unknown", "abandoned")
_ABANDONED = {"status": "unknown", "result": TIMED_OUT, "error": "timeout"}


def _has_texts_of(call: Call) -> ColumnElement[bool]:
    """Narrow a search to the effects that hold the call's name and text arguments. A number has several spellings."""
    texts = [call.name, *(value for value in call.values.values() if isinstance(value, str))]
    return and_(
        *(effects.c.body.contains(to_json(text[:_SEARCHED_CHARS])[:-1].decode(), autoescape=True) for text in texts)
    )


class EffectStore(QueueStore):
    threads: Threads

    def take_turn(self, scope: Scope, seconds: float, records: Sequence[str] = ()) -> AbstractContextManager[Turn]:
        return SqlTurn(self.db, [scope.key, *records], seconds)

    def end_turn(self, effect: Effect) -> None:
        with self.db.write() as connection:
            connection.execute(turns.delete().where(turns.c.effect == effect.key))

    def _effects(self, *where: ColumnElement[bool]) -> list[Effect]:
        row = effects.c
        status = case(((row.status == "running") & ~self._attended(2 * NAME_CHARS), "unknown"), else_=row.status)
        untold = (row.status == "executed") & ~row.told & ~self._attended()
        rows = self.db.rows(select(row.body, status, untold).where(*where).order_by(row.expires_at))
        return [
            Effect.model_validate_json(body).model_copy(
                update=_ABANDONED if now == "abandoned" else {"status": now, "untold": bool(lost)}
            )
            for body, now, lost in rows
        ]

    def effects(self, call_hash: str) -> list[Effect]:
        return self._effects(effects.c.call_hash == call_hash)

    def effects_near(self, scope: Scope, thread_id: str, call: Call | None = None) -> list[Effect]:
        row = effects.c
        near = or_(row.thread_id == thread_id, ~row.told, row.status.in_(_UNSETTLED))
        found = self._effects(row.scope == scope.key, near)
        if call is None:
            return found
        alike = self._effects(row.scope == scope.key, or_(_has_texts_of(call), _has_texts_of(call.as_written)))
        repeated = [effect for effect in alike if call.repeats(effect.call)]
        by_key = {effect.key: effect for effect in (*found, *repeated)}
        return sorted(by_key.values(), key=lambda effect: effect.expires_at)

    def unknown_effects(self) -> list[Effect]:
        return [e for e in self._effects(effects.c.status.in_(_UNSETTLED)) if e.status == "unknown"]

    def untold_effects(self) -> list[Effect]:
        return [effect for effect in self._effects(~effects.c.told) if effect.untold]

    def mark_told(self, keys: Sequence[str]) -> None:
        with self.db.write() as connection:
            connection.execute(effects.update().where(effects.c.key.in_(keys)).values(told=True))

    def permit(self, effect: Effect) -> None:
        row = {
            "version": effect.version,
            "expires_at": effect.expires_at.timestamp(),
            "body": effect.model_dump_json(),
        }
        permit = (
            self.db.insert(effects)
            .values(
                key=effect.key,
                scope=effect.scope.key,
                thread_id=effect.thread_id,
                call_hash=effect.call.hash(effect.scope),
                status="permitted",
                **row,
            )
            .on_conflict_do_update(index_elements=["key"], set_=row, where=effects.c.status == "permitted")
        )
        with self.db.write() as connection:
            connection.execute(permit)

    def claim(self, effect: Effect, now: datetime, turn: Turn) -> bool:
        assert isinstance(turn, SqlTurn)
        row, holder = effects.c, self.threads.holders.get(effect.thread_id)
        live = (row.key == effect.key) & (row.status == "permitted") & (row.expires_at > now.timestamp())
        claim = effects.update().where(live & (row.version == effect.version)).values(status="running", holder=holder)
        still_held = exists().where(threads.c.id == effect.thread_id, threads.c.holder == holder)
        with self.db.write() as connection:
            if not connection.execute(claim).rowcount:
                return False
            if not connection.scalar(select(still_held)) or not turn.start(connection, effect.key):
                raise ConflictError("this request was out of touch for too long, and another took over; try again")
        return True

    def conclude(self, effect: Effect, outcome: Note | None, *, first_hand: bool = False) -> None:
        values = {
            "status": effect.status,
            "expires_at": effect.expires_at.timestamp(),
            "body": effect.model_dump_json(),
            "told": effect.status != "executed",
        }
        update = effects.update().where(effects.c.key == effect.key).values(values)
        open_to_it = effects.c.status != effect.status if first_hand else effects.c.status.in_(_UNSETTLED)
        with self.db.write() as connection:
            if connection.execute(update.where(open_to_it)).rowcount and outcome:
                self._queue(connection, effect.key, effect.scope, outcome)
        if outcome:
            self._just_queued.append(effect.key)
