"""Taking the database away from one replica. On PostgreSQL that is real; on SQLite the driver's errors are injected."""

import socket
import sqlite3
import threading
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import event

from hindgate.evals.benchmarks.faults.replica import Replica


class Relay:
    """A loopback relay to PostgreSQL. While it is down, it has cut its connections and drops each new one."""

    def __init__(self, url: str) -> None:
        parts, self._server = urlsplit(url), socket.create_server(("127.0.0.1", 0))
        self._target = (parts.hostname, parts.port or 5432)
        login = parts.netloc.rpartition("@")[0]
        self.url = parts._replace(netloc=f"{login}@127.0.0.1:{self._server.getsockname()[1]}").geturl()
        self._down, self._lock = False, threading.Lock()
        self._sockets: list[socket.socket] = []
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                near = self._server.accept()[0]
                with self._lock:
                    if self._down:
                        near.close()
                        continue
                    far = socket.create_connection(self._target)
                    self._sockets += [near, far]
                    for source, sink in ((near, far), (far, near)):
                        source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        threading.Thread(target=_pump, args=(source, sink), daemon=True).start()

    def set_down(self, down: bool) -> None:
        with self._lock:
            self._down = down
            while down and self._sockets:
                _cut(self._sockets.pop())

    def close(self) -> None:
        self.set_down(True)
        _cut(self._server)
        self._server.close()


def _cut(each: socket.socket) -> None:
    with suppress(OSError):
        each.shutdown(socket.SHUT_RDWR)


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with source:
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
        _cut(sink)


class FailingDisk:
    """While it is down, every statement of the ledger and every cursor of the checkpointer raises."""

    def __init__(self, replica: Replica) -> None:
        self._down, self._connection = False, replica.saver.conn
        replica.saver.saver.conn = self
        event.listen(replica.ledger.db.engine, "before_cursor_execute", self._check)

    def set_down(self, down: bool) -> None:
        self._down = down

    def _check(self, *_: object) -> None:
        if self._down:
            raise sqlite3.OperationalError("disk I/O error")

    def __getattr__(self, name: str) -> Any:
        if name == "cursor":
            self._check()
        return getattr(self._connection, name)
