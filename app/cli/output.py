"""Printing: results go to standard output, and everything else to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

# Stored text may hold escape sequences, which a terminal would obey.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def _safe_for_terminal(text: str) -> str:
    """Return text with LF for each CRLF, and U+FFFD for each control character but tab and LF."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str = "") -> None:
    """Print a result on standard output, with control characters made harmless."""
    print(_safe_for_terminal(text), flush=True)


def note(text: str) -> None:
    """Print a remark or an error on standard error, with control characters made harmless."""
    print(_safe_for_terminal(text), file=sys.stderr, flush=True)


def emit(value: Any) -> None:
    """Print a value, which may hold pydantic models, as one line of JSON on standard output."""
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value)), flush=True)


def result(value: Any, text: str, as_json: bool) -> None:
    """Print `value` as JSON if `as_json` is set, and otherwise `text`."""
    if as_json:
        emit(value)
    else:
        say(text)


def table(rows: Iterable[Sequence[object]], *header: str) -> None:
    """Print rows in aligned columns, under the header if one is given."""
    all_rows = [header, *rows] if header else list(rows)
    text_rows = [[one_line(str(cell)) for cell in row] for row in all_rows]
    widths = [max(map(len, column)) for column in zip(*text_rows, strict=True)]
    for row in text_rows:
        padded_cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        say("  ".join(padded_cells).rstrip())


def one_line(text: str) -> str:
    """Return text with each run of spaces and line ends as one space, and none at its ends."""
    return " ".join(text.split())
