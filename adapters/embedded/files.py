"""Locks and files that stay whole when a command is killed."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hindgate.core.errors import ProviderError

Say = Callable[[str], None]
"""Shows the user one line of progress."""

SCRIPTS = Path(__file__).with_name("scripts")
_MAX_LOG_EXCERPT_CHARS = 500


def digest(*parts: object) -> str:
    """Return a 12-digit hexadecimal hash of the parts' `repr`, to name a folder or a revision."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def write_private(path: Path, text: str) -> None:
    """Replace a file's text in one step, readable by its owner only. The caller holds a lock."""
    new_file = path.with_name(f"{path.name}.new")
    descriptor = os.open(new_file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    with os.fdopen(descriptor, "w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    new_file.replace(path)


def last_lines(log: Path, count: int = 3) -> str:
    """Return a log's last non-blank lines as one short line, or "" if there is no log."""
    try:
        text = log.read_text(errors="replace")
    except FileNotFoundError:
        return ""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return " | ".join(lines[-count:])[-_MAX_LOG_EXCERPT_CHARS:]


@contextmanager
def locked(path: Path, service: str, say: Say, seconds: float) -> Iterator[None]:
    """Hold the file lock at `path`, which the system releases if this process dies.

    If another command holds it for over a second, the user is told. If it is still held `seconds`
    later, this raises `ProviderError`.
    """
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
