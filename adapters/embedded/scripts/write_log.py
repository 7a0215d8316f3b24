"""Copy standard input to a log of bounded size: `write_log.py LOG`."""

import os
import sys
from contextlib import suppress
from pathlib import Path

MAX_LOG_BYTES = 1_000_000
_STDIN = 0
_CHUNK_BYTES = 65536


def main(log: Path) -> None:
    """Append standard input to `log` until it closes.

    At the start, and whenever the log is full, it is renamed to LOG.1 and a new one begins.
    """
    os.umask(0o077)
    previous = log.with_name(f"{log.name}.1")
    with suppress(OSError):
        log.replace(previous)
    while chunk := os.read(_STDIN, _CHUNK_BYTES):
        with suppress(OSError):  # A full disk must not break the server's pipe.
            if log.exists() and log.stat().st_size + len(chunk) > MAX_LOG_BYTES:
                log.replace(previous)
            with log.open("ab") as file:
                file.write(chunk)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
