"""Stores checkpoints in LangGraph's savers, for async callers too, and keeps few of them."""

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
"""How many checkpoints a thread keeps, if each node makes one.

That is about its last four requests.
"""

_KEPT_WHOLE_REQUESTS = 4
"""How many it keeps if one checkpoint holds a whole request."""

KEPT_BYTES = 2_000_000
"""SQLite stores the whole state at every step, so there a thread keeps only what fits in this."""

_FEWEST_KEPT = 2

STORED_TYPES = [
    (module.__name__, name)
    for module in (actions, case, conversation, evidence, judging, values)
    for name, cls in vars(module).items()
    if isinstance(cls, type) and cls.__module__ == module.__name__
]


class Checkpoints(BaseCheckpointSaver[Any]):
    """Wraps a saver that blocks, and gives it async methods.

    With a `database` it is the ledger's own saver: its threads are trimmed, and its failures raise
    `ProviderError`.
    """

    def __init__(self, saver: BaseCheckpointSaver[Any], database: Database | None = None) -> None:
        super().__init__(serde=saver.serde)
        self.saver = saver
        self.database = database

    @property
    def conn(self) -> Any:
        """Return the saver's connection or pool, for closing it."""
        return vars(self.saver)["conn"]

    def _explained(self) -> AbstractContextManager[None]:
        """Return a context that turns failures into `ProviderError`, if this is the ledger's saver."""
        return self.database.explained() if self.database else nullcontext()

    def trim(self, thread_id: str, kept: int) -> None:
        """Delete all but a thread's newest `kept` checkpoints."""
        with self._explained():
            keep_newest(self.saver, thread_id, kept)

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        """Store a checkpoint and return its config.

        The ledger's own saver then drops the thread's oldest ones, if it has grown too long.
        """
        thread_id = str(config["configurable"]["thread_id"])
        state = checkpoint["channel_values"]
        # A request that begins and gets its outcome in one step has only this checkpoint.
        is_whole_request = "request" in new_versions and bool(state.get("outcome"))
        with self._explained():
            stored_config = self.saver.put(config, checkpoint, metadata, new_versions)
            if self.database:
                self._trim_to_count(thread_id, metadata, is_whole_request)
                self._trim_to_size(thread_id)
        return stored_config

    def _trim_to_count(self, thread_id: str, metadata: Any, is_whole_request: bool) -> None:
        """Delete a long thread's oldest checkpoints, once for each request."""
        if metadata.get("step", 0) < KEPT:
            return
        if is_whole_request:
            self.trim(thread_id, _KEPT_WHOLE_REQUESTS)
        elif metadata["source"] == "input":
            self.trim(thread_id, KEPT)

    def _trim_to_size(self, thread_id: str) -> None:
        """On SQLite, delete the thread's checkpoints beyond `KEPT_BYTES`, but never its last two."""
        if not isinstance(self.saver, SqliteSaver):
            return
        running_totals = list(itertools.accumulate(checkpoint_sizes(self.saver, thread_id)))
        kept_count = max(_FEWEST_KEPT, bisect.bisect(running_totals, KEPT_BYTES))
        if kept_count < len(running_totals):
            self.trim(thread_id, kept_count)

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


def adapt_saver(saver: BaseCheckpointSaver[Any]) -> BaseCheckpointSaver[Any]:
    """Return a user's saver, allowed to load our types, and with async methods if it had none."""
    saver = saver.with_allowlist(STORED_TYPES)
    return Checkpoints(saver) if only_blocks(saver) else saver


def only_blocks(saver: BaseCheckpointSaver[Any]) -> bool:
    """Return whether a saver has no working async methods."""
    return type(saver).aget_tuple in (BaseCheckpointSaver.aget_tuple, SqliteSaver.aget_tuple)


