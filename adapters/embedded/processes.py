"""Child processes that cannot be lost: servers are recorded before they run, jobs die with their parent."""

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
from typing import Any, NamedTuple

import psutil

from hindgate.adapters.embedded.files import SCRIPTS, Say, last_lines
from hindgate.core.errors import ProviderError

# Becomes the command once the parent sends a line. If the parent dies first, nothing runs.
_AFTER_GO = 'read go && exec "$@" </dev/null'
# Becomes the command, beside a watcher that kills their process group when the parent's pipe closes.
_UNTIL_HANGUP = 'exec 3<&0; (read _ <&3; kill -s KILL 0) & exec "$@" </dev/null 3<&-'

_INHERITED = {"PATH", "HOME", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR"}
_PROGRESS_SECONDS = 5


def inherited_environment() -> dict[str, str]:
    """What a server may see of the caller's environment: the way to the network, and no provider's key."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name in _INHERITED or name.startswith("HF_") or name.upper().endswith(("_PROXY", "_CA_BUNDLE"))
    }
    return kept | {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}


class Account(NamedTuple):
    uid: int
    gid: int


@dataclass(frozen=True)
class Command:
    argv: Sequence[str | Path]
    env: Mapping[str, str]
    account: Account | None = None

    def spawn(self, wrapper: str, output: Any) -> subprocess.Popen[bytes]:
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
    """A pid with its start time, since the system gives a dead process's pid to strangers."""

    pid: int
    started: str

    @classmethod
    def of(cls, pid: int) -> "Identity":
        created = psutil.Process(pid).create_time()
        if sys.platform == "linux":  # Here create_time moves when the clock is set. Time since boot does not.
            boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
            return cls(pid, f"{boot}+{created - psutil.boot_time():.2f}")
        return cls(pid, f"{created:.2f}")

    def alive(self) -> bool:
        try:
            return self == self.of(self.pid) and psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def family(self) -> list["Identity"]:
        """This process and its descendants."""
        members = [self]
        with suppress(psutil.Error):
            for child in psutil.Process(self.pid).children(recursive=True) if self.alive() else []:
                with suppress(psutil.Error):
                    members.append(self.of(child.pid))
        return members

    def send(self, number: signal.Signals) -> None:
        if self.alive():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def detach(command: Command, log: Path, record: Callable[[Identity, Identity], None]) -> None:
    """Start a server that outlives us, but only after `record(server, its log writer)` has returned."""
    writer = subprocess.Popen(
        [sys.executable, "-I", "-S", SCRIPTS / "write_log.py", log],
        env=inherited_environment(),
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=writer.wait, daemon=True).start()  # Leaves no zombie in a long-lived caller.
    assert writer.stdin
    with writer.stdin:
        server = command.spawn(_AFTER_GO, writer.stdin)
    threading.Thread(target=server.wait, daemon=True).start()
    assert server.stdin
    with server.stdin:
        record(Identity.of(server.pid), Identity.of(writer.pid))
        server.stdin.write(b"go\n")


@dataclass(frozen=True)
class Job:
    """A step of an installation, with its progress and its failure put into words."""

    service: str
    doing: str
    fix: str
    log: Path
    say: Say
    seconds: float = 3600

    def run(self, command: Command) -> None:
        if status := self.attempt(command):
            raise self.failure(f"failed with status {status}")

    def attempt(self, command: Command) -> int:
        """Run the command to its end and return its exit status."""
        self.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        started = time.monotonic()
        with self.log.open("wb") as output, command.spawn(_UNTIL_HANGUP, output) as process:
            while (left := started + self.seconds - time.monotonic()) > 0:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(min(left, _PROGRESS_SECONDS))
                self.say(f"  {self.doing}, {time.monotonic() - started:.0f} s: {last_lines(self.log, 1)}")
        raise self.failure(f"did not finish in {self.seconds:.0f} s")

    def failure(self, how: str) -> ProviderError:
        cause = last_lines(self.log) or "no output"
        return ProviderError(self.service, f"{self.doing} {how} ({cause}). See {self.log}. {self.fix}")
