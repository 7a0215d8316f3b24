"""LangGraph's own savers, made to serve async callers too and to keep few checkpoints."""

import atexit
import bisect
import copy
import itertools
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Send
from sqlalchemy import inspect

from hindgate.adapters.langgraph_internals import checkpoint_sizes, keep_newest
from hindgate.adapters.ledger.database import Database
from hindgate.core import actions, case, conversation, evidence, judging, values
from hindgate.core.runtime.waiting import sql

SCHEMA = "hindgate_checkpoints"
"""Where a PostgreSQL ledger keeps its checkpoints."""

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


def rewrite_thread(saver: BaseCheckpointSaver[Any], thread_id: str, change: Callable[[Any], Any]) -> None:
    """If `change` alters anything in a thread, replace the thread by its last checkpoint, changed. A pause is kept.

    Each subgraph keeps its last too. A graph that rebuilds its state from earlier steps keeps them all.
    """
    newest_first = list(saver.list({"configurable": {"thread_id": thread_id}}))
    newest_first.sort(key=lambda stored: stored.checkpoint["id"], reverse=True)
    if all(_changed(stored, change) == stored for stored in newest_first):
        return
    kept = newest_first
    if not any("counters_since_delta_snapshot" in stored.metadata for stored in newest_first):
        last = {stored.config["configurable"]["checkpoint_ns"]: stored for stored in reversed(newest_first)}
        kept = [stored._replace(parent_config=None) for stored in last.values()]
    changed = [_changed(stored, change) for stored in reversed(kept)]
    saver.delete_thread(thread_id)
    by_id = {stored.checkpoint["id"]: stored for stored in changed}
    for stored in changed:
        parent_id = stored.parent_config["configurable"]["checkpoint_id"] if stored.parent_config else ""
        _put_back(saver, stored, by_id.get(parent_id))


def _changed(stored: CheckpointTuple, change: Callable[[Any], Any]) -> CheckpointTuple:
    def changed(channel: str, value: Any) -> Any:
        if isinstance(value, Send):
            return _with_argument(value, change(value.arg))
        if isinstance(value, list) and any(isinstance(each, Send) for each in value):
            return [changed(channel, each) for each in value]
        return change({channel: value})[channel]

    checkpoint = stored.checkpoint.copy()
    checkpoint["channel_values"] = {name: changed(name, value) for name, value in checkpoint["channel_values"].items()}
    if stored.pending_writes:
        writes = [(task_id, channel, changed(channel, value)) for task_id, channel, value in stored.pending_writes]
        stored = stored._replace(pending_writes=writes)
    return stored._replace(checkpoint=checkpoint)


def _with_argument(send: Send, argument: Any) -> Send:
    changed = copy.copy(send)
    changed.arg = argument
    return changed


def _put_back(saver: BaseCheckpointSaver[Any], stored: CheckpointTuple, parent: CheckpointTuple | None) -> None:
    """Store a checkpoint with its writes, in their order."""
    place = {key: stored.config["configurable"][key] for key in ("thread_id", "checkpoint_ns")}
    before = parent.checkpoint["channel_versions"] if parent else {}
    versions = stored.checkpoint["channel_versions"]
    new_versions = {name: version for name, version in versions.items() if before.get(name) != version}
    config = saver.put(
        stored.parent_config or {"configurable": place}, stored.checkpoint, stored.metadata, new_versions
    )
    tasks: dict[str, list[tuple[str, Any]]] = {}
    for task_id, channel, value in stored.pending_writes or ():
        tasks.setdefault(task_id, []).append((channel, value))
    for position, (task_id, writes) in enumerate(tasks.items()):
        saver.put_writes(config, writes, task_id, f"{position:06}")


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


@contextmanager
def opened(database: Database) -> Iterator[Checkpoints | None]:
    """Open the ledger's own saver for a while. Gives None, and sets nothing up, if it has never been used."""
    if database.is_sqlite:
        exists = sqlite_file(database).exists()
    else:
        with database.read() as connection:
            exists = inspect(connection).has_schema(SCHEMA)
    if not exists:
        yield None
        return
    saver = checkpointer(database)
    try:
        yield saver
    finally:
        saver.conn.close()
        atexit.unregister(saver.conn.close)
