"""Finds and erases from users' own savers. Each has an address that any process can compare."""

import asyncio
import os
import socket
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakKeyDictionary

import psutil
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from hindgate.adapters.ledger.checkpoints import Checkpoints
from hindgate.adapters.ledger.database import Database
from hindgate.core.errors import ConfigError, HindgateError, ProviderError

Saver = BaseCheckpointSaver[Any]
SERVER = "the LangGraph server"
"""The address of that server's saver.

It keeps messages elsewhere too, so only its API can delete them.
"""

# For each saver, its address under each ledger's URL and agent's name. Agents that share a ledger
# may each open it.
_seen: WeakKeyDictionary[Saver, dict[tuple[object, str], str]] = WeakKeyDictionary()
_lock = threading.Lock()


def is_ledger_saver(saver: Saver, database: Database) -> bool:
    """Return whether a saver is the one that this ledger keeps beside itself."""
    if not isinstance(saver, Checkpoints) or saver.database is None:
        return False
    return saver.database.url == database.url


def register(saver: Saver, agent: str, database: Database) -> str:
    """Return a saver's address, and let `find_registered` find the saver for as long as it lives.

    `agent` is a name that stands for the saver if it is neither SQLite nor in memory. The LangGraph
    server's saver gets the address `SERVER`, and is not registered.
    """
    if type(saver).__module__.startswith(("langgraph_api", "langgraph_runtime")):
        return SERVER
    key = database.url, agent
    with _lock:
        addresses = _seen.setdefault(saver, {})
    if key not in addresses:
        with provider_errors(saver):
            addresses[key] = _address(_unwrapped(saver), agent)
    return addresses[key]


def find_registered(address: str, database: Database) -> list[Saver]:
    """Return this process's savers that have this address, and were used with this ledger."""
    with _lock:
        snapshot = [(saver, dict(addresses)) for saver, addresses in _seen.items()]
    matches = []
    for saver, addresses in snapshot:
        addresses_here = [known for (url, _), known in addresses.items() if url == database.url]
        if address in addresses_here:
            matches.append(saver)
    return matches


def kind(address: str) -> str:
    """Return the part of a saver's address before the colon, such as `sqlite` or `memory`."""
    return address.partition(":")[0]


def has_ended(address: str) -> bool:
    """Return whether the saver at an address, which `find_registered` did not find, is gone for good.

    That is so if it was in the memory of this process, or of one on this machine that has ended.
    """
    if kind(address) != "memory":
        return False
    host, pid, _ = address.removeprefix("memory:").rsplit(":", 2)
    if host != socket.gethostname():
        return False
    return int(pid) == os.getpid() or not psutil.pid_exists(int(pid))


@contextmanager
def provider_errors(saver: Saver) -> Iterator[None]:
    """Turn any failure of a saver inside the block into a `ProviderError`.

    It raises at once if a blocking call of the saver would wait for ever.
    """
    _require_usable_loop(saver)
    try:
        yield
    except HindgateError:
        raise
    except Exception as error:
        cause = str(error) if isinstance(error, sqlite3.Error) else type(error).__name__
        raise ProviderError("checkpointer", f"{type(_unwrapped(saver)).__name__} failed: {cause}") from error


def _require_usable_loop(saver: Saver) -> None:
    """Raise if a blocking call of an async saver would wait for ever.

    Such a saver does its work on its event loop, which must be running, and in another thread.
    """
    loop = getattr(_unwrapped(saver), "loop", None)
    if not isinstance(loop, asyncio.AbstractEventLoop):
        return
    if not loop.is_running():
        raise ProviderError("checkpointer", "its event loop has stopped; use it within that loop")
    with suppress(RuntimeError):  # this thread runs no loop
        if asyncio.get_running_loop() is loop:
            raise ConfigError("this call would block the checkpointer's event loop; await its async form")


def has_thread(saver: Saver, thread_id: str) -> bool:
    """Return whether a saver has any checkpoint of a thread."""
    with provider_errors(saver):
        return saver.get_tuple({"configurable": {"thread_id": thread_id}}) is not None


def delete_thread(saver: Saver, thread_id: str) -> None:
    """Delete a thread from a saver. Raises `ProviderError` if the saver still has it afterwards."""
    saver.delete_thread(thread_id)
    if has_thread(saver, thread_id):
        raise ProviderError("checkpointer", "its delete_thread left the thread there")


def purge(saver: Saver) -> None:
    """Take deleted text out of a SQLite saver's free pages and write-ahead log.

    The whole file is rebuilt, since pages that were freed long ago may hold the text too. Any other
    saver is left alone.
    """
    saver = _unwrapped(saver)
    if isinstance(saver, SqliteSaver | AsyncSqliteSaver):
        _query(saver, "VACUUM")
        [(is_blocked, _, _)] = _query(saver, "PRAGMA wal_checkpoint(TRUNCATE)")
        if is_blocked:
            problem = "the text is deleted, but a reader keeps it in SQLite's files"
            raise ProviderError("checkpointer", f"{problem}; close that reader, and forget again")


def _unwrapped(saver: Saver) -> Saver:
    """Return the saver inside a `Checkpoints`, or any other saver as it is."""
    return saver.saver if isinstance(saver, Checkpoints) else saver


def _address(saver: Saver, agent: str) -> str:
    """Return a saver's address: `sqlite:PATH`, `memory:HOST:PID:ID`, or else `CLASS:AGENT`."""
    if isinstance(saver, SqliteSaver | AsyncSqliteSaver):
        _, _, path = _query(saver, "PRAGMA database_list")[0]
        if path:
            return f"sqlite:{path}"
        return _memory_address(saver.conn)
    if isinstance(saver, InMemorySaver):
        return _memory_address(saver.storage)
    return f"{type(saver).__name__.removeprefix('Async')}:{agent}"


def _memory_address(storage: object) -> str:
    return f"memory:{socket.gethostname()}:{os.getpid()}:{id(storage)}"


def _query(saver: SqliteSaver | AsyncSqliteSaver, statement: str) -> list[Any]:
    """Run a statement on a SQLite saver's own connection, under its lock, and return the rows."""
    if isinstance(saver, SqliteSaver):
        with saver.lock:
            return saver.conn.execute(statement).fetchall()

    async def query() -> list[Any]:
        await saver.setup()
        async with saver.lock:
            return list(await saver.conn.execute_fetchall(statement))

    return asyncio.run_coroutine_threadsafe(query(), saver.loop).result()
