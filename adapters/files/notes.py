"""A file of any supported format, as notes that are all valid or an error that names each bad row."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hindgate.adapters.files import chats, json_rows, prose, table
from hindgate.adapters.files.columns import HINT, Columns
from hindgate.adapters.files.dates import DateOrder, Dates
from hindgate.adapters.files.exports import chatgpt, owners, products, whatsapp
from hindgate.adapters.files.exports.message import Reading
from hindgate.adapters.files.text import LeftOut, Notice, Problems, Record, read_text, tidy, whole_number
from hindgate.core import speakers
from hindgate.core.errors import InputError
from hindgate.core.evidence import COMPANY, CUSTOMER, Note
from hindgate.core.note_keys import FILE, IMPORTED, ROW, SIDE
from hindgate.core.values import digest, explain

_FIELDS = ("text", "document_id", "kind", "at", "supersedes", "entities", "status", "source")
_NOTHING = {"", "-", "null", "none", "n/a", "#n/a", "nan", "nat", "\\n"}
_NAMES = {"Nan", "Nat"}  # pandas writes NaN and NaT


def read_notes(
    path: str | Path,
    *,
    defaults: Mapping[str, Any] | None = None,
    date_order: DateOrder | None = None,
    notice: Notice | None = None,
    text_column: str | None = None,
    time_column: str | None = None,
    speaker_column: str | None = None,
    private_notes: bool = False,
    export_user: str | None = None,
    customer: str | None = None,
) -> list[Note]:
    """Read JSON, JSON Lines, CSV, Markdown, text or a chat as notes, or raise `InputError` naming each bad row.

    An export of ChatGPT, Claude, Slack, WhatsApp, mem0 or Zendesk is known by its content.

    Args:
        path: The file, or the folder of an export that has `conversations-000.json` and further parts.
        defaults: Fields of `Note` for the rows that lack them.
        date_order: `dmy` or `mdy`, for a file whose dates could be either.
        notice: Is called with a sentence for each thing that was left out or assumed.
        text_column: The column that holds the note, in any other export. `body.content` names nested JSON.
        time_column: Likewise for its time.
        speaker_column: Likewise for who said it.
        private_notes: Whether to take Zendesk's private notes, which the customer never saw.
        export_user: Whose notes to take from an export of many users, as its `user_id` or the like names them.
        customer: The speaker who is the customer, in a chat that does not say. Empty if all of them are staff.
    """
    path, notice = Path(path), notice or (lambda _: None)
    columns = Columns(text_column, time_column, speaker_column)
    owned = read_owned_notes(path, defaults or {}, columns, date_order, private_notes, customer, notice)
    return owners.of_one(path, owned, export_user, notice)


def read_owned_notes(
    path: Path,
    defaults: Mapping[str, Any],
    columns: Columns,
    date_order: DateOrder | None,
    private_notes: bool,
    customer: str | None,
    notice: Notice,
) -> list[owners.Owned]:
    """Read as `read_notes` does, and return every user's notes, each with its owner."""
    owned: list[owners.Owned] = []
    for file in _files(path, notice):
        reading = Reading(file, Problems(file), LeftOut(), notice, date_order, private_notes, customer)
        owned += _read_file(reading, defaults, columns)
    if not owned:
        raise InputError(f"{path} holds no notes; it needs a paragraph, a message or a row with `text`")
    return owned


def _files(path: Path, notice: Notice) -> list[Path]:
    if path.is_dir():
        if parts := chatgpt.parts_in(path):
            return parts
        raise InputError(f"{path} is a folder with no conversations.json or conversations-000.json; give a file in it")
    parts = chatgpt.parts_in(path.parent)
    if path in parts and len(parts) > 1:
        notice(f"{path.name} is one of {len(parts)} parts. Give their folder to import them all.")
    return [path]


def _read_file(reading: Reading, defaults: Mapping[str, Any], columns: Columns) -> list[owners.Owned]:
    path, problems, notice = reading.path, reading.problems, reading.notice
    text = read_text(path, notice)
    records, spoken = _spoken_as_rows(_records(text, columns, reading), reading)
    reading.left_out.tell(notice)
    if records and not any("text" in fields for _, fields in records):
        problems.raise_any()
        present = ", ".join(dict.fromkeys(name for _, fields in records for name in fields if name != products.OWNER))
        raise InputError(f"{path} has no `text`, only {present[:300] or 'empty objects'}; {HINT}")
    unread = {name for _, fields in records for name in fields} - {*_FIELDS, "id", products.OWNER, SIDE}
    if ignored := {name for name in unread if not owners.is_column(name)}:
        notice(f"Ignored: {', '.join(sorted(ignored))}. The columns read are {', '.join(_FIELDS)}.")
    row_ids = {tidy(str(fields["id"])) for _, fields in records if fields.get("id") is not None}
    file = digest(text if str(path) == "-" else str(path.resolve()))[:16]

    dates = Dates(reading.date_order, (tidy(str(fields.get("at"))) for _, fields in records))
    kept: dict[tuple[str, object], tuple[int, Note]] = {}
    for line, fields in records:
        with problems.on(line):
            note = _note({**defaults, **_given(fields, dates)})
            if note.supersedes and note.supersedes not in row_ids and whole_number(note.supersedes) in row_ids:
                note = note.model_copy(update={"supersedes": whole_number(note.supersedes)})
            note = _as_imported(note, fields)
            if row_ids:
                note = _marked(note, fields, file)
            if columns.speaker and not note.document_id:  # two people may say one thing in one minute
                note = note.model_copy(update={"document_id": f"row-{digest(note.source, note.text, note.at)[:16]}"})
            identity = fields.get(products.OWNER, ""), note.document_id or (note.text, note.at)
            first_line, first = kept.setdefault(identity, (line, note))
            if first != note and (note.document_id or line not in spoken):
                shared = f"the id {note.document_id!r}" if note.document_id else "the text and time"
                raise InputError(f"has {shared} of line {first_line}, but differs; give each its own document_id")
            if first.status == "proposed" != note.status:  # the user said it too
                kept[identity] = line, note
    problems.raise_any()
    if dates.ranges:
        notice(f"Time ranges, dated by their start: {dates.ranges}.")
    if repeats := len(records) - len(kept):
        notice(f"Repeated rows, kept once: {repeats}.")
    notes = _with_sides([note for _, note in kept.values()], reading)
    return [(owner, note) for (owner, _), note in zip(kept, notes, strict=True)]


