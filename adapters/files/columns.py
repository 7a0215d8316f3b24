"""Reads any other export, by the names that the user gives for its text, time and speaker columns."""

from dataclasses import dataclass
from typing import Any, get_args

from hindgate.adapters.files import chats
from hindgate.adapters.files.cells import Record, has_words, snake_case, tidy
from hindgate.adapters.files.exports.message import Reading
from hindgate.adapters.files.notices import LeftOut
from hindgate.core import speakers
from hindgate.core.errors import InputError
from hindgate.core.evidence import Kind, Status
from hindgate.core.note_keys import SIDE

HINT = "name its columns with --text-column, --time-column and --speaker-column"

_ALLOWED_VALUES = {"kind": get_args(Kind), "status": get_args(Status)}


@dataclass(frozen=True)
class Columns:
    """The columns that the user has named. It is false if they named none.

    Each is a column's name, or a path into nested JSON such as `author.name`.
    """

    text: str | None = None
    time: str | None = None
    speaker: str | None = None

    def __bool__(self) -> bool:
        return any((self.text, self.time, self.speaker))

    def has_text_column(self, fields: dict[str, Any]) -> bool:
        """Return whether a row has the column that the user named for the text."""
        return bool(self.text and _find_column(fields, self.text))

    def to_rows(self, records: list[Record], reading: Reading) -> list[Record]:
        """Return the records with the named columns renamed to `text`, `at` and `source`.

        Rows in which nobody said anything are left out, and so are columns that only look like a
        note's fields. Raises `InputError` if one of the named columns is in no row.
        """
        choices = {"text": self.text, "at": self.time, "source": self.speaker}
        names_by_field = {field: name for field, name in choices.items() if name}
        for name in names_by_field.values():
            _require_column(records, name, reading)
        misleading = self._misleading_columns(records, names_by_field)
        if misleading:
            listed = ", ".join(sorted(misleading))
            reading.notice(f"Ignored, as they mean something else in this file: {listed}.")
        rows = []
        for line, fields in records:
            renamed = {_find_column(fields, name) for name in names_by_field.values()}
            dropped = {*misleading, *renamed} - {"role"}
            row = {column: cell for column, cell in fields.items() if column not in dropped}
            row |= {field: _find_cell(fields, name) for field, name in names_by_field.items()}
            if finished_row := self._finish_row(row, reading.left_out):
                rows.append((line, finished_row))
        return rows

    def _misleading_columns(self, records: list[Record], names_by_field: dict[str, str]) -> set[str]:
        """Return the columns that have the name of a note's field, but mean something else.

        Another product's `id` must not replace a stored document, and its `status` is no note's
        status.
        """
        named_columns = {snake_case(name) for name in names_by_field.values()}
        other_columns = {column for _, fields in records for column in fields} - named_columns
        misleading = set(names_by_field)
        if self.text and snake_case(self.text) != "text":
            misleading.add("id")
        for column, allowed_values in _ALLOWED_VALUES.items():
            values = (tidy(str(fields.get(column) or "")).lower() for _, fields in records)
            if any(value and value not in allowed_values for value in values):
                misleading.add(column)
        return misleading & other_columns

    def _finish_row(self, row: dict[str, Any], left_out: LeftOut) -> dict[str, Any] | None:
        """Return a renamed row with its text joined, and its speaker's side and status.

        Gives None, and counts it in `left_out`, if a system or tool speaks, or there are no words.
        A chat message only gets the named text and speaker, since `chats.to_row` does the rest.
        """
        if chats.is_message(row):
            return self._prefer_named_columns(row)
        speaker = tidy(str(row.get("source") or ""))
        if self.speaker and chats.is_system_or_tool(speaker):
            left_out["system and tool messages"] += 1
            return None
        if "text" in row:
            row["text"] = tidy(_join_runs(row["text"]))
            if not has_words(row["text"]):
                left_out["messages with no words"] += 1
                return None
        if self.speaker:
            if speakers.is_assistant(speaker):
                row["status"] = "proposed"
            row[SIDE] = speakers.side_of(speaker)
        return row

    def _prefer_named_columns(self, message: dict[str, Any]) -> dict[str, Any]:
        """Return a chat message in which the named text and speaker replace its own body and name."""
        message = dict(message)
        if self.text:
            message.pop("content", None)
            message.pop("parts", None)
        if self.speaker:
            message["name"] = message["source"]
        return message


def _require_column(records: list[Record], name: str, reading: Reading) -> None:
    """Raise `InputError` if there are rows, and none has a value under this name."""
    if records and all(_find_cell(fields, name) is None for _, fields in records):
        present = ", ".join(dict.fromkeys(column for _, fields in records for column in fields))
        raise InputError(f"{reading.path} has nothing under {name!r}; name one of its columns: {present}")


def _join_runs(cell: Any) -> str:
    """Return a cell's text, which some products cut into runs: `["a ", {"text": "b"}]` is `a b`."""
    if cell is None:
        return ""
    if isinstance(cell, list):
        return "".join(map(_join_runs, cell))
    if not isinstance(cell, dict):
        return str(cell)
    if "text" not in cell:
        raise InputError(f"the text column holds objects; add one of these after a dot: {', '.join(cell)}")
    return _join_runs(cell["text"])


def _find_column(fields: dict[str, Any], name: str) -> str | None:
    """Return the row's column for a name such as `author.name`: `author_name`, `author`, or None."""
    first_step = name.partition(".")[0]
    for column in (snake_case(name), snake_case(first_step)):
        if column in fields:
            return column
    return None


def _find_cell(fields: dict[str, Any], name: str) -> Any:
    """Return the value under a column's name, or under a path such as `author.name`, or None."""
    if snake_case(name) in fields:
        return fields[snake_case(name)]
    value: Any = fields
    for step in name.split("."):
        if not isinstance(value, dict):
            return None
        matches = (inner for column, inner in value.items() if snake_case(column) == snake_case(step))
        value = next(matches, None)
    return value
