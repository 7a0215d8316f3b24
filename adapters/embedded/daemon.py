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


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str = field(repr=False)


@dataclass(frozen=True)
class State:
    port: int
    key: str = field(repr=False)
    revision: str
    server: Identity | None = None
    log_writer: Identity | None = None

    @property
    def running(self) -> bool:
        return self.server is not None and self.server.alive()

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(f"http://{HOST}:{self.port}", self.key)


def answers_http(state: State) -> bool:
    with closing(http.client.HTTPConnection(HOST, state.port, timeout=3)) as connection:
        try:
            connection.request("GET", "/health", headers={"Authorization": f"Bearer {state.key}"})
            return connection.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


@dataclass(frozen=True)
class Daemon:
    name: str
    folder: Path
    say: Say
    ready: Callable[[State], bool] = answers_http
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
        try:
            port, revision, server, log_writer = json.loads(self._state_file.read_text())
            return State(port, self._key_file.read_text(), revision, Identity(*server), Identity(*log_writer))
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
        """The server's state if it answers and was started from this revision of its code and settings."""
        state = self.state()
        return state if state and state.revision == revision and state.running and self.ready(state) else None

    def start(self, revision: str, command: Callable[[State], Command]) -> State:
        """Adopt the server if it runs this revision, or else replace it. Wait until it answers."""
        with self._lock():
            state = self.state()
            if not (state and state.running and state.revision == revision):
                state = self._launch(state, revision, command)
            elif not self.ready(state):
                self.say(f"Waiting up to {self.start_seconds:.0f} s for {self.name} to answer.")
            self._await(state)
            return state

    def stop(self) -> bool:
        """Stop the server and its children, and say whether it was running."""
        if not self.folder.exists():
            return False
        with self._lock():
            state = self.state()
            if state is None:
                return False
            was_running = state.running
            self._end(state)
            return was_running

    def _lock(self) -> AbstractContextManager[None]:
        return locked(self.folder / f"{self.name}.lock", self.name, self.say, 2 * self.start_seconds + 60)

    def _launch(self, old: State | None, revision: str, command: Callable[[State], Command]) -> State:
        if old:
            self._end(old)
        if not self._key_file.exists():
            write_private(self._key_file, secrets.token_hex(24))
        state = State(_free_port(old.port if old else None), self._key_file.read_text(), revision)

        def record(server: Identity, log_writer: Identity) -> None:
            nonlocal state
            state = replace(state, server=server, log_writer=log_writer)
            write_private(self._state_file, json.dumps([state.port, revision, server, log_writer]))

        self.say(f"Starting {self.name} on {HOST}:{state.port}.")
        detach(command(state), self.log, record)
        return state

    def _await(self, state: State) -> None:
        settled = wait_until(lambda: not state.running or self.ready(state), self.start_seconds)
        if settled and state.running:
            return
        self._end(state)
        how = "exited while starting" if settled else f"gave no answer in {self.start_seconds:.0f} s"
        raise ProviderError(
            self.name,
            f"the server {how} ({last_lines(self.log) or 'no output'}). See {self.log}. "
            "It is stopped now: fix what the log names, then run the command again.",
        )

    def _end(self, state: State) -> None:
        if not (state.server and state.log_writer):
            return
        # The log writer exits after the last process that holds its pipe, so it waits for orphans too.
        members = [*state.server.family(), state.log_writer]

        def gone() -> bool:
            return not any(member.alive() for member in members)

        state.server.send(self.stop_signal)
        if wait_until(gone, self.stop_seconds):
            return
        for member in members:
            member.send(signal.SIGKILL)
        if not wait_until(gone, 10):
            raise ProviderError(
                self.name, f"process {state.server.pid} did not stop. See {self.log}, and end it by hand."
            )


def _free_port(preferred: int | None) -> int:
    port = preferred or secrets.choice(_PORTS)
    for _ in range(100):
        with socket.socket() as probe, suppress(OSError):
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((HOST, port))
            return port
        port = secrets.choice(_PORTS)
    raise OSError(f"no port could be opened on {HOST}")
