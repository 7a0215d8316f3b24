"""The rows of any other export, read by the names that the user gives for its text, time and speaker."""

from dataclasses import dataclass
from typing import Any, get_args

from hindgate.adapters.files import chats
from hindgate.adapters.files.exports.message import Reading
from hindgate.adapters.files.text import LeftOut, Record, has_words, key, tidy
from hindgate.core import speakers
from hindgate.core.errors import InputError
from hindgate.core.evidence import Kind, Status
from hindgate.core.note_keys import SIDE

HINT = "name its columns with --text-column, --time-column and --speaker-column"

_ALLOWED = {"kind": get_args(Kind), "status": get_args(Status)}


@dataclass(frozen=True)
class Columns:
    """Each is a column's name, or a path into nested JSON such as `author.name`."""

    text: str | None = None
    time: str | None = None
    speaker: str | None = None

    def __bool__(self) -> bool:
        return any((self.text, self.time, self.speaker))

    def holds_text(self, fields: dict[str, Any]) -> bool:
        return bool(self.text and _column(fields, self.text))

    def rows(self, records: list[Record], reading: Reading) -> list[Record]:
        """The records with the named columns as `text`, `at` and `source`."""
        named = {"text": self.text, "at": self.time, "source": self.speaker}
        names = {field: name for field, name in named.items() if name}
        for name in names.values():
            if records and all(_cell(fields, name) is None for _, fields in records):
                present = ", ".join(dict.fromkeys(column for _, fields in records for column in fields))
                raise InputError(f"{reading.path} has nothing under {name!r}; name one of its columns: {present}")
        unread = self._unread(records, names)
        if unread:
            reading.notice(f"Ignored, as they mean something else in this file: {', '.join(sorted(unread))}.")
        made = []
        for line, fields in records:
            dropped = {*unread, *(_column(fields, name) for name in names.values())} - {"role"}
            row = {column: cell for column, cell in fields.items() if column not in dropped}
            row |= {field: _cell(fields, name) for field, name in names.items()}
            if said := self._said(row, reading.left_out):
                made.append((line, said))
        return made

    def _unread(self, records: list[Record], names: dict[str, str]) -> set[str]:
        """Another product's `id` must not replace a stored document, and its `status` is no note's status."""
        present = {column for _, fields in records for column in fields} - {key(name) for name in names.values()}
        foreign = {*names, *(["id"] if self.text and key(self.text) != "text" else [])}
        for column, allowed in _ALLOWED.items():
            if any(tidy(str(fields.get(column) or "")).lower() not in ("", *allowed) for _, fields in records):
                foreign.add(column)
        return foreign & present

    def _said(self, row: dict[str, Any], left_out: LeftOut) -> dict[str, Any] | None:
        if chats.is_message(row):
            shadowed = ("content", "parts") if self.text else ()
            message = {name: cell for name, cell in row.items() if name not in shadowed}
            return message | ({"name": row["source"]} if self.speaker else {})
        speaker = tidy(str(row.get("source") or ""))
        if self.speaker and chats.is_machinery(speaker):
            left_out["system and tool messages"] += 1
            return None
        if "text" in row:
            row["text"] = tidy(_joined(row["text"]))
            if not has_words(row["text"]):
                left_out["messages with no words"] += 1
                return None
        if self.speaker and speakers.is_assistant(speaker):
            row["status"] = "proposed"
        if self.speaker:
            row[SIDE] = speakers.side_of(speaker)
        return row


def _joined(text: Any) -> str:
    """Some products cut a message into runs of plain and formatted text."""
    if isinstance(text, list):
        return "".join(map(_joined, text))
    if isinstance(text, dict) and "text" not in text:
        raise InputError(f"the text column holds objects; add one of these after a dot: {', '.join(text)}")
    return _joined(text["text"]) if isinstance(text, dict) else "" if text is None else str(text)


def _column(fields: dict[str, Any], name: str) -> str | None:
    return next((column for column in (key(name), key(name.partition(".")[0])) if column in fields), None)


def _cell(fields: dict[str, Any], name: str) -> Any:
    if key(name) in fields:
        return fields[key(name)]
    value: Any = fields
    for step in name.split("."):
        inner = value.items() if isinstance(value, dict) else ()
        value = next((each for column, each in inner if key(column) == key(step)), None)
    return value
