"""The embedded services of one home."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hindgate.adapters.embedded import embedders, hindsight, model_server
from hindgate.adapters.embedded.cache import Cache
from hindgate.adapters.embedded.daemon import HOST, Daemon, Endpoint
from hindgate.adapters.embedded.files import Say
from hindgate.adapters.embedded.postgres import Postgres
from hindgate.core.errors import ProviderError


@dataclass(frozen=True)
class ServiceStatus:
    name: str
    running: bool
    pid: int | None
    url: str | None  # Holds no password.
    log: Path
    data: Path
    note: str = ""


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Services:
    """Data, keys and logs live in `home`. Environments and models live in `cache`, which homes share.

    `memory_env` adds variables for the Hindsight server. One that runs with others is restarted.
    """

    def __init__(
        self, home: Path, cache: Path, say: Say = _to_stderr, memory_env: Mapping[str, str] | None = None
    ) -> None:
        self._home = home.expanduser().absolute()
        folder = self._home / "services"
        self._cache = Cache(cache.expanduser().absolute(), folder, say)
        self._memory_env = dict(memory_env or {})
        self._embedder = folder / "embedder"
        self._postgres = Postgres(self._home, folder, say)
        self._hindsight = Daemon(hindsight.NAME, folder, say)
        self._models = Daemon(model_server.NAME, folder, say)

    def postgres(self) -> str:
        """The URL of the running PostgreSQL, with its password."""
        with self._explained("postgres"):
            return self._postgres.url(lambda: hindsight.environment(self._cache))

    def memory(self, embedder: embedders.Embedder | None = None) -> Endpoint:
        """The running Hindsight server, installed and started if need be."""
        with self._explained(hindsight.NAME):
            has_memories, url = self._postgres.exists and self._hindsight.log.exists(), self.postgres()
            used = embedders.of_database(embedder, self._embedder, has_memories)
            return hindsight.start(self._hindsight, self._cache, url, used, self._memory_env)

    def models(self, names: Sequence[str]) -> Endpoint:
        """The running model server, with these Hugging Face models prepared."""
        with self._explained(model_server.NAME):
            return model_server.start(self._models, self._cache, names)

    def status(self) -> list[ServiceStatus]:
        """Report on each service. Starts nothing and writes nothing."""
        with self._explained("services"):
            return [
                _status(self._postgres.daemon, "postgresql", self._postgres.folder, self._postgres.note),
                _status(self._hindsight, "http", self._postgres.folder),
                _status(self._models, "http", model_server.folder(self._cache)),
            ]

    def down(self) -> list[str]:
        """Stop every service, even if one of them fails to, and name those that were running."""
        stopped, failures = [], []
        for daemon in (self._models, self._hindsight, self._postgres.daemon):
            try:
                with self._explained(daemon.name):
                    if daemon.stop():
                        stopped.append(daemon.name)
            except ProviderError as failure:
                failures.append(failure)
        if failures:
            raise failures[0]
        return stopped

    def destroy(self) -> None:
        """Stop every service and delete the database, with all memories. The cache stays."""
        self.down()
        with self._explained("postgres"):
            self._postgres.delete()
            self._embedder.unlink(missing_ok=True)

    @contextmanager
    def _explained(self, service: str) -> Iterator[None]:
        if os.name != "posix":
            raise ProviderError(service, "embedded services need Linux or macOS. On Windows, use WSL.")
        try:
            yield
        except OSError as error:
            raise ProviderError(
                service,
                f"{error}. Check that {self._home} and {self._cache.folder} "
                "are folders that you can write to, with free space.",
            ) from error


def _status(daemon: Daemon, scheme: str, data: Path, note: str = "") -> ServiceStatus:
    state = daemon.state()
    if state and state.server and state.running:
        url = f"{scheme}://{HOST}:{state.port}"
        return ServiceStatus(daemon.name, True, state.server.pid, url, daemon.log, data, note)
    return ServiceStatus(daemon.name, False, None, None, daemon.log, data, note)