def rewrite_thread(saver: BaseCheckpointSaver[Any], thread_id: str, change: Callable[[Any], Any]) -> None:
    """Erase text from a saver's thread, by applying `change` to all that it holds of it.

    If that alters nothing, nothing is written. Otherwise only the last checkpoint is kept, with any
    pause, and the last of each subgraph. A graph that rebuilds its state from earlier steps keeps
    them all.
    """
    newest_first = list(saver.list({"configurable": {"thread_id": thread_id}}))
    newest_first.sort(key=lambda stored: stored.checkpoint["id"], reverse=True)
    if all(_apply_change(stored, change) == stored for stored in newest_first):
        return
    kept = newest_first
    needs_earlier_steps = any("counters_since_delta_snapshot" in stored.metadata for stored in newest_first)
    if not needs_earlier_steps:
        last_by_namespace = {
            stored.config["configurable"]["checkpoint_ns"]: stored for stored in reversed(newest_first)
        }
        kept = [stored._replace(parent_config=None) for stored in last_by_namespace.values()]
    changed = [_apply_change(stored, change) for stored in reversed(kept)]
    saver.delete_thread(thread_id)
    by_id = {stored.checkpoint["id"]: stored for stored in changed}
    for stored in changed:
        parent = None
        if stored.parent_config:
            parent = by_id.get(stored.parent_config["configurable"]["checkpoint_id"])
        _put_back(saver, stored, parent)


def _apply_change(stored: CheckpointTuple, change: Callable[[Any], Any]) -> CheckpointTuple:
    """Return a copy of a checkpoint, with `change` applied to its values and its pending writes."""
    checkpoint = stored.checkpoint.copy()
    checkpoint["channel_values"] = {
        channel: _change_value(channel, value, change) for channel, value in checkpoint["channel_values"].items()
    }
    if stored.pending_writes:
        writes = [
            (task_id, channel, _change_value(channel, value, change))
            for task_id, channel, value in stored.pending_writes
        ]
        stored = stored._replace(pending_writes=writes)
    return stored._replace(checkpoint=checkpoint)


def _change_value(channel: str, value: Any, change: Callable[[Any], Any]) -> Any:
    """Return a value after `change`, which is given `{channel: value}` or a `Send`'s argument."""
    if isinstance(value, Send):
        send = copy.copy(value)
        send.arg = change(value.arg)
        return send
    if isinstance(value, list) and any(isinstance(item, Send) for item in value):
        return [_change_value(channel, item, change) for item in value]
    return change({channel: value})[channel]


def _put_back(saver: BaseCheckpointSaver[Any], stored: CheckpointTuple, parent: CheckpointTuple | None) -> None:
    """Store a checkpoint under its parent, with its pending writes in their order."""
    place = {key: stored.config["configurable"][key] for key in ("thread_id", "checkpoint_ns")}
    parent_versions = parent.checkpoint["channel_versions"] if parent else {}
    versions = stored.checkpoint["channel_versions"]
    new_versions = {name: version for name, version in versions.items() if parent_versions.get(name) != version}
    parent_config = stored.parent_config or {"configurable": place}
    config = saver.put(parent_config, stored.checkpoint, stored.metadata, new_versions)
    writes_by_task: dict[str, list[tuple[str, Any]]] = {}
    for task_id, channel, value in stored.pending_writes or ():
        writes_by_task.setdefault(task_id, []).append((channel, value))
    for position, (task_id, writes) in enumerate(writes_by_task.items()):
        # Savers sort pending writes by their task's path, so the position stands in for it.
        saver.put_writes(config, writes, task_id, f"{position:06}")


def sqlite_file(database: Database) -> Path:
    """Return the file that holds the checkpoints of a SQLite ledger."""
    return database.path.with_suffix(".checkpoints.db")


def checkpointer(database: Database) -> Checkpoints:
    """Open the ledger's own saver, and set it up if it is new.

    It has a file of its own beside a SQLite ledger, and a schema of its own in PostgreSQL.
    """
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
def open_if_used(database: Database) -> Iterator[Checkpoints | None]:
    """Open the ledger's own saver for the block.

    Gives None, and sets up nothing, if it was never used.
    """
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