def _as_imported(note: Note, fields: dict[str, Any]) -> Note:
    """Return the note marked as a file's, with its speaker's side if it is a message."""
    marks = {IMPORTED: "yes"}
    if SIDE in fields:
        marks[SIDE] = fields[SIDE]
    elif note.source.casefold() == CUSTOMER or speakers.side_of(str(fields.get("role"))) == CUSTOMER:
        marks[SIDE] = CUSTOMER
    is_declared_binding = note.kind != "fact" or note.status in ("approved", "executed")
    if marks.get(SIDE) == speakers.UNKNOWN and is_declared_binding:
        marks[SIDE] = COMPANY
    return note.model_copy(update={"data": {**note.data, **marks}})


def _with_sides(notes: list[Note], reading: Reading) -> list[Note]:
    """Return the notes with the sides that follow from knowing the customer: every unknown speaker is then staff."""
    unknown = speakers.unplaced(notes)
    if reading.customer and unknown:
        customers = speakers.named(reading.customer, unknown)
        if not customers:
            names = ", ".join(sorted(unknown))[:300]
            raise InputError(f"{reading.path} has no speaker {reading.customer!r}; give --customer one of: {names}")
        return speakers.placed(notes, customers)
    has_a_customer = any(speakers.side_of(note.source) == CUSTOMER for note in notes if note.data.get(SIDE) == CUSTOMER)
    if reading.customer == "" or has_a_customer:
        return speakers.placed(notes, customers=set())
    return notes


def _marked(note: Note, fields: dict[str, Any], file: str) -> Note:
    """Return the note with its file, if it has or supersedes an `id`, which another file may use for another note."""
    marks = {}
    if not _cell("document_id", fields.get("document_id")) and (row := _cell("id", fields.get("id"))):
        marks = {FILE: file, ROW: row}
    elif note.supersedes:
        marks = {FILE: file}
    return note.model_copy(update={"data": {**note.data, **marks}})


def _records(text: str, columns: Columns, reading: Reading) -> list[Record]:
    path, suffix, left_out = reading.path, reading.path.suffix.lower(), reading.left_out
    if suffix in (".md", ".markdown") and not columns:
        return list(prose.records(text, left_out, markdown=True))
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\{\s*"|\[\s*[{"])', text):
        recognises = columns.holds_text if columns else products.recognises
        found = list(json_rows.records(text, reading.problems, left_out, recognises))
    elif suffix not in (".csv", ".tsv") and not columns and whatsapp.recognises(path, text):
        return products.as_rows(whatsapp.NAME, whatsapp.messages(text, reading), reading)
    elif header := _header(text, path, columns):
        found = list(table.records(text, header, reading.problems, left_out))
    else:
        return list(prose.records(text, left_out, markdown=False))
    if columns:
        return columns.rows(found, reading)
    return products.expanded(found, reading)


def _header(text: str, path: Path, columns: Columns) -> table.Header | None:
    """None for prose."""
    wanted = [[columns.text]] if columns.text else [["text"], ["role", "content"], ["memory", "created_at"]]
    header = next(filter(None, (table.find_header(text, names) for names in wanted)), None)
    if not columns and path.suffix.lower() not in (".csv", ".tsv"):
        # Excel saves tables as .txt too, but a sentence that lists "text" among other things is no header.
        known = {*_FIELDS, "id", "role", "content", "memory"}
        return header if header and len({*header.columns} & known) > 1 else None
    if header is None:
        missing = f"`{columns.text}`" if columns.text else "`text`, or with `role` and `content`"
        first = text.strip().partition("\n")[0][:200]
        raise InputError(f"{path} has no header row with {missing}; {HINT}. It begins: {first}")
    return header


def _spoken_as_rows(records: list[Record], reading: Reading) -> tuple[list[Record], set[int]]:
    """The records with each chat message made a row and each row given its owner, and the lines of those messages."""
    made, spoken = [], set()
    for (line, fields), owner in zip(records, owners.of_rows(records), strict=True):
        if not chats.is_message(fields):
            made.append((line, {products.OWNER: owner, **fields}))
            continue
        with reading.problems.on(line):
            if row := chats.as_row(fields, reading.left_out):
                made.append((line, {products.OWNER: owner, **row}))
                spoken.add(line)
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
    return "" if name != "text" and text.lower() in _NOTHING and text not in _NAMES else text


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
