"""What several benchmarks start: `hindgate serve` processes, and PostgreSQL databases."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from hindgate.core import ProviderError

_START_SECONDS = 120


def environment(settings: Mapping[str, object]) -> dict[str, str]:
    """Return this process's environment with the given settings in place of all of hindgate's.

    For example, {"PROFILE": "production"} sets HINDGATE_PROFILE.
    """
    inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("HINDGATE_")}
    return inherited | {f"HINDGATE_{name}": str(value) for name, value in settings.items()}


class Replica:
    """A `hindgate serve` process on a free loopback port. It starts when it is made."""

    def __init__(self, name: str, env: dict[str, str], logs: Path) -> None:
        self.name = name
        self._env = env
        self._log = logs / f"replica-{name}.log"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        self.start()

    def start(self) -> None:
        """Start the process, or start it again after `kill`, without waiting for it to answer."""
        command = [sys.executable, "-m", "hindgate.app", "serve", "--port", str(self._port)]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(command, env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._up = False
        self._start_deadline = time.monotonic() + _START_SECONDS

    def is_up(self) -> bool:
        """Return whether the process accepts connections yet.

        Raises:
            ProviderError: It has stopped, or is taking too long to start.
        """
        if not self._up:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port), timeout=1):
                self._up = True
        is_overdue = not self._up and time.monotonic() > self._start_deadline
        if self.process.poll() is not None or is_overdue:
            raise ProviderError("replica", f"it is not running; see {self._log}")
        return self._up

    def wait_until_up(self) -> None:
        while not self.is_up():
            time.sleep(0.2)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@contextmanager
def scratch_database(server: str, name: str) -> Iterator[str]:
    """Create a database on a PostgreSQL server, yield its URL, and drop it afterwards."""
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
