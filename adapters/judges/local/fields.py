"""Reads JSON evidence as fields, each a short line for a small model, and finds those that a sentence is about.

Given a whole record, a small model misses that `"status": "cancelled"` goes against "it is still
pending". Given a few fields, it does not.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records, unix_times
from hindgate.core.text.json_records import Record, has_phrase, name_as_words

_MOST_STATE_WORDS = 4
_LONGEST_CODE = 3
_LONGEST_VALUE = 60  # a longer one is read as prose
_YES_NO = {"true": "yes", "false": "no", "yes": "yes", "no": "no", "on": "on", "off": "off"}


@dataclass(frozen=True)
class Field:
    """One scalar of a JSON record. As text it reads like "order status: pending".

    Attributes:
        kind: What sort of thing it describes, such as "order".
        record_ids: The ids of the nearest record around it that has any.
        is_top_level: Whether it belongs to the outermost record.
    """

    kind: str
    name: str
    value: str
    record_ids: tuple[str, ...]
    is_top_level: bool

    @property
    def is_state(self) -> bool:
        """Whether the value is a status, tier, option or flag, and not a figure or free text."""
        return 0 < len(self.value.split()) <= _MOST_STATE_WORDS and not _has_digit(self.value)

    @property
    def is_code(self) -> bool:
        """Whether the value is a few capitals, such as an airport or a currency, which say nothing to a model."""
        return self.value.isupper() and len(self.value) <= _LONGEST_CODE

    @property
    def is_flag(self) -> bool:
        """Whether the value is a yes or a no."""
        return self.value in _YES_NO

    @property
    def is_short(self) -> bool:
        """Whether the value is there, and is no running text."""
        return 0 < len(self.value) <= _LONGEST_VALUE

    @property
    def label(self) -> str:
        """The field's name with its kind, such as "order status"."""
        return self.name if self.kind in self.name else f"{self.kind} {self.name}"

    def __str__(self) -> str:
        return f"{self.label}: {self.value}"


@recent
def of_text(text: str) -> tuple[Field, ...]:
    """Return every field of a JSON text, at any depth. A text that is no JSON record has none."""
    record = json_records.read(text)
    if not record:
        return ()
    return tuple(_walk_fields(record, kind="", record_ids=(), depth=0))


def about(lines: Sequence[str], draft: str, evidence: Sequence[Evidence]) -> dict[str, list[Field]]:
    """Return the short, current fields of the records that a sentence may be about, by label, the latest first.

    `lines` are the sentence and the lines that it stands under. Where these or the draft name a
    record by its id, the same field of other records is left out.
    """
    outdated = json_records.outdated_fields(evidence)
    by_label: dict[str, list[Field]] = defaultdict(list)
    for item in reversed(evidence):
        for field in of_text(item.text):
            is_outdated = field.is_top_level and (item.id, field.name) in outdated
            if field.is_short and not is_outdated:
                by_label[field.label].append(field)
    line_words = [name_as_words(line) for line in lines]
    return {label: _of_named_records(fields, line_words, name_as_words(draft)) for label, fields in by_label.items()}


def _walk_fields(record: Record, kind: str, record_ids: tuple[str, ...], depth: int) -> Iterator[Field]:
    """Yield the fields of a record and of the records within it, leaving out nulls.

    `kind` and `record_ids` come from the enclosing record, and are replaced if this one has ids.
    A record with none gives its own key as the kind of its own fields, unless that key has a digit.
    """
    ids = record.ids if depth else record.ids[:1]
    if ids:
        id_name, _ = ids[0]
        kind = id_name.rpartition(" ")[0] or record.name  # "order id" gives "order"
        record_ids = tuple(name_as_words(str(value)) for _, value in ids)

    is_named_by_key = record.name and not ids and not _has_digit(record.name)
    field_kind = record.name if is_named_by_key else kind
    for name, value in record.fields:
        if value is not None:
            shown_name, shown_value = _readable_field(name, value)
            yield Field(field_kind, shown_name, shown_value, record_ids, is_top_level=depth == 0)

    is_bare_list = not record.name and not any(name for name, _ in record.fields)
    child_depth = depth if is_bare_list else depth + 1
    for child in record.children:
        yield from _walk_fields(child, kind, record_ids, child_depth)


def _readable_field(name: str, value: json_records.Scalar) -> tuple[str, str]:
    """Return a field's name and value as a person would write them.

    ("total cents", 450) gives ("total", "$4.50"), True gives "yes", and "in_transit" "in transit".
    A Unix time gives its date, and would otherwise be masked as an id.
    """
    if name.endswith(" cents") and isinstance(value, int):
        return name.removesuffix(" cents"), f"${value / 100:.2f}"
    if isinstance(value, int) and unix_times.is_time_field(name) and (time := unix_times.as_text(value)):
        return name, time.partition("T")[0]
    text = _YES_NO.get(str(value).lower(), str(value))
    if not _has_digit(text):
        text = text.replace("_", " ")
    return name, text


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _of_named_records(fields: Sequence[Field], lines: Sequence[str], draft: str) -> list[Field]:
    """Return the fields of the records that a sentence is about, going by their ids.

    `lines` are the sentence and the lines that it stands under, and the first with such an id
    decides. If none has one and all the fields are top-level, the whole draft is searched. Failing
    that, all the fields are returned.
    """

    def named_in(text: str) -> list[Field]:
        return [field for field in fields if any(has_phrase(text, id) for id in field.record_ids)]

    for line in lines:
        if named := named_in(line):
            return named
    if all(field.is_top_level for field in fields):
        return named_in(draft) or list(fields)
    return list(fields)
