"""Reads a file of any supported format as notes. If any row is bad, one error names them all."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hindgate.adapters.files import chats, formats, note_fields
from hindgate.adapters.files.cells import Record, tidy, whole_number
from hindgate.adapters.files.columns import HINT, Columns
from hindgate.adapters.files.dates import DateOrder, Dates
from hindgate.adapters.files.exports import chatgpt, owners
from hindgate.adapters.files.exports.message import Reading
from hindgate.adapters.files.exports.owners import OWNER, OwnedNote
from hindgate.adapters.files.note_fields import NOTE_COLUMNS
from hindgate.adapters.files.notices import LeftOut, Notice
from hindgate.adapters.files.problems import Problems
from hindgate.adapters.files.text import read_text
from hindgate.core import speakers
from hindgate.core.errors import InputError
from hindgate.core.evidence import CUSTOMER, Note
from hindgate.core.note_keys import SIDE
from hindgate.core.values import digest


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
        path: The file, or the folder of an export that has `conversations-000.json` and further
            parts.
        defaults: Fields of `Note` for the rows that lack them.
        date_order: `dmy` or `mdy`, for a file whose dates could be either.
        notice: Is called with a sentence for each thing that was left out or assumed.
        text_column: The column that holds the note, in any other export. `body.content` names
            nested JSON.
        time_column: Likewise for its time.
        speaker_column: Likewise for who said it.
        private_notes: Whether to take Zendesk's private notes, which the customer never saw.
        export_user: Whose notes to take from an export of many users, as its `user_id` or the like
            names them.
        customer: The speaker who is the customer, in a chat that does not say. Empty if all of them
            are staff.
    """
    path = Path(path)
    notice = notice or (lambda _: None)
    columns = Columns(text_column, time_column, speaker_column)
    owned_notes = read_owned_notes(path, defaults or {}, columns, date_order, private_notes, customer, notice)
    return owners.notes_of_user(path, owned_notes, export_user, notice)


def read_owned_notes(
    path: Path,
    defaults: Mapping[str, Any],
    columns: Columns,
    date_order: DateOrder | None,
    private_notes: bool,
    customer: str | None,
    notice: Notice,
) -> list[OwnedNote]:
    """Read as `read_notes` does, and return every user's notes, each with its owner."""
    owned_notes: list[OwnedNote] = []
    for file in _files_to_read(path, notice):
        reading = Reading(file, Problems(file), LeftOut(), notice, date_order, private_notes, customer)
        owned_notes += _read_file(reading, defaults, columns)
    if not owned_notes:
        raise InputError(f"{path} holds no notes; it needs a paragraph, a message or a row with `text`")
    return owned_notes


def _files_to_read(path: Path, notice: Notice) -> list[Path]:
    """Return the file itself, or for a folder the parts of the export in it."""
    if path.is_dir():
        if parts := chatgpt.parts_in(path):
            return parts
        raise InputError(f"{path} is a folder with no conversations.json or conversations-000.json; give a file in it")
    parts = chatgpt.parts_in(path.parent)
    if path in parts and len(parts) > 1:
        notice(f"{path.name} is one of {len(parts)} parts. Give their folder to import them all.")
    return [path]


def _read_file(reading: Reading, defaults: Mapping[str, Any], columns: Columns) -> list[OwnedNote]:
    """Return one file's notes without repeats, or raise `InputError` naming each bad row."""
    text = read_text(reading.path, reading.notice)
    records = formats.split_into_records(text, columns, reading)
    rows, message_lines = _to_owned_rows(records, reading)
    reading.left_out.report(reading.notice)
    _check_columns(rows, reading)

    row_ids = {tidy(str(fields["id"])) for _, fields in rows if fields.get("id") is not None}
    file_id = _file_id(reading.path, text)
    dates = Dates(reading.date_order, (tidy(str(fields.get("at"))) for _, fields in rows))
    distinct_notes = _DistinctNotes()
    for line, fields in rows:
        with reading.problems.on(line):
            note = note_fields.to_note(fields, defaults, dates)
            note = _match_superseded_id(note, row_ids)
            note = note_fields.mark_imported(note, fields)
            if row_ids:
                note = note_fields.mark_file(note, fields, file_id)
            if columns.speaker and not note.document_id:
                note = _with_id_by_speaker(note)
            distinct_notes.add(fields.get(OWNER, ""), note, line, is_message=line in message_lines)
    reading.problems.raise_any()

    owned_notes = distinct_notes.in_order()
    if dates.range_count:
        reading.notice(f"Time ranges, dated by their start: {dates.range_count}.")
    if repeat_count := len(rows) - len(owned_notes):
        reading.notice(f"Repeated rows, kept once: {repeat_count}.")
    notes = _settle_sides([owned.note for owned in owned_notes], reading)
    return [OwnedNote(owned.owner, note) for owned, note in zip(owned_notes, notes, strict=True)]


