"""Copy standard input to a log of bounded size. The run or megabyte before is kept in LOG.1."""

import os
import sys
from contextlib import suppress
from pathlib import Path

LIMIT = 1_000_000


def main(log: Path) -> None:
    os.umask(0o077)
    previous = log.with_name(f"{log.name}.1")
    with suppress(OSError):
        log.replace(previous)
    while chunk := os.read(0, 65536):
        with suppress(OSError):  # A full disk must not break the server's pipe.
            if log.exists() and log.stat().st_size + len(chunk) > LIMIT:
                log.replace(previous)
            with log.open("ab") as file:
                file.write(chunk)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
