"""The ledger's record of each write: its permission, the claim that lets it run once, and its fate."""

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
# What a row with the status "abandoned" is read as.
_ABANDONED = {"status": "unknown", "result": TIMED_OUT, "error": "timeout"}


def _has_texts_of(call: Call) -> ColumnElement[bool]:
    """Return the SQL condition that an effect's body holds the call's name and the start of each text argument.

    This only narrows a search. Numbers are left out, since each has several spellings.
    """
    texts = [call.name, *(value for value in call.values.values() if isinstance(value, str))]
    conditions = []
    for text in texts:
        without_closing_quote = to_json(text[:_SEARCHED_CHARS])[:-1].decode()
        conditions.append(effects.c.body.contains(without_closing_quote, autoescape=True))
    return and_(*conditions)


class EffectStore(QueueStore):
    """The part of the ledger that records each write, from its permission to its result."""

    threads: Threads

    def take_turn(self, scope: Scope, seconds: float, records: Sequence[str] = ()) -> AbstractContextManager[Turn]:
        """Return a lock on writing in the scope and to the named records, for a tool that may take `seconds`.

        Entering it raises `ConflictError` while another such write can still be running.
        """
        return SqlTurn(self.db, [scope.key, *records], seconds)

    def end_turn(self, effect: Effect) -> None:
        """Free the turn that a write holds, so that others stop waiting for a tool that hangs."""
        with self.db.write() as connection:
            connection.execute(turns.delete().where(turns.c.effect == effect.key))

    def _select_effects(self, *conditions: ColumnElement[bool]) -> list[Effect]:
        """Return the effects that meet the conditions as they stand now, the first to expire first.

        A running one is `unknown` once the step that claimed it has ended. An executed one is `untold`
        once its request has ended, if no reply has reported it.
        """
        row = effects.c
        step_is_running = self._is_request_running(2 * NAME_CHARS)
        current_status = case(((row.status == "running") & ~step_is_running, "unknown"), else_=row.status)
        untold = (row.status == "executed") & ~row.told & ~self._is_request_running()
        query = select(row.body, current_status, untold).where(*conditions).order_by(row.expires_at)
        selected = []
        for body, status, is_untold in self.db.rows(query):
            changes = _ABANDONED if status == "abandoned" else {"status": status, "untold": bool(is_untold)}
            selected.append(Effect.model_validate_json(body).model_copy(update=changes))
        return selected

    def effects(self, call_hash: str) -> list[Effect]:
        """Return the earlier attempts at the call with this hash. One whose process died is `unknown`."""
        return self._select_effects(effects.c.call_hash == call_hash)

    def effects_near(self, scope: Scope, thread_id: str, call: Call | None = None) -> list[Effect]:
        """Return the scope's effects that are on this thread, unsettled, not yet reported, or repeated by `call`."""
        row = effects.c
        is_near = or_(row.thread_id == thread_id, ~row.told, row.status.in_(_UNSETTLED))
        near = self._select_effects(row.scope == scope.key, is_near)
        if call is None:
            return near
        is_similar = or_(_has_texts_of(call), _has_texts_of(call.as_written))
        similar = self._select_effects(row.scope == scope.key, is_similar)
        repeated = [effect for effect in similar if call.repeats(effect.call)]
        by_key = {effect.key: effect for effect in (*near, *repeated)}
        return sorted(by_key.values(), key=lambda effect: effect.expires_at)

    def unknown_effects(self) -> list[Effect]:
        """Return the writes of every scope that may or may not have run."""
        unsettled = self._select_effects(effects.c.status.in_(_UNSETTLED))
        return [effect for effect in unsettled if effect.status == "unknown"]

    def untold_effects(self) -> list[Effect]:
        """Return the writes of every scope that ran, and whose request ended without telling the customer."""
        return [effect for effect in self._select_effects(~effects.c.told) if effect.untold]

    def mark_told(self, keys: Sequence[str]) -> None:
        """Record that the customer has been told of the writes with these idempotency keys."""
        with self.db.write() as connection:
            connection.execute(effects.update().where(effects.c.key.in_(keys)).values(told=True))

    def permit(self, effect: Effect) -> None:
        """Store the permission for a write, or renew an unused one. A write that has started is left as it is."""
        renewed_columns = {
            "version": effect.version,
            "expires_at": effect.expires_at.timestamp(),
            "body": effect.model_dump_json(),
        }
        insert = self.db.insert(effects).values(
            key=effect.key,
            scope=effect.scope.key,
            thread_id=effect.thread_id,
            call_hash=effect.call.hash(effect.scope),
            status="permitted",
            **renewed_columns,
        )
        is_unused = effects.c.status == "permitted"
        upsert = insert.on_conflict_do_update(index_elements=["key"], set_=renewed_columns, where=is_unused)
        with self.db.write() as connection:
            connection.execute(upsert)

    def claim(self, effect: Effect, now: datetime, turn: Turn) -> bool:
        """Mark a permitted write as running, and return True to the one caller who may run it.

        Return False if the permission is used, has expired, or is for another version of the record.

        Raises:
            ConflictError: The caller has lost its thread or its turn. Nothing is changed.
        """
        assert isinstance(turn, SqlTurn)
        row = effects.c
        holder = self.threads.holders.get(effect.thread_id)
        is_live = (row.key == effect.key) & (row.status == "permitted") & (row.expires_at > now.timestamp())
        claim = effects.update().where(is_live & (row.version == effect.version))
        still_held = exists().where(threads.c.id == effect.thread_id, threads.c.holder == holder)
        with self.db.write() as connection:
            if not connection.execute(claim.values(status="running", holder=holder)).rowcount:
                return False
            if not connection.scalar(select(still_held)) or not turn.start(connection, effect.key):
                raise ConflictError("this request was out of touch for too long, and another took over; try again")
        return True

    def conclude(self, effect: Effect, outcome: Note | None, *, first_hand: bool = False) -> None:
        """Record how a write ended and, if that is news, queue any `outcome` for memory with it.

        Only the tool's own result is `first_hand`, and only that corrects a fate which is already
        on record.
        """
        values = {
            "status": effect.status,
            "expires_at": effect.expires_at.timestamp(),
            "body": effect.model_dump_json(),
            "told": effect.status != "executed",
        }
        update = effects.update().where(effects.c.key == effect.key).values(values)
        may_change = effects.c.status != effect.status if first_hand else effects.c.status.in_(_UNSETTLED)
        with self.db.write() as connection:
            has_changed = connection.execute(update.where(may_change)).rowcount
            if has_changed and outcome:
                self._queue(connection, effect.key, effect.scope, outcome)
        if outcome:
            self._just_queued.append(effect.key)
