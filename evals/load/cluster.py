"""The replicas and what they share. All of it is made for one run, and removed after it."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import jwt
import psycopg

from hindgate.adapters.ledger import SqlLedger
from hindgate.adapters.memory.hindsight import HindsightMemory
from hindgate.core import ProviderError, Scope
from hindgate.evals.load import books
from hindgate.evals.runs import progress
from hindgate.wiring import providers
from hindgate.wiring.settings import Settings

_ISSUER = "hindgate-load"
_START_SECONDS = 120


class Replica:
    def __init__(self, name: str, env: dict[str, str], logs: Path) -> None:
        self.name, self._env, self._log = name, env, logs / f"replica-{name}.log"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        self.start()

    def start(self) -> None:
        command = [sys.executable, "-m", "hindgate.app", "serve", "--port", str(self._port)]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(command, env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._up, self._give_up = False, time.monotonic() + _START_SECONDS

    def is_up(self) -> bool:
        """False while it starts. Raises if it has stopped, or takes too long."""
        if not self._up:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self._port), timeout=1):
                self._up = True
        if self.process.poll() is not None or (not self._up and time.monotonic() > self._give_up):
            raise ProviderError("replica", f"it is not running; see {self._log}")
        return self._up

    def wait_until_up(self) -> None:
        while not self.is_up():
            time.sleep(0.2)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@dataclass(frozen=True)
class Cluster:
    replicas: Sequence[Replica]
    ledger: SqlLedger
    signing_key: str

    def token(self, name: str, role: str) -> str:
        claims = {"sub": name, "role": role, "iss": _ISSUER, "aud": _ISSUER, "exp": time.time() + 86400}
        return jwt.encode(claims, self.signing_key, "HS256")


@contextmanager
def scratch_database(server: str, name: str) -> Iterator[str]:
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _forget(memory: HindsightMemory, users: Sequence[str]) -> None:
    with closing(memory):
        for user in progress(users, "removing banks"):
            memory.forget(Scope(user=user))


@contextmanager
def running(users: Sequence[str], logs: Path) -> Iterator[Cluster]:
    services = providers.services(Settings.load())
    memory, name, signing_key = services.memory(), f"load_{secrets.token_hex(6)}", secrets.token_hex(32)
    with ExitStack() as stack:
        url = stack.enter_context(scratch_database(services.postgres(), name))
        stack.callback(_forget, HindsightMemory(memory.url, memory.key, prefix=name, timeout=120), users)
        ledger = stack.enter_context(closing(SqlLedger(url)))
        books.metadata.create_all(ledger.db.engine)
        settings = {
            "PROFILE": "production",
            "GRAPH": "hindgate.evals.load.replica:graph",
            "GOVERNANCE": "false",
            "LEDGER_URL": url,
            "MEMORY_URL": memory.url,
            "MEMORY_KEY": memory.key,
            "MEMORY_PREFIX": name,
            "JWT_SECRET": signing_key,
            "JWT_ISSUER": _ISSUER,
            "JWT_AUDIENCE": _ISSUER,
        }
        env = {key: value for key, value in os.environ.items() if not key.upper().startswith("HINDGATE_")}
        env |= {f"HINDGATE_{key}": value for key, value in settings.items()}
        replicas = []
        for letter in "ab":
            replicas.append(Replica(letter, env, logs))
            stack.callback(replicas[-1].kill)
        for replica in replicas:
            replica.wait_until_up()
        yield Cluster(replicas, ledger, signing_key)
