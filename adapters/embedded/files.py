"""Locks and files that stay whole when a command is killed."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hindgate.core.errors import ProviderError

Say = Callable[[str], None]

SCRIPTS = Path(__file__).with_name("scripts")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def write_private(path: Path, text: str) -> None:
    """Replace the file in one step, readable by its owner only. The caller holds a lock."""
    draft = path.with_name(f"{path.name}.new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def last_lines(log: Path, count: int = 3) -> str:
    """The end of a log on one line, for a progress or error message."""
    try:
        lines = [line.strip() for line in log.read_text(errors="replace").splitlines() if line.strip()]
    except FileNotFoundError:
        return ""
    return " | ".join(lines[-count:])[-500:]


@contextmanager
def locked(path: Path, service: str, say: Say, seconds: float) -> Iterator[None]:
    """Hold a lock that the system releases if this process dies."""
    from filelock import FileLock, Timeout  # Slow to import, and a warm call takes no lock.

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(path, mode=0o600)
    try:
        try:
            lock.acquire(timeout=min(1, seconds))
        except Timeout:
            say(f"Waiting for another hindgate command that is setting up {service}.")
            lock.acquire(timeout=seconds)
    except Timeout:
        raise ProviderError(
            service, f"another command has held {path} for {seconds:.0f} s. End that command, then try again."
        ) from None
    try:
        yield
    finally:
        lock.release()
