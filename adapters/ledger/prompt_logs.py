"""Keeps each thread's `PromptLog`. Losing one costs a provider's cache, and nothing else."""

import time

from sqlalchemy import Insert, bindparam, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import prompt_logs
from hindgate.core.prompt_log import PromptLog
from hindgate.core.values import Json, Scope

# Statements that every request runs are built once, since that costs more than running them.
_BODY_OF_THREAD = select(prompt_logs.c.body).filter_by(scope=bindparam("scope"), thread_id=bindparam("thread_id"))


def upsert_prompt_log(database: Database) -> Insert:
    """Return the statement that stores a `prompt_log_row`, in place of any that its thread had."""
    insert = database.insert(prompt_logs)
    new_values = {"at": insert.excluded.at, "body": insert.excluded.body}
    return insert.on_conflict_do_update(index_elements=["scope", "thread_id"], set_=new_values)


def prompt_log_row(log: PromptLog, scope: Scope, thread_id: str) -> Json:
    """Return a thread's prompt log as a row of its table."""
    return {"scope": scope.key, "thread_id": thread_id, "at": time.time(), "body": log.model_dump_json()}


class PromptLogStore:
    """The part of `SqlLedger` that keeps what each thread's worker has been sent."""

    db: Database

    def prompt_log(self, scope: Scope, thread_id: str) -> PromptLog:
        """Return the thread's prompt log, or an empty one."""
        with self.db.read() as connection:
            body = connection.scalar(_BODY_OF_THREAD, {"scope": scope.key, "thread_id": thread_id})
        return PromptLog.model_validate_json(body) if body else PromptLog()

    def drop_prompt_logs(self, scope: Scope | None) -> None:
        """Delete a scope's prompt logs, which may hold a forgotten memory.

        With None, every scope's.
        """
        delete = prompt_logs.delete()
        if scope:
            delete = delete.where(prompt_logs.c.scope == scope.key)
        with self.db.write() as connection:
            connection.execute(delete)
