"""Bytes to text, in one place, and what is wrong with a file, line by line."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from hindgate.core.errors import InputError
from hindgate.core.text.sentences import normalized

Notice = Callable[[str], object]
Record = tuple[int, dict[str, Any]]

# The default threshold refuses text with many symbols.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_DOCUMENTS = (b"PK\x03\x04", b"%PDF-", b"{\\rtf")  # these may be all letters, and are still no plain text
_MOST_PROBLEMS = 1000  # `json` counts lines from the top for each error
_INVISIBLE = str.maketrans({"\ufeff": None, "\u200b": None, "\xa0": " ", "\u202f": " "})


class Problems:
    """Collects bad rows, so that one run names many."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._found: list[tuple[int, str]] = []

    def add(self, line: int, problem: str) -> None:
        self._found.append((line, problem))
        if len(self._found) >= _MOST_PROBLEMS:
            self.raise_any()

    @contextmanager
    def on(self, line: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(line, str(error))

    def raise_any(self) -> None:
        if self._found:
            listed = "".join(f"\n  line {line}: {problem}" for line, problem in sorted(self._found))
            raise InputError(f"nothing was taken from {self._path}; correct it and try again:{listed}")


class LeftOut(Counter[str]):
    """Counts what is left out on purpose, under a plural noun for each kind."""

    def tell(self, notice: Notice) -> None:
        if counted := +self:
            notice(f"Left out: {'; '.join(f'{what} ({count})' for what, count in counted.items())}.")


def tidy(text: str) -> str:
    """Remove the differences that a reader cannot see."""
    return normalized("NFC", _unix(text).translate(_INVISIBLE)).strip()


def has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)


def whole_number(cell: str) -> str:
    """Return `7` for `7.0`, as pandas writes the numbers of a column that has gaps. Any other cell is unchanged."""
    return re.sub(r"^(\d+)\.0+$", r"\1", cell)


def key(name: str) -> str:
    """`Document ID`, `document-id` and `documentId` are all `document_id`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=I[dD]$|[A-Z][a-z]*$)", " ", tidy(name)).lower()))


def lines(path: Path) -> list[tuple[int, str]]:
    """The rows of a JSON Lines file, with their line numbers. `-` is standard input."""
    numbered = enumerate(read_text(path).split("\n"), 1)
    if not (rows := [(number, line) for number, line in numbered if line.strip()]):
        raise InputError(f"{path} has no rows")
    if rows[0][1].strip() + rows[-1][1].strip() in ("[]", "{}"):
        raise InputError(f"{path} is one JSON document; write one object on each line, as `jq -c` does")
    return rows


def read_text(path: Path, notice: Notice | None = None) -> str:
    """A whole file, with Unix line ends. `notice` hears of an encoding that had to be guessed."""
    try:
        raw = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if path.suffix.lower() == ".zip":
        raise InputError(f"{path} is an archive; unpack it and give a file in it, such as conversations.json")
    if b"\0" not in raw and not raw.startswith(_DOCUMENTS):
        with suppress(UnicodeDecodeError):  # the detector may prefer a code page for valid UTF-8 with a little Chinese
            return _unix(raw.decode("utf-8-sig")).rstrip("\x1a")
    found = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=0.6, preemptive_behaviour=False).best()
    if found is None or raw.startswith(_DOCUMENTS):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save or export it as UTF-8 text")
    if notice and found.encoding not in ("ascii", "utf_8") and not found.bom:
        notice(f"{path} was read as {found.encoding}. If that is wrong, save it as UTF-8 with a byte order mark.")
    return _unix(str(found)).rstrip("\x1a")


def _unix(text: str) -> str:
    return re.sub(r"\r\r\n|\r\n?", "\n", text)
