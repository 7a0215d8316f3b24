"""LangGraph's own savers, made to serve async callers too and to keep few checkpoints."""

import bisect
import itertools
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from hindgate.adapters.langgraph_internals import checkpoint_sizes, keep_newest
from hindgate.adapters.ledger.database import Database
from hindgate.core import actions, case, conversation, evidence, judging, values
from hindgate.core.waiting import sql

KEPT = 40
"""Checkpoints that a thread keeps of requests that have one for each node: about its last four requests."""

KEPT_BYTES = 2_000_000
"""SQLite stores the whole state at every step, so there a thread keeps only what fits in this, and its last two."""

STORED_TYPES = [
    (module.__name__, name)
    for module in (actions, case, conversation, evidence, judging, values)
    for name, cls in vars(module).items()
    if isinstance(cls, type) and cls.__module__ == module.__name__
]


class Checkpoints(BaseCheckpointSaver[Any]):
    """Wraps a saver that blocks. With a `database` it is the ledger's own: it is trimmed, and its errors are ours."""

    def __init__(self, saver: BaseCheckpointSaver[Any], database: Database | None = None) -> None:
        super().__init__(serde=saver.serde)
        self.saver, self.database = saver, database

    @property
    def conn(self) -> Any:
        """The saver's connection or pool, for closing it."""
        return vars(self.saver)["conn"]

    def _explained(self) -> AbstractContextManager[None]:
        return self.database.explained() if self.database else nullcontext()

    def trim(self, thread_id: str, kept: int) -> None:
        with self._explained():
            keep_newest(self.saver, thread_id, kept)

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        thread_id, state = str(config["configurable"]["thread_id"]), checkpoint["channel_values"]
        is_whole_request = "request" in new_versions and bool(state.get("outcome"))
        with self._explained():
            stored = self.saver.put(config, checkpoint, metadata, new_versions)
            if (
                self.database
                and metadata.get("step", 0) >= KEPT
                and (is_whole_request or metadata["source"] == "input")
            ):
                self.trim(thread_id, KEPT // 10 if is_whole_request else KEPT)
            if self.database and isinstance(self.saver, SqliteSaver):
                totals = list(itertools.accumulate(checkpoint_sizes(self.saver, thread_id)))
                if (fit := max(2, bisect.bisect(totals, KEPT_BYTES))) < len(totals):
                    self.trim(thread_id, fit)
        return stored

    def put_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        with self._explained():
            self.saver.put_writes(config, writes, task_id, task_path)

    def get_tuple(self, config: Any) -> CheckpointTuple | None:
        with self._explained():
            return self.saver.get_tuple(config)

    def list(self, config: Any, **filters: Any) -> Iterator[CheckpointTuple]:
        with self._explained():
            yield from self.saver.list(config, **filters)

    def delete_thread(self, thread_id: str) -> None:
        with self._explained():
            self.saver.delete_thread(thread_id)

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self.saver.get_next_version(current, channel)

    async def aput(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        return await sql(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        await sql(self.put_writes, config, writes, task_id, task_path)

    async def aget_tuple(self, config: Any) -> CheckpointTuple | None:
        return await sql(self.get_tuple, config)

    async def alist(self, config: Any, **filters: Any) -> AsyncIterator[CheckpointTuple]:
        for item in await sql(lambda: [*self.list(config, **filters)]):
            yield item

    async def adelete_thread(self, thread_id: str) -> None:
        await sql(self.delete_thread, thread_id)


def adopted(saver: BaseCheckpointSaver[Any]) -> BaseCheckpointSaver[Any]:
    """A user's saver, allowed to hold our types. One with no async methods is given them."""
    saver = saver.with_allowlist(STORED_TYPES)
    return Checkpoints(saver) if only_blocks(saver) else saver


def only_blocks(saver: BaseCheckpointSaver[Any]) -> bool:
    return type(saver).aget_tuple in (BaseCheckpointSaver.aget_tuple, SqliteSaver.aget_tuple)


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


def checkpointer(database: Database) -> Checkpoints:
    """Beside a SQLite ledger, a file of its own; beside a PostgreSQL one, a schema of its own."""
    serde = JsonPlusSerializer(allowed_msgpack_modules=STORED_TYPES)
    with database.explained():
        if not database.is_sqlite:
            from hindgate.adapters.ledger.postgres_checkpoints import connect

            return Checkpoints(connect(database, serde), database)
        connection = sqlite3.connect(sqlite_file(database), check_same_thread=False, timeout=30)
        saver = SqliteSaver(connection, serde=serde)
        with FileLock(f"{database.path}.lock"):
            saver.setup()
        # The ledger, not a checkpoint, is what must survive a power cut.
        connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        return Checkpoints(saver, database)
