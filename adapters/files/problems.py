"""Collects what is wrong with a user's file, line by line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hindgate.core.errors import InputError

_MOST_PROBLEMS = 1000  # `json` counts lines from the top for each error


class Problems:
    """Collects the bad rows of a file, so that one error can name them all."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._problems: list[tuple[int, str]] = []

    def add(self, line: int, problem: str) -> None:
        """Note a problem on a line. Raises `InputError` at once if there are too many to go on."""
        self._problems.append((line, problem))
        if len(self._problems) >= _MOST_PROBLEMS:
            self.raise_any()

    @contextmanager
    def on(self, line: int) -> Iterator[None]:
        """Catch an `InputError` raised in the block, and note it as a problem on this line."""
        try:
            yield
        except InputError as error:
            self.add(line, str(error))

    def raise_any(self) -> None:
        """Raise an `InputError` that lists the problems by line, if there are any."""
        if self._problems:
            listed = "".join(f"\n  line {line}: {problem}" for line, problem in sorted(self._problems))
            raise InputError(f"nothing was taken from {self._path}; correct it and try again:{listed}")
