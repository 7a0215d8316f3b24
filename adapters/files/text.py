"""Reads a user's file as text, or as numbered lines."""

import sys
from pathlib import Path

import chardet

from hindgate.adapters.files.cells import with_unix_line_ends
from hindgate.adapters.files.notices import Notice
from hindgate.core.errors import InputError

_CERTAIN_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32")  # the last three have a mark
_GUESSED_ENCODINGS = ("utf-16-le", "utf-16-be", "cp1252")
_READ_ENCODINGS = (*_CERTAIN_ENCODINGS, *_GUESSED_ENCODINGS)
# Almost any bytes are valid Windows-1252, so other scripts need a candidate that fits them better.
# kz1048 stands in for cp1251, which would take the Italian word "è" for Russian.
_REFUSED_ENCODINGS = ("kz1048", "cp932", "gb18030", "cp949")
# DOCX, PDF, RTF and gzip. These can pass for text.
_REFUSED_SIGNATURES = (b"PK\x03\x04", b"%PDF-", b"{\\rtf", b"\x1f\x8b")
_DOS_END_OF_FILE = "\x1a"


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Return the lines of a JSON Lines file that are not blank, each after its line number.

    The path `-` is standard input. Raises `InputError` if the file is empty, or is one JSON
    document whose outer brackets stand on lines of their own.
    """
    numbered_lines = enumerate(read_text(path).split("\n"), 1)
    rows = [(number, line) for number, line in numbered_lines if line.strip()]
    if not rows:
        raise InputError(f"{path} has no rows")
    _, first_line = rows[0]
    _, last_line = rows[-1]
    if first_line.strip() + last_line.strip() in ("[]", "{}"):
        raise InputError(f"{path} is one JSON document; write one object on each line, as `jq -c` does")
    return rows


def read_text(path: Path, notice: Notice | None = None) -> str:
    """Return a file's text, with Unix line ends. Raises `InputError` if it is no text file.

    The path `-` is standard input. `notice` is called if the encoding had to be guessed.
    """
    try:
        raw = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if path.suffix.lower() == ".zip":
        raise InputError(f"{path} is an archive; unpack it and give a file in it, such as conversations.json")
    encoding = chardet.detect(
        raw.rstrip(_DOS_END_OF_FILE.encode()),
        include_encodings=_READ_ENCODINGS + _REFUSED_ENCODINGS,
        max_bytes=len(raw) + 1,  # the only accent may be on the last line
        compat_names=False,
    )["encoding"]
    if encoding not in _READ_ENCODINGS or raw.startswith(_REFUSED_SIGNATURES):
        raise _not_text(path)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError:
        raise _not_text(path) from None
    is_plain_ascii = encoding == "cp1252" and text.isascii()  # as chardet names ASCII with a form feed
    if notice and encoding in _GUESSED_ENCODINGS and not is_plain_ascii:
        name = encoding.replace("-", "_")
        notice(f"{path} was read as {name}. If that is wrong, save it as UTF-8 with a byte order mark.")
    return with_unix_line_ends(text).rstrip(_DOS_END_OF_FILE)


def _not_text(path: Path) -> InputError:
    return InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save or export it as UTF-8 text")
