"""A file of any supported format, as notes that are all valid or an error that names each bad row."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hindgate.adapters.files import chats, prose, rows, table
from hindgate.adapters.files.dates import DateOrder, Dates
from hindgate.adapters.files.text import Notice, Problems, read_text, tidy
from hindgate.core.errors import InputError
from hindgate.core.evidence import Note
from hindgate.core.values import explain

Record = tuple[int, dict[str, Any]]

_FIELDS = ("text", "document_id", "kind", "at", "supersedes", "entities", "status", "source")
_NOTHING = {"", "-", "null", "none", "n/a", "#n/a", "nan", "nat", "\\n"}


def read_notes(
    path: str | Path,
    *,
    defaults: Mapping[str, Any] | None = None,
    date_order: DateOrder | None = None,
    notice: Notice | None = None,
) -> list[Note]:
    """Read JSON, JSON Lines, CSV, Markdown, text or a chat as notes, or raise `InputError` naming each bad row.

    Args:
        defaults: Fields of `Note` for the rows that lack them.
        date_order: `dmy` or `mdy`, for a file whose dates could be either.
        notice: Is called with a sentence for each thing that was left out or assumed.
    """
    path, notice = Path(path), notice or (lambda _: None)
    problems = Problems(path)
    records, spoken = _spoken_as_rows(list(_records(path, read_text(path, notice), problems)), problems, notice)
    if ignored := {name for _, fields in records for name in fields} - {*_FIELDS, "id"}:
        notice(f"Ignored: {', '.join(sorted(ignored))}. The columns read are {', '.join(_FIELDS)}.")
    if any(fields.get("id") and not fields.get("document_id") for _, fields in records):
        notice("`id` serves as document_id: each row replaces any stored document with its id.")

    dates = Dates(date_order, (tidy(str(fields.get("at"))) for _, fields in records))
    kept: dict[object, tuple[int, Note]] = {}
    for line, fields in records:
        with problems.on(line):
            note = _note({**(defaults or {}), **_given(fields, dates)})
            identity = note.document_id or (note.text, note.at)
            first_line, first = kept.setdefault(identity, (line, note))
            if first != note and (note.document_id or line not in spoken):
                shared = f"the id {note.document_id!r}" if note.document_id else "the text and time"
                raise InputError(f"has {shared} of line {first_line}, but differs; give each its own document_id")
            if first.status == "proposed" != note.status:  # the user said it too
                kept[identity] = line, note
    problems.raise_any()
    if not kept:
        raise InputError(f"{path} holds no notes; it needs a paragraph, a message or a row with `text`")
    if repeats := len(records) - len(kept):
        notice(f"Repeated rows, kept once: {repeats}.")
    return [note for _, note in kept.values()]


def _records(path: Path, text: str, problems: Problems) -> Iterator[Record]:
    suffix = path.suffix.lower()
    if suffix in (".md", ".markdown"):
        return prose.records(text)
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\{\s*"|\[\s*[{"])', text):
        return rows.records(text, problems)
    header = table.find_header(text, ["text"]) or table.find_header(text, ["role", "content"])
    if suffix not in (".csv", ".tsv"):
        # Excel saves tables as .txt too, but a sentence that lists "text" among other things is no header.
        known = header and len({*header.columns} & {*_FIELDS, "id", "role", "content"}) > 1
        return table.records(text, header, problems) if header and known else prose.records(text)
    if header is None:
        raise InputError(f"{path} has no header row with `text`, or with `role` and `content`; name its columns")
    return table.records(text, header, problems)


def _spoken_as_rows(records: list[Record], problems: Problems, notice: Notice) -> tuple[list[Record], set[int]]:
    """The records with each chat message made a row, and the lines of those messages."""
    made, spoken = [], set()
    for line, fields in records:
        if not chats.is_message(fields):
            made.append((line, fields))
            continue
        with problems.on(line):
            if row := chats.as_row(fields):
                made.append((line, row))
                spoken.add(line)
    if skipped := len(records) - len(made):
        notice(f"Messages left out, as system, tool or wordless: {skipped}.")
    return made, spoken


def _given(fields: dict[str, Any], dates: Dates) -> dict[str, Any]:
    cells = {name: _cell(name, fields.get(name)) for name in (*_FIELDS, "id") if name != "entities"}
    text, row_id = cells.pop("text"), cells.pop("id")
    if not text:
        raise InputError("has no `text`; add it, or remove the row")
    cells["document_id"] = cells["document_id"] or row_id
    given: dict[str, Any] = {name: cell for name, cell in cells.items() if cell}
    given |= {name: given[name].lower() for name in ("kind", "status") if name in given}
    if "at" in given:
        given["at"] = dates.read(given["at"])
    if entities := _entities(fields.get("entities")):
        given["entities"] = entities
    return {**given, "text": text}


def _cell(name: str, value: Any) -> str:
    """Any format's value as a spreadsheet's cell, so that all formats agree."""
    if isinstance(value, list | dict | bool):
        raise InputError(f"{name}: must be text or a number")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else re.sub(r"(?<! ) +\n", "\n", tidy(str(value)))
    return "" if name != "text" and text.lower() in _NOTHING else text


def _entities(value: Any) -> tuple[str, ...]:
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, list):
        cell = _cell("entities", value)
        if cell.startswith("[") and cell.endswith("]"):  # as Python prints a list
            value = [name.strip(" '\"") for name in cell[1:-1].split(",")]
        else:
            value = re.split(r"[;|\n]" if re.search(r"[;|\n]", cell) else ",", cell)
    return tuple(dict.fromkeys(filter(None, (_cell("entities", name) for name in value))))


def _note(fields: dict[str, Any]) -> Note:
    try:
        note = Note.model_validate(fields)
    except ValidationError as invalid:
        problem = explain(invalid)
        raise InputError(problem + "; save the file as UTF-8" * ("unicode string" in problem)) from None
    if note.supersedes and note.supersedes == note.document_id:
        raise InputError("supersedes itself; give the new note its own document_id")
    return note
