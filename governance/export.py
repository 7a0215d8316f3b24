"""The audit log as CSV or JSON Lines, an entry at a time."""

import csv
import json
import re
from collections.abc import Iterable
from typing import Any, TextIO

from hindgate.core.audit import Entry, Logged

_COLUMNS = ("number", *Entry.model_fields, "hash")
# The start of a cell that a spreadsheet would not show as the text that it is.
_NOT_TEXT = re.compile(
    r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"  # a formula, also with a full-width sign
    r"|[\t\r\n']"  # a first character that it may drop
    r"|[\d\s.,:/%eE+-]+$"  # a number or a date
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def to_row(logged: Logged) -> dict[str, Any]:
    """Return an audit entry as one JSON object: its number, fields, hash and any payload."""
    row = {"number": logged.number, **logged.entry.model_dump(mode="json"), "hash": logged.hash}
    if logged.payload is not None:
        row["payload"] = logged.payload
    return row


def _to_cell(value: object) -> object:
    """Return a value as a CSV cell that is safe to open in a spreadsheet.

    A list is joined with spaces. Text that looks like a formula, a number or a date gets a leading
    apostrophe, and control characters are replaced.
    """
    if isinstance(value, list):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    text = _CONTROL_CHARACTER.sub("\ufffd", value)
    return f"'{text}" if _NOT_TEXT.match(value) else text


def write_csv(entries: Iterable[Logged], file: TextIO) -> None:
    """Write a header and then a row for each audit entry, without payloads."""
    # Text is quoted, since spreadsheets in some locales split at semicolons.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    for logged in entries:
        row = to_row(logged)
        writer.writerow([_to_cell(row[name]) for name in _COLUMNS])


def write_jsonl(entries: Iterable[Logged], file: TextIO) -> None:
    """Write a line of JSON for each audit entry, with its payload if it has one."""
    file.writelines(json.dumps(to_row(logged)) + "\n" for logged in entries)
