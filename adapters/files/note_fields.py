"""Makes a `Note` of the cells of one row, whatever format they came from."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from hindgate.adapters.files.cells import tidy
from hindgate.adapters.files.dates import Dates
from hindgate.core import speakers
from hindgate.core.errors import InputError
from hindgate.core.evidence import COMPANY, CUSTOMER, Note
from hindgate.core.note_keys import FILE, IMPORTED, ROW, SIDE
from hindgate.core.values import explain

NOTE_COLUMNS = ("text", "document_id", "kind", "at", "supersedes", "entities", "status", "source")

_EMPTY_CELLS = {"", "-", "null", "none", "n/a", "#n/a", "nan", "nat", "\\n"}
_FIRST_NAMES = {"Nan", "Nat"}  # pandas writes an empty cell as NaN or NaT
_SPACES_AT_LINE_END = re.compile(r"(?<! ) +\n")


def to_note(fields: dict[str, Any], defaults: Mapping[str, Any], dates: Dates) -> Note:
    """Return a row as a note, with `defaults` for its empty cells.

    Raises `InputError` if it is bad.
    """
    values = {**defaults, **_filled_values(fields, dates)}
    try:
        note = Note.model_validate(values)
    except ValidationError as error:
        problem = explain(error)
        if "unicode string" in problem:
            problem += "; save the file as UTF-8"
        raise InputError(problem) from None
    if note.supersedes and note.supersedes == note.document_id:
        raise InputError("supersedes itself; give the new note its own document_id")
    return note


def mark_imported(note: Note, fields: dict[str, Any]) -> Note:
    """Return the note marked as coming from a file, with its speaker's side if its row tells that.

    An unknown speaker counts as the company's if the note is no plain fact, or is approved or
    executed.
    """
    marks = {IMPORTED: "yes"}
    if SIDE in fields:
        marks[SIDE] = fields[SIDE]
    elif note.source.casefold() == CUSTOMER or speakers.side_of(str(fields.get("role"))) == CUSTOMER:
        marks[SIDE] = CUSTOMER
    is_declared_binding = note.kind != "fact" or note.status in ("approved", "executed")
    if marks.get(SIDE) == speakers.UNKNOWN and is_declared_binding:
        marks[SIDE] = COMPANY
    return note.model_copy(update={"data": {**note.data, **marks}})


def mark_file(note: Note, fields: dict[str, Any], file_id: str) -> Note:
    """Return the note marked with its file, if it is named by its row's `id` or supersedes another.

    `fields` is that row. The mark is needed since another file may use the same `id` for another
    note.
    """
    has_document_id = bool(_cell_text("document_id", fields.get("document_id")))
    row_id = "" if has_document_id else _cell_text("id", fields.get("id"))
    marks = {}
    if row_id:
        marks = {FILE: file_id, ROW: row_id}
    elif note.supersedes:
        marks = {FILE: file_id}
    return note.model_copy(update={"data": {**note.data, **marks}})


def _filled_values(fields: dict[str, Any], dates: Dates) -> dict[str, Any]:
    """Return the fields of `Note` that a row fills in. Its `id` stands in for a `document_id`."""
    columns = [name for name in (*NOTE_COLUMNS, "id") if name != "entities"]
    cells = {name: _cell_text(name, fields.get(name)) for name in columns}
    if not cells["text"]:
        raise InputError("has no `text`; add it, or remove the row")
    row_id = cells.pop("id")
    cells["document_id"] = cells["document_id"] or row_id
    cells["kind"] = cells["kind"].lower()
    cells["status"] = cells["status"].lower()
    values: dict[str, Any] = {name: cell for name, cell in cells.items() if cell}
    if "at" in values:
        values["at"] = dates.read(values["at"])
    if entities := _parse_entities(fields.get("entities")):
        values["entities"] = entities
    return values


def _cell_text(column: str, value: Any) -> str:
    """Return any format's value as the text of a spreadsheet's cell, so that all formats agree.

    Outside the `text` column, words such as `NULL` and `n/a` give an empty string. A list, an
    object or a boolean raises `InputError`.
    """
    if value is None:
        return ""
    if isinstance(value, list | dict | bool):
        raise InputError(f"{column}: must be text or a number")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = _SPACES_AT_LINE_END.sub("\n", tidy(str(value)))
    means_empty = text.lower() in _EMPTY_CELLS and text not in _FIRST_NAMES
    if means_empty and column != "text":
        return ""
    return text


def _parse_entities(value: Any) -> tuple[str, ...]:
    """Return the distinct names in a list, or in a cell such as `Ana; Ivo` or `["Ana", "Ivo"]`."""
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, list):
        value = _split_names(_cell_text("entities", value))
    names = [_cell_text("entities", name) for name in value]
    return tuple(dict.fromkeys(name for name in names if name))


def _split_names(cell: str) -> list[str]:
    """Split a cell at semicolons, bars and line ends, or at commas if it has none of those."""
    if cell.startswith("[") and cell.endswith("]"):  # as Python prints a list
        return [name.strip(" '\"") for name in cell[1:-1].split(",")]
    if re.search(r"[;|\n]", cell):
        return re.split(r"[;|\n]", cell)
    return cell.split(",")