class _NoteOnLine(NamedTuple):
    line: int
    note: Note


class _DistinctNotes:
    """The notes of a file, each kept once.

    An owner's note is known by its id, or its text and time.
    """

    def __init__(self) -> None:
        self._by_identity: dict[tuple[str, object], _NoteOnLine] = {}

    def add(self, owner: str, note: Note, line: int, *, is_message: bool) -> None:
        """Keep a note unless it repeats one. A user's words replace an assistant's same words.

        Raises `InputError` if it has another's id, or its text and time, and differs. Chat messages
        with no id may differ, since two speakers can say the same thing.
        """
        identity = (owner, note.document_id or (note.text, note.at))
        first = self._by_identity.setdefault(identity, _NoteOnLine(line, note))
        may_differ = is_message and not note.document_id
        if first.note != note and not may_differ:
            shared = f"the id {note.document_id!r}" if note.document_id else "the text and time"
            raise InputError(f"has {shared} of line {first.line}, but differs; give each its own document_id")
        if first.note.status == "proposed" and note.status != "proposed":  # the user said it too
            self._by_identity[identity] = _NoteOnLine(line, note)

    def in_order(self) -> list[OwnedNote]:
        """Return the notes with their owners, in the order in which each first appeared."""
        return [OwnedNote(owner, kept.note) for (owner, _), kept in self._by_identity.items()]


def _to_owned_rows(records: list[Record], reading: Reading) -> tuple[list[Record], set[int]]:
    """Return the records as rows that name their owner, and the lines that were chat messages.

    A chat message becomes the row of a note, or is left out as `chats.to_row` decides.
    """
    rows = []
    message_lines = set()
    for (line, fields), owner in zip(records, owners.find_owners(records), strict=True):
        if not chats.is_message(fields):
            rows.append((line, {OWNER: owner, **fields}))
            continue
        with reading.problems.on(line):
            if row := chats.to_row(fields, reading.left_out):
                rows.append((line, {OWNER: owner, **row}))
                message_lines.add(line)
    return rows, message_lines


def _check_columns(rows: list[Record], reading: Reading) -> None:
    """Raise `InputError` if no row has a `text`, and send a notice of any ignored columns."""
    columns = list(dict.fromkeys(name for _, fields in rows for name in fields if name != OWNER))
    if rows and "text" not in columns:
        reading.problems.raise_any()
        present = ", ".join(columns)[:300] or "empty objects"
        raise InputError(f"{reading.path} has no `text`, only {present}; {HINT}")
    unknown_columns = set(columns) - {*NOTE_COLUMNS, "id", SIDE}
    if ignored := sorted(name for name in unknown_columns if not owners.is_owner_column(name)):
        reading.notice(f"Ignored: {', '.join(ignored)}. The columns read are {', '.join(NOTE_COLUMNS)}.")


def _file_id(path: Path, text: str) -> str:
    """Return a digest of a file's full path, or for standard input of its text."""
    if str(path) == "-":
        return digest(text)[:16]
    return digest(str(path.resolve()))[:16]


def _match_superseded_id(note: Note, row_ids: set[str]) -> Note:
    """Return the note with a `supersedes` of `7.0` made `7`, if only that is the id of a row."""
    if note.supersedes and note.supersedes not in row_ids and whole_number(note.supersedes) in row_ids:
        return note.model_copy(update={"supersedes": whole_number(note.supersedes)})
    return note


def _with_id_by_speaker(note: Note) -> Note:
    """Return the note with an id that depends on its speaker, as two may say a thing at once."""
    fingerprint = digest(note.source, note.text, note.at)[:16]
    return note.model_copy(update={"document_id": f"row-{fingerprint}"})


def _settle_sides(notes: list[Note], reading: Reading) -> list[Note]:
    """Return the notes with each unknown speaker on a side, if it is known who the customer is.

    The speaker whom the user named is the customer, and the others are staff. Raises `InputError`
    if there are unknown speakers, and the named one is none of them.
    """
    unknown_speakers = speakers.unknown_speakers(notes)
    if reading.customer and unknown_speakers:
        customers = speakers.find_user(reading.customer, unknown_speakers)
        if not customers:
            names = ", ".join(sorted(unknown_speakers))[:300]
            raise InputError(f"{reading.path} has no speaker {reading.customer!r}; give --customer one of: {names}")
        return speakers.assign_sides(notes, customers)
    customer_sources = (note.source for note in notes if note.data.get(SIDE) == CUSTOMER)
    has_customer_role = any(speakers.side_of(source) == CUSTOMER for source in customer_sources)
    if reading.customer == "" or has_customer_role:
        return speakers.assign_sides(notes, customers=set())
    return notes
