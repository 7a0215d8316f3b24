"""Tells which product an entry is from, and makes rows of its messages."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from hindgate.adapters.files.cells import Record, has_words, tidy, whole_number
from hindgate.adapters.files.dates import Dates
from hindgate.adapters.files.exports import chatgpt, claude, mem0, slack, zendesk
from hindgate.adapters.files.exports.message import Message, Reading
from hindgate.adapters.files.exports.owners import OWNER
from hindgate.adapters.files.notices import list_commonest
from hindgate.core.evidence import COMPANY
from hindgate.core.note_keys import SIDE
from hindgate.core.values import digest

_PRODUCTS = (chatgpt, claude, slack, zendesk, mem0)
_MOST_NOTE_CHARS = 100_000
_CUT_SEARCH_CHARS = 1000


class _MessageKey(NamedTuple):
    """What all the versions of one message share."""

    owner: str
    id: str


def recognises(fields: dict[str, Any]) -> bool:
    """Return whether a JSON object is an entry of any known product's export."""
    return any(product.recognises(fields) for product in _PRODUCTS)


def expand_entries(records: list[Record], reading: Reading) -> list[Record]:
    """Return the records in line order, with an export's entries replaced by a row per message."""
    message_rows: list[Record] = []
    for product in _PRODUCTS:
        entries: list[Record] = []
        other_records: list[Record] = []
        for line, fields in records:
            if product.recognises(fields):
                entries.append((line, fields))
            else:
                other_records.append((line, fields))
        if entries:
            message_rows += to_rows(product.NAME, product.messages(entries, reading), reading)
        records = other_records
    return sorted([*message_rows, *records], key=lambda record: record[0])


def to_rows(product: str, messages: Iterable[Message], reading: Reading) -> list[Record]:
    """Return a row for the latest version of each message, or several for one that is too long.

    Each row has an id, so that a later export of the same messages replaces them.
    """
    messages = list(messages)
    dates = Dates(reading.date_order, (message.at for message in messages))
    latest_rows: dict[_MessageKey, Record] = {}
    id_columns: dict[str, str] = {}
    for message in messages:
        text = _storable(message.text)
        if not has_words(text):
            reading.left_out["messages with no words"] += 1
            continue
        with reading.problems.on(message.line):
            row = _to_row(message, text, dates)
            identity = message.identity or (row["source"], text, row["at"])
            key = _MessageKey(row[OWNER], f"{product.lower()}-{digest(identity)[:16]}")
            id_columns[key.id] = "id" if message.is_numbered else "document_id"
            if key in latest_rows:
                reading.left_out["repeats and earlier versions of a message"] += 1
                _, kept_row = latest_rows[key]
                if row["at"] < kept_row["at"]:
                    continue
            latest_rows[key] = (message.line, row)
    _report_speakers(product, [row for _, row in latest_rows.values()], reading)
    rows = []
    for key, (line, row) in latest_rows.items():
        for number, part in enumerate(_split_long_text(row["text"]), 1):
            part_id = key.id if number == 1 else f"{key.id}-{number}"
            rows.append((line, {**row, "text": part, id_columns[key.id]: part_id}))
    return rows


def _to_row(message: Message, text: str, dates: Dates) -> dict[str, Any]:
    """Return a message as a row with this text and no id.

    Raises `InputError` if its time is bad.
    """
    return {
        "text": text,
        "at": dates.read(message.at).isoformat() if message.at else "",
        "source": _storable(message.speaker),
        "status": "proposed" if message.by_assistant else None,
        SIDE: COMPANY if message.by_assistant else message.side,
        OWNER: whole_number(tidy(message.owner)),
    }


def _storable(text: str) -> str:
    """Return the text tidied, without the NUL of a paste or the half emoji of a cut-off reply."""
    return tidy(re.sub("[\0\ud800-\udfff]", "", text))


def _split_long_text(text: str) -> Iterator[str]:
    """Yield the text in parts that each fit in a note, cut between words where that is possible."""
    start = _MOST_NOTE_CHARS // 2
    end = start + _CUT_SEARCH_CHARS
    while len(text) > _MOST_NOTE_CHARS:
        last_space = max(text.rfind(" ", start, end), text.rfind("\n", start, end))
        cut = last_space + 1 if last_space >= 0 else start
        if has_words(text[:cut]):
            yield text[:cut]
        text = text[cut:]
    if has_words(text):
        yield text


def _report_speakers(product: str, rows: list[dict[str, Any]], reading: Reading) -> None:
    """Tell the user which product's export this is, who speaks, and how many rows lack a time."""
    summary = f"Read as a {product} export."
    if speakers := Counter(row["source"] for row in rows if row["source"]):
        summary += f" Speakers: {list_commonest(speakers)}."
    reading.notice(summary)
    if undated_count := sum(not row["at"] for row in rows):
        reading.notice(f"Messages with no time, which get --at or the present: {undated_count}.")
