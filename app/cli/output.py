"""Results go to standard output, and everything else to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

# Stored text may hold escape sequences, which a terminal would obey.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def _harmless(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str = "") -> None:
    print(_harmless(text), flush=True)


def note(text: str) -> None:
    print(_harmless(text), file=sys.stderr, flush=True)


def emit(value: Any) -> None:
    """One line of JSON."""
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value)), flush=True)


def result(value: Any, text: str, as_json: bool) -> None:
    """The value for a program, or the text for a person."""
    if as_json:
        emit(value)
    else:
        say(text)


def table(rows: Iterable[Sequence[object]], *header: str) -> None:
    cells = [[" ".join(str(cell).split()) for cell in row] for row in [*([header] if header else []), *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
