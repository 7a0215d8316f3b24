"""Bytes to text, in one place, and what is wrong with a file, line by line."""

import codecs
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hindgate.core.errors import InputError

Notice = Callable[[str], object]

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_INVISIBLE = str.maketrans({"\ufeff": None, "\u200b": None, "\xa0": " ", "\u202f": " "})


class Problems:
    """Collects bad rows, so that one run names them all."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._found: list[tuple[int, str]] = []

    def add(self, line: int, problem: str) -> None:
        self._found.append((line, problem))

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


def tidy(text: str) -> str:
    """Remove the differences that a reader cannot see."""
    return unicodedata.normalize("NFC", _unix(text).translate(_INVISIBLE)).strip()


def key(name: str) -> str:
    """`Document ID`, `document-id` and `documentId` are all `document_id`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=I[dD]$|[A-Z][a-z]*$)", " ", tidy(name)).lower()))


def lines(path: Path) -> list[tuple[int, str]]:
    """The rows of a JSON Lines file, with their line numbers. `-` is standard input."""
    numbered = enumerate(_unix(_unicode(_bytes(path))).split("\n"), 1)
    if not (rows := [(number, line) for number, line in numbered if line.strip()]):
        raise InputError(f"{path} has no rows")
    if rows[0][1].strip() + rows[-1][1].strip() in ("[]", "{}"):
        raise InputError(f"{path} is one JSON document; write one object on each line, as `jq -c` does")
    return rows


def read_text(path: Path, notice: Notice | None = None) -> str:
    """A whole file, which may also be in the code page that Western Windows programs write."""
    raw = _bytes(path)
    if raw.startswith((b"PK\x03\x04", b"%PDF-", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"{\\rtf")):
        raise InputError(f"{path} is not a text file; unpack it, or export it as CSV or plain text")
    text = _unicode(raw)
    if re.search("[\udc80-\udcff]", text) and _is_western(raw):
        text = raw.decode("cp1252", "surrogateescape")
        if notice:
            notice(f"{path} is not UTF-8, and was read as Windows-1252.")
    return _unix(text).rstrip("\x1a")


def _bytes(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _unicode(raw: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if raw.startswith(mark):
            return raw.decode(encoding, "replace")
    for start, encoding in enumerate(("utf-16-be", "utf-16-le")):
        if raw[start::2].count(0) > len(raw) / 4:
            return raw.decode(encoding, "replace")
    # A byte that is not text spoils its own row, where validation names it, and no other.
    return raw.decode("utf-8-sig", "surrogateescape")


def _is_western(raw: bytes) -> bool:
    """Damaged UTF-8 still has whole characters, and other scripts have runs of high bytes. Neither is guessed at."""
    return raw.decode("utf-8", "ignore").isascii() and not re.search(rb"[\xc0-\xff]{4}|[\x80-\xff]{6}", raw)


def _unix(text: str) -> str:
    return re.sub(r"\r\r\n|\r\n?", "\n", text)
