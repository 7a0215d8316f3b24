"""Tells which product an entry is from, and makes rows of its messages."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from hindgate.adapters.files.dates import Dates
from hindgate.adapters.files.exports import chatgpt, claude, mem0, slack, zendesk
from hindgate.adapters.files.exports.message import Message, Reading
from hindgate.adapters.files.text import Record, has_words, tidy, whole_number
from hindgate.core.evidence import COMPANY
from hindgate.core.note_keys import SIDE
from hindgate.core.values import digest

OWNER = "hindgate:owner"
"""The field of a row that has `Message.owner`. No column of a file gets this name."""

_PRODUCTS = (chatgpt, claude, slack, zendesk, mem0)
_LONGEST = 100_000  # of a `Note`
_MOST_NAMED = 10


def recognises(fields: dict[str, Any]) -> bool:
    return any(product.recognises(fields) for product in _PRODUCTS)


def expanded(records: list[Record], reading: Reading) -> list[Record]:
    """The records, with a row for each message in place of the entries of an export."""
    made: list[Record] = []
    for product in _PRODUCTS:
        entries: list[Record] = []
        others: list[Record] = []
        for record in records:
            (entries if product.recognises(record[1]) else others).append(record)
        if entries:
            made += as_rows(product.NAME, product.messages(entries, reading), reading)
        records = others
    return sorted([*made, *records], key=lambda record: record[0])


def as_rows(product: str, messages: Iterable[Message], reading: Reading) -> list[Record]:
    """Each row has an id, so that a later export of the same messages replaces them."""
    listed = list(messages)
    dates = Dates(reading.date_order, (message.at for message in listed))
    latest: dict[tuple[str, str], Record] = {}
    id_fields: dict[str, str] = {}
    for message in listed:
        text, speaker = _storable(message.text), _storable(message.speaker)
        if not has_words(text):
            reading.left_out["messages with no words"] += 1
            continue
        with reading.problems.on(message.line):
            at = dates.read(message.at).isoformat() if message.at else ""
            id = f"{product.lower()}-{digest(message.identity or (speaker, text, at))[:16]}"
            row = {"text": text, "at": at, "source": speaker, "status": "proposed" if message.by_assistant else None}
            row[SIDE] = COMPANY if message.by_assistant else message.side
            row[OWNER] = whole_number(tidy(message.owner))
            id_fields[id] = "id" if message.is_numbered else "document_id"
            which = str(row[OWNER]), id
            if which in latest:
                reading.left_out["repeats and earlier versions of a message"] += 1
            if which not in latest or at >= latest[which][1]["at"]:
                latest[which] = message.line, row
    _tell(product, [row for _, row in latest.values()], reading)
    return [
        (line, {**row, "text": part, id_fields[id]: f"{id}-{number}" if number > 1 else id})
        for (_, id), (line, row) in latest.items()
        for number, part in enumerate(_parts(row["text"]), 1)
    ]


def _storable(text: str) -> str:
    """A paste may hold a NUL, and a reply that was cut off may end in half an emoji."""
    return tidy(re.sub("[\0\ud800-\udfff]", "", text))


def _parts(text: str) -> Iterator[str]:
    """A message that is too long for one note is cut between words."""
    while len(text) > _LONGEST:
        cut = max(text.rfind(space, _LONGEST // 2, _LONGEST // 2 + 1000) for space in " \n") + 1 or _LONGEST // 2
        if has_words(text[:cut]):
            yield text[:cut]
        text = text[cut:]
    if has_words(text):
        yield text


def _tell(product: str, rows: list[dict[str, Any]], reading: Reading) -> None:
    speakers = Counter(row["source"] for row in rows if row["source"])
    named = [f"{name} ({count})" for name, count in speakers.most_common(_MOST_NAMED)]
    named += [f"and {len(speakers) - _MOST_NAMED} more"] * (len(speakers) > _MOST_NAMED)
    reading.notice(f"Read as a {product} export." + f" Speakers: {', '.join(named)}." * bool(named))
    if undated := sum(not row["at"] for row in rows):
        reading.notice(f"Messages with no time, which get --at or the present: {undated}.")
