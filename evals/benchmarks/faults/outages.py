"""Takes the database away from one replica: really on PostgreSQL, by injected errors on SQLite."""

import socket
import sqlite3
import threading
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import event

from hindgate.evals.benchmarks.faults.replica import Replica


class Relay:
    """A loopback relay to PostgreSQL that can be taken down.

    Attributes:
        url: The database's URL through the relay.
    """

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._server = socket.create_server(("127.0.0.1", 0))
        self._target = (parts.hostname, parts.port or 5432)
        login = parts.netloc.rpartition("@")[0]
        port = self._server.getsockname()[1]
        self.url = parts._replace(netloc=f"{login}@127.0.0.1:{port}").geturl()
        self._down = False
        self._lock = threading.Lock()
        self._sockets: list[socket.socket] = []
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def _accept_connections(self) -> None:
        """Join each new client to PostgreSQL, or drop it if the relay is down, until closed."""
        with suppress(OSError):
            while True:
                client = self._server.accept()[0]
                with self._lock:
                    if self._down:
                        client.close()
                        continue
                    upstream = socket.create_connection(self._target)
                    self._sockets += [client, upstream]
                    for source, sink in ((client, upstream), (upstream, client)):
                        source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        threading.Thread(target=_forward, args=(source, sink), daemon=True).start()

    def set_down(self, down: bool) -> None:
        """Cut every connection and refuse new ones, or with False accept them again."""
        with self._lock:
            self._down = down
            while down and self._sockets:
                _shut_down(self._sockets.pop())

    def close(self) -> None:
        self.set_down(True)
        _shut_down(self._server)
        self._server.close()


def _shut_down(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _forward(source: socket.socket, sink: socket.socket) -> None:
    """Copy bytes from `source` to `sink` until either fails or ends, and then shut both."""
    with source:
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
        _shut_down(sink)


class FailingDisk:
    """A stand-in for a replica's SQLite connection that can be taken down.

    While it is down, every statement of the ledger and every cursor of the checkpointer raises.
    """

    def __init__(self, replica: Replica) -> None:
        """Put this in the way of the replica's checkpointer and ledger."""
        self._down = False
        self._connection = replica.saver.conn
        replica.saver.saver.conn = self
        event.listen(replica.ledger.db.engine, "before_cursor_execute", self._raise_if_down)

    def set_down(self, down: bool) -> None:
        self._down = down

    def _raise_if_down(self, *_: object) -> None:
        if self._down:
            raise sqlite3.OperationalError("disk I/O error")

    def __getattr__(self, name: str) -> Any:
        """Return the real connection's attribute. Asking for `cursor` raises while it is down."""
        if name == "cursor":
            self._raise_if_down()
        return getattr(self._connection, name)
