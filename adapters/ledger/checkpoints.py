"""LangGraph's own savers, made to serve async callers too and to prune old checkpoints."""

import asyncio
import bisect
import itertools
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from hindgate.adapters.ledger.database import Database
from hindgate.core import actions, case, conversation, evidence, judging, values

KEPT = 40
"""Checkpoints that a thread keeps when a new request starts: about its last four requests."""

KEPT_BYTES = 2_000_000
"""SQLite stores the whole state at every step, so there a thread keeps only what fits in this, and its last two."""

STORED_TYPES = [
    (module.__name__, name)
    for module in (actions, case, conversation, evidence, judging, values)
    for name, cls in vars(module).items()
    if isinstance(cls, type) and cls.__module__ == module.__name__
]


class Bounded(BaseCheckpointSaver[str]):
    database: Database

    def prune_thread(self, thread_id: str) -> None:
        raise NotImplementedError

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        if metadata.get("source") == "input" and metadata.get("step", 0) >= KEPT:
            self.prune_thread(str(config["configurable"]["thread_id"]))
        return super().put(config, checkpoint, metadata, new_versions)

    async def aget_tuple(self, config: Any) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, config)

    async def alist(self, config: Any, **filters: Any) -> AsyncIterator[CheckpointTuple]:
        for item in await asyncio.to_thread(lambda: list(self.list(config, **filters))):
            yield item

    async def aput(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        return await asyncio.to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)


class _Sqlite(Bounded, SqliteSaver):
    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with self.database.explained(), super().cursor(transaction) as cursor:
            yield cursor

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        stored = super().put(config, checkpoint, metadata, new_versions)
        thread_id = str(config["configurable"]["thread_id"])
        with self.cursor(transaction=False) as cursor:
            sizes = "SELECT length(checkpoint) FROM checkpoints WHERE thread_id = ? ORDER BY checkpoint_id DESC"
            totals = list(itertools.accumulate(size for (size,) in cursor.execute(sizes, (thread_id,))))
        if (fit := max(2, bisect.bisect(totals, KEPT_BYTES))) < len(totals):
            self.prune_thread(thread_id, fit)
        return stored

    def prune_thread(self, thread_id: str, kept: int = KEPT) -> None:
        oldest = "SELECT checkpoint_id FROM checkpoints WHERE thread_id = ?1 ORDER BY 1 DESC LIMIT 1 OFFSET ?2"
        with self.cursor() as cursor:
            for table in ("writes", "checkpoints"):
                cursor.execute(
                    f"DELETE FROM {table} WHERE thread_id = ?1 AND checkpoint_id <= ({oldest})",
                    (thread_id, kept),
                )


def keep_only(saver: BaseCheckpointSaver[Any], last: CheckpointTuple, change: Callable[[Any], Any]) -> None:
    """If any checkpoint of a thread would change, replace them all by its last one, changed. A pause is kept."""
    thread = {key: last.config["configurable"][key] for key in ("thread_id", "checkpoint_ns")}
    history = [each.checkpoint["channel_values"] for each in saver.list({"configurable": thread})]
    if all(change(values) == values for values in history):
        return
    checkpoint = last.checkpoint.copy()
    checkpoint["channel_values"] = change(checkpoint["channel_values"])
    saver.delete_thread(thread["thread_id"])
    stored = saver.put({"configurable": thread}, checkpoint, last.metadata, checkpoint["channel_versions"])
    for task_id, channel, value in last.pending_writes or ():
        if channel == "__interrupt__":
            saver.put_writes(stored, [(channel, value)], task_id)


def sqlite_file(database: Database) -> Path:
    return database.path.with_suffix(".checkpoints.db")


def checkpointer(database: Database) -> BaseCheckpointSaver[str]:
    """Beside a SQLite ledger, a file of its own; beside a PostgreSQL one, a schema of its own."""
    serde = JsonPlusSerializer(allowed_msgpack_modules=STORED_TYPES)
    with database.explained():
        if not database.is_sqlite:
            from hindgate.adapters.ledger.postgres_checkpoints import connect

            return connect(database, serde)
        connection = sqlite3.connect(sqlite_file(database), check_same_thread=False, timeout=30)
        saver = _Sqlite(connection, serde=serde)
        saver.database = database
        with FileLock(f"{database.path}.lock"):
            saver.setup()
        # The ledger, not a checkpoint, is what must survive a power cut.
        connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        return saver
