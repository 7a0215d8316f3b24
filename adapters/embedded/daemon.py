"""One background server: its state file, and starting, adopting and stopping it."""

import http.client
import json
import secrets
import signal
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from hindgate.adapters.embedded.files import Say, last_lines, locked, write_private
from hindgate.adapters.embedded.processes import Command, Identity, detach, wait_until
from hindgate.core.errors import ProviderError

HOST = "127.0.0.1"
# Below the range that systems give to outgoing connections, so a port stays free across a restart.
_PORTS = range(20000, 32000)
_PORT_ATTEMPTS = 100
_KILL_SECONDS = 10


@dataclass(frozen=True)
class Endpoint:
    """A server's URL, and the bearer token that it asks for."""

    url: str
    key: str = field(repr=False)


@dataclass(frozen=True)
class State:
    """What is recorded about the last start of a server, which may have stopped since.

    Attributes:
        key: The server's password or bearer token. It stays the same across restarts.
        revision: A digest of the code and settings that the server was started with.
        server: The server's process. None only while the command that starts it is being built.
        log_writer: The process that copies the server's output to its log.
    """

    port: int
    key: str = field(repr=False)
    revision: str
    server: Identity | None = None
    log_writer: Identity | None = None

    @property
    def running(self) -> bool:
        """Return whether the server's process is alive, though it may not answer yet."""
        return self.server is not None and self.server.alive()

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(f"http://{HOST}:{self.port}", self.key)


def passes_health_check(state: State) -> bool:
    """Return whether the server answers `GET /health` with status 200."""
    with closing(http.client.HTTPConnection(HOST, state.port, timeout=3)) as connection:
        try:
            connection.request("GET", "/health", headers={"Authorization": f"Bearer {state.key}"})
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


@dataclass(frozen=True)
class Daemon:
    """Starts and stops one background server, which all the commands of a home share.

    Attributes:
        folder: Holds the server's state file, key, lock and log.
        say: Shows the user a line of progress.
        ready: Tells whether a running server takes requests.
        start_seconds: How long the server may take to become ready.
        stop_seconds: How long it may take to exit after `stop_signal`, before it is killed.
    """

    name: str
    folder: Path
    say: Say
    ready: Callable[[State], bool] = passes_health_check
    stop_signal: signal.Signals = signal.SIGTERM
    start_seconds: float = 150
    stop_seconds: float = 15

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    @property
    def _state_file(self) -> Path:
        return self.folder / f"{self.name}.json"

    @property
    def _key_file(self) -> Path:
        return self.folder / f"{self.name}.key"

    def state(self) -> State | None:
        """Return the record of the server's last start, or None if it was never started.

        Raises `ProviderError` if the state file is damaged, or the key file is missing.
        """
        try:
            port, revision, server, log_writer = json.loads(self._state_file.read_text())
            key = self._key_file.read_text()
            return State(port, key, revision, Identity(*server), Identity(*log_writer))
        except FileNotFoundError:
            if not self._state_file.exists():
                return None
            raise ProviderError(
                self.name, f"{self._key_file} is missing. Restore it from a backup, then try again."
            ) from None
        except (ValueError, TypeError):
            raise ProviderError(
                self.name, f"{self._state_file} is damaged. End the server if it runs, and delete that file."
            ) from None

    def current(self, revision: str) -> State | None:
        """Return the server's state if it runs this revision and is ready, or else None."""
        state = self.state()
        if state is None or state.revision != revision:
            return None
        if state.running and self.ready(state):
            return state
        return None

    def start(self, revision: str, make_command: Callable[[State], Command]) -> State:
        """Make sure that a server of this revision runs, and return its state once it is ready.

        A running server of this revision is kept, and any other is replaced. `make_command` gives
        the command that starts one, from its port and key.
        """
        with self._lock():
            state = self.state()
            if state and state.running and state.revision == revision:
                if not self.ready(state):
                    self.say(f"Waiting up to {self.start_seconds:.0f} s for {self.name} to answer.")
            else:
                state = self._launch(state, revision, make_command)
            self._wait_until_ready(state)
            return state

    def stop(self) -> bool:
        """Stop the server and its children, and return whether it was running."""
        if not self.folder.exists():
            return False
        with self._lock():
            state = self.state()
            if state is None:
                return False
            was_running = state.running
            self._stop_processes(state)
            return was_running

    def _lock(self) -> AbstractContextManager[None]:
        """Return the lock that lets one command at a time start or stop this server."""
        wait_seconds = 2 * self.start_seconds + 60
        return locked(self.folder / f"{self.name}.lock", self.name, self.say, wait_seconds)

    def _launch(self, old_state: State | None, revision: str, make_command: Callable[[State], Command]) -> State:
        """Stop any old server, start a new one, and return its state before it is ready.

        The new server has the old one's key, and its port too if that is still free.
        """
        old_port = None
        if old_state:
            self._stop_processes(old_state)
            old_port = old_state.port
        if not self._key_file.exists():
            write_private(self._key_file, secrets.token_hex(24))
        state = State(_find_free_port(old_port), self._key_file.read_text(), revision)

        def record(server: Identity, log_writer: Identity) -> None:
            """Add the new processes to the state, and write it to the state file."""
            nonlocal state
            state = replace(state, server=server, log_writer=log_writer)
            write_private(self._state_file, json.dumps([state.port, revision, server, log_writer]))

        self.say(f"Starting {self.name} on {HOST}:{state.port}.")
        detach(make_command(state), self.log, record)
        return state

    def _wait_until_ready(self, state: State) -> None:
        """Wait for the server. If it exits or takes too long, stop it and raise `ProviderError`."""

        def is_dead_or_ready() -> bool:
            return not state.running or self.ready(state)

        if not wait_until(is_dead_or_ready, self.start_seconds):
            problem = f"gave no answer in {self.start_seconds:.0f} s"
        elif not state.running:
            problem = "exited while starting"
        else:
            return
        self._stop_processes(state)
        raise ProviderError(
            self.name,
            f"the server {problem} ({last_lines(self.log) or 'no output'}). See {self.log}. "
            "It is stopped now: fix what the log names, then run the command again.",
        )

    def _stop_processes(self, state: State) -> None:
        """Signal the server to stop, and kill it and its children if they outlast `stop_seconds`.

        Raises `ProviderError` if one of them survives even that.
        """
        if not (state.server and state.log_writer):
            return
        # The log writer exits after the last process that holds its pipe. So to wait for it is to
        # wait for the server's orphans too.
        processes = [*state.server.family(), state.log_writer]

        def all_exited() -> bool:
            return not any(process.alive() for process in processes)

        state.server.send(self.stop_signal)
        if wait_until(all_exited, self.stop_seconds):
            return
        for process in processes:
            process.send(signal.SIGKILL)
        if not wait_until(all_exited, _KILL_SECONDS):
            raise ProviderError(
                self.name, f"process {state.server.pid} did not stop. See {self.log}, and end it by hand."
            )


def _find_free_port(preferred: int | None) -> int:
    """Return the preferred loopback port if it is free, or else a random one that is."""
    port = preferred or secrets.choice(_PORTS)
    for _ in range(_PORT_ATTEMPTS):
        with socket.socket() as probe, suppress(OSError):
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((HOST, port))
            return port
        port = secrets.choice(_PORTS)
    raise OSError(f"no port could be opened on {HOST}")
