"""Tells a file's format from its name and content, and splits it into rows."""

import re
from pathlib import Path

from hindgate.adapters.files import json_notes, prose, table
from hindgate.adapters.files.cells import Record
from hindgate.adapters.files.columns import HINT, Columns
from hindgate.adapters.files.exports import products, whatsapp
from hindgate.adapters.files.exports.message import Reading
from hindgate.adapters.files.note_fields import NOTE_COLUMNS
from hindgate.core.errors import InputError

_MARKDOWN_SUFFIXES = (".md", ".markdown")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv")
_JSON_OPENING = re.compile(r'\s*(\{\s*"|\[\s*[{"])')  # {" or [{ or ["
_USUAL_HEADERS = [["text"], ["role", "content"], ["memory", "created_at"]]
_KNOWN_COLUMNS = {*NOTE_COLUMNS, "id", "role", "content", "memory"}


def split_into_records(text: str, columns: Columns, reading: Reading) -> list[Record]:
    """Return the rows of a file that is Markdown, JSON, a WhatsApp chat, a table or prose."""
    path = reading.path
    suffix = path.suffix.lower()
    if suffix in _MARKDOWN_SUFFIXES and not columns:
        return list(prose.records(text, reading.left_out, markdown=True))
    if suffix in _JSON_SUFFIXES or _JSON_OPENING.match(text):
        recognises = columns.has_text_column if columns else products.recognises
        records = list(json_notes.records(text, reading.problems, reading.left_out, recognises))
    elif suffix not in _TABLE_SUFFIXES and not columns and whatsapp.recognises(path, text):
        return products.to_rows(whatsapp.NAME, whatsapp.messages(text, reading), reading)
    elif header := _find_table_header(text, path, columns):
        records = list(table.records(text, header, reading.problems, reading.left_out))
    else:
        return list(prose.records(text, reading.left_out, markdown=False))
    if columns:
        return columns.to_rows(records, reading)
    return products.expand_entries(records, reading)


def _find_table_header(text: str, path: Path, columns: Columns) -> table.Header | None:
    """Return the header of a table of notes, or None if the file is prose.

    Raises `InputError` if there is no header, though the suffix or the named columns promise a
    table.
    """
    header = None
    possible_headers = [[columns.text]] if columns.text else _USUAL_HEADERS
    for required in possible_headers:
        if header := table.find_header(text, required):
            break
    must_be_table = bool(columns) or path.suffix.lower() in _TABLE_SUFFIXES
    if not must_be_table:
        # Excel saves tables as .txt too, but a sentence that mentions "text" is no header.
        if header and len(_KNOWN_COLUMNS.intersection(header.columns)) > 1:
            return header
        return None
    if header is None:
        missing = f"`{columns.text}`" if columns.text else "`text`, or with `role` and `content`"
        first_line = text.strip().partition("\n")[0][:200]
        raise InputError(f"{path} has no header row with {missing}; {HINT}. It begins: {first_line}")
    return header
