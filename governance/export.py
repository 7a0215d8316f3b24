"""The audit log as CSV or JSON Lines, an entry at a time."""

import csv
import json
import re
from collections.abc import Iterable
from typing import Any, TextIO

from hindgate.core.audit import Entry, Logged

_COLUMNS = ("number", *Entry.model_fields, "hash")
# What a spreadsheet would run as a formula, or turn into a number or a date.
_NOT_TEXT = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n']|[\d\s.,:/%eE+-]+$")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def flat(logged: Logged) -> dict[str, Any]:
    payload = {} if logged.payload is None else {"payload": logged.payload}
    return {"number": logged.number, **logged.entry.model_dump(mode="json"), "hash": logged.hash, **payload}


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    return "'" * bool(_NOT_TEXT.match(value)) + _CONTROL.sub("\ufffd", value)


def write_csv(entries: Iterable[Logged], file: TextIO) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)  # quoted, since some locales split at semicolons
    writer.writerow(_COLUMNS)
    writer.writerows([_cell(row[name]) for name in _COLUMNS] for row in map(flat, entries))


def write_jsonl(entries: Iterable[Logged], file: TextIO) -> None:
    file.writelines(json.dumps(flat(logged)) + "\n" for logged in entries)
