"""Keeps each thread's `PromptLog`. Losing one costs a provider's cache, and nothing else."""

import time

from sqlalchemy import Insert, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import prompt_logs
from hindgate.core.prompt_log import PromptLog
from hindgate.core.values import Scope


def upsert_prompt_log(log: PromptLog, scope: Scope, thread_id: str, database: Database) -> Insert:
    """Return the statement that stores a thread's prompt log, in place of any that it had."""
    row = {"at": time.time(), "body": log.model_dump_json()}
    insert = database.insert(prompt_logs).values(scope=scope.key, thread_id=thread_id, **row)
    return insert.on_conflict_do_update(index_elements=["scope", "thread_id"], set_=row)


class PromptLogStore:
    """The part of `SqlLedger` that keeps what each thread's worker has been sent."""

    db: Database

    def prompt_log(self, scope: Scope, thread_id: str) -> PromptLog:
        """Return the thread's prompt log, or an empty one."""
        body = self.db.scalar(select(prompt_logs.c.body).filter_by(scope=scope.key, thread_id=thread_id))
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
