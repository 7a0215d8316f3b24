"""Run child processes that cannot be lost.

A server is recorded before it runs, and a job dies with the command that ran it.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from hindgate.adapters.embedded.files import SCRIPTS, Say, last_lines
from hindgate.core.errors import ProviderError

# Becomes the command once the parent sends a line. If the parent dies first, nothing runs.
_RUN_AFTER_GO = 'read go && exec "$@" </dev/null'
# Becomes the command, beside a watcher that kills them both when the parent's pipe closes.
_RUN_UNTIL_HANGUP = 'exec 3<&0; (read _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-'

_INHERITED = {"PATH", "HOME", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR"}
_PROGRESS_SECONDS = 5
_POLL_SECONDS = 0.05


def inherited_environment() -> dict[str, str]:
    """Return the environment variables that a child process gets from the caller.

    These are the basic paths, and the settings of proxies, certificates and Hugging Face, with its
    token. No other provider's key is among them, and telemetry is turned off.
    """
    variables = {}
    for name, value in os.environ.items():
        is_for_network = name.startswith("HF_") or name.upper().endswith(("_PROXY", "_CA_BUNDLE"))
        if name in _INHERITED or is_for_network:
            variables[name] = value
    return variables | {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}


class Account(NamedTuple):
    """A user of the operating system, with their group."""

    uid: int
    gid: int


@dataclass(frozen=True)
class Command:
    """A program to run, with its whole environment. With no `account`, it runs as we do."""

    argv: Sequence[str | Path]
    env: Mapping[str, str]
    account: Account | None = None

    def spawn(self, wrapper: str, output: IO[bytes]) -> subprocess.Popen[bytes]:
        """Start the command in a session of its own, and return its process.

        Args:
            wrapper: A shell script that runs the command as "$@". Its input is a pipe from us.
            output: The file or pipe for standard output and standard error.
        """
        uid, gid = self.account or (None, None)
        return subprocess.Popen(
            ["/bin/sh", "-c", wrapper, "sh", *self.argv],
            env=self.env,
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
            umask=0o022,
            user=uid,
            group=gid,
            extra_groups=[] if self.account else None,
        )


class Identity(NamedTuple):
    """One process: its pid with its start time, since the system reuses a dead process's pid."""

    pid: int
    started: str

    @classmethod
    def of(cls, pid: int) -> "Identity":
        """Return the identity of the process that has this pid now, or raise `psutil.Error`."""
        created = psutil.Process(pid).create_time()
        # On Linux create_time moves when the clock is set. The time since boot does not.
        if sys.platform == "linux":
            boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
            return cls(pid, f"{boot_id}+{created - psutil.boot_time():.2f}")
        return cls(pid, f"{created:.2f}")

    def alive(self) -> bool:
        """Return whether this process still runs: it is no zombie, and its pid was not reused."""
        try:
            if self != Identity.of(self.pid):
                return False
            return psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def family(self) -> list["Identity"]:
        """Return this process and, if it is alive, all its descendants."""
        members = [self]
        if not self.alive():
            return members
        with suppress(psutil.Error):  # Any of them may exit while we look.
            for child in psutil.Process(self.pid).children(recursive=True):
                with suppress(psutil.Error):
                    members.append(Identity.of(child.pid))
        return members

    def send(self, signal_number: signal.Signals) -> None:
        """Send this process a signal, unless it has exited."""
        if self.alive():
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal_number)


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    """Poll until the condition holds and return True, or return False after `seconds`."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def detach(command: Command, log: Path, record: Callable[[Identity, Identity], None]) -> None:
    """Start a server that outlives us, and a second process that writes its output to `log`.

    The command runs only after `record(server, log_writer)` has returned, and never if it raises.
    """
    log_writer = subprocess.Popen(
        [sys.executable, "-I", "-S", SCRIPTS / "write_log.py", log],
        env=inherited_environment(),
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    _reap_in_background(log_writer)
    assert log_writer.stdin
    with log_writer.stdin:
        server = command.spawn(_RUN_AFTER_GO, log_writer.stdin)
    _reap_in_background(server)
    assert server.stdin
    with server.stdin:
        record(Identity.of(server.pid), Identity.of(log_writer.pid))
        server.stdin.write(b"go\n")


def _reap_in_background(process: subprocess.Popen[bytes]) -> None:
    """Wait for a child's exit in a thread, so that it leaves no zombie in a long-lived caller."""
    threading.Thread(target=process.wait, daemon=True).start()


@dataclass(frozen=True)
class Job:
    """A step of an installation, which tells the user of its progress and its failure.

    Attributes:
        activity: What the step does, such as "creating the database".
        fix: The advice that ends the error message.
        log: The file for the command's output. Each run overwrites it.
        say: Shows the user a line of progress.
        seconds: How long a command may take.
    """

    service: str
    activity: str
    fix: str
    log: Path
    say: Say
    seconds: float = 3600

    def run(self, command: Command) -> None:
        """Run the command to its end. Raises `ProviderError` if it fails or takes too long."""
        status = self.run_unchecked(command)
        if status != 0:
            raise self.failure(f"failed with status {status}")

    def run_unchecked(self, command: Command) -> int:
        """Run the command, showing the user its progress, and return its exit status.

        If it takes too long, it is killed, and this raises `ProviderError`.
        """
        self.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        started = time.monotonic()
        with self.log.open("wb") as output, command.spawn(_RUN_UNTIL_HANGUP, output) as process:
            while True:
                seconds_left = started + self.seconds - time.monotonic()
                if seconds_left <= 0:
                    break
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(min(seconds_left, _PROGRESS_SECONDS))
                elapsed = time.monotonic() - started
                self.say(f"  {self.activity}, {elapsed:.0f} s: {last_lines(self.log, 1)}")
        raise self.failure(f"did not finish in {self.seconds:.0f} s")

    def failure(self, problem: str) -> ProviderError:
        """Return the error for a `problem` such as "failed", with the log's end and the fix."""
        cause = last_lines(self.log) or "no output"
        message = f"{self.activity} {problem} ({cause}). See {self.log}. {self.fix}"
        return ProviderError(self.service, message)
