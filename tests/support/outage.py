"""A loopback relay to a database, which a test can cut."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Outage:
    def __init__(self, url):
        parts = urlsplit(url)
        self._target, self._open, self._away = (parts.hostname, parts.port), [], False
        self._listener = socket.create_server(("127.0.0.1", 0))
        user = parts.netloc.rpartition("@")[0]
        self.url = parts._replace(netloc=f"{user}@127.0.0.1:{self._listener.getsockname()[1]}").geturl()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.begin()
        self._listener.close()

    def begin(self):
        self._away = True
        while self._open:
            with suppress(OSError):
                self._open.pop().shutdown(socket.SHUT_RDWR)

    def end(self):
        self._away = False

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                if self._away:
                    client.close()
                    continue
                server = socket.create_connection(self._target)
                self._open += [client, server]
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=_pump, args=ends, daemon=True).start()


def _pump(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_RDWR)
