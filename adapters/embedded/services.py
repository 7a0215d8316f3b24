"""Start, stop and report on the PostgreSQL, Hindsight and model servers of one home."""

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
    """Whether one embedded service is running, and where its files are.

    Attributes:
        pid: None if the service is not running.
        url: Its address, with no password. None if it is not running.
        data: The folder of its database or its models.
        note: Anything more that the user should know, such as why `data` is outside the home.
    """

    name: str
    running: bool
    pid: int | None
    url: str | None
    log: Path
    data: Path
    note: str = ""


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Services:
    """The servers of one home, each installed and started when it is first asked for.

    Args:
        home: The folder for data, keys and logs.
        cache: The folder for virtual environments and models, which homes share.
        say: Shows the user a line of progress.
        memory_env: More environment variables for Hindsight. If it runs with others, it restarts.
    """

    def __init__(
        self, home: Path, cache: Path, say: Say = _to_stderr, memory_env: Mapping[str, str] | None = None
    ) -> None:
        self._home = home.expanduser().absolute()
        folder = self._home / "services"
        self._cache = Cache(cache.expanduser().absolute(), folder, say)
        self._memory_env = dict(memory_env or {})
        self._embedder_record = folder / "embedder"
        self._postgres = Postgres(self._home, folder, say)
        self._hindsight = Daemon(hindsight.NAME, folder, say)
        self._models = Daemon(model_server.NAME, folder, say)

    def postgres(self) -> str:
        """Return PostgreSQL's URL, with its password. It is installed and started if need be."""
        with self._explain_errors("postgres"):
            # pg0, which bundles PostgreSQL, is among Hindsight's packages.
            return self._postgres.start(lambda: hindsight.environment(self._cache))

    def memory(self, embedder: embedders.Embedder | None = None) -> Endpoint:
        """Return Hindsight's endpoint, after installing and starting it and PostgreSQL if need be.

        With no `embedder`, the home keeps the one that it has, and a new home gets "english".
        """
        with self._explain_errors(hindsight.NAME):
            # This comes first, because starting PostgreSQL creates the database.
            has_memories = self._postgres.was_created and self._hindsight.log.exists()
            database_url = self.postgres()
            chosen_embedder = embedders.choose(embedder, self._embedder_record, has_memories)
            return hindsight.start(self._hindsight, self._cache, database_url, chosen_embedder, self._memory_env)

    def models(self, names: Sequence[str]) -> Endpoint:
        """Return the model server's endpoint, once it runs and has these Hugging Face models."""
        with self._explain_errors(model_server.NAME):
            return model_server.start(self._models, self._cache, names)

    def status(self) -> list[ServiceStatus]:
        """Return the status of PostgreSQL, Hindsight and the model server. Changes nothing."""
        with self._explain_errors("services"):
            return [
                _read_status(self._postgres.daemon, "postgresql", self._postgres.folder, self._postgres.location_note),
                _read_status(self._hindsight, "http", self._postgres.folder),
                _read_status(self._models, "http", model_server.folder(self._cache)),
            ]

    def down(self) -> list[str]:
        """Stop every service, and return the names of those that were running.

        If one fails to stop, the others are still stopped, and then its error is raised.
        """
        stopped = []
        failures = []
        for daemon in (self._models, self._hindsight, self._postgres.daemon):
            try:
                with self._explain_errors(daemon.name):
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
        with self._explain_errors("postgres"):
            self._postgres.delete()
            self._embedder_record.unlink(missing_ok=True)

    @contextmanager
    def _explain_errors(self, service: str) -> Iterator[None]:
        """Turn an `OSError` into a `ProviderError` that says what to check. Refuses Windows."""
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


def _read_status(daemon: Daemon, scheme: str, data: Path, note: str = "") -> ServiceStatus:
    """Return the status of a daemon's server, whose URL starts with `scheme`, such as "http"."""
    state = daemon.state()
    if state and state.server and state.running:
        url = f"{scheme}://{HOST}:{state.port}"
        pid = state.server.pid
        return ServiceStatus(daemon.name, running=True, pid=pid, url=url, log=daemon.log, data=data, note=note)
    return ServiceStatus(daemon.name, running=False, pid=None, url=None, log=daemon.log, data=data, note=note)
