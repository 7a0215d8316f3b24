"""Takes the confidential fields out of a tool's result or a record, and gives their values."""

import json
import re
from typing import Any, NamedTuple

from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.core.text.json_records import Scalar
from hindgate.policies.replies.confidential.names import find_name, letters_of
from hindgate.policies.values.evidence.tables import Table, split_off_tables

MASK = "\u2026"
"""What stands in a text where a confidential value was."""

Path = tuple[str, ...]

_DEEPEST = 60
_LINES_OF_ONE_ROW = 2
_JSON_START = re.compile(r'\{\s*"')
# The value after a label: quoted, in brackets, a call, a number, or the rest of the line or cell.
_LABELLED_VALUE = (
    r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\[[^\[\]]*\]|\{[^{}]*\}"""
    r"|[\w.]{1,40}\([^()\n]*\)"
    r"|-?\d(?:[\d.,]*\d)?(?=[ \t]*(?:[)}]|[,.]? \w+=|[,.] |,[\"']))"
    r"|[^\n;|<]+"
)
_WRAPPED_TEXT = re.compile(r"\w+\('([^']*)'\)")  # Decimal('12.50'), in a printed Python object


class HiddenField(NamedTuple):
    """One value of a confidential field.

    Attributes:
        name: The field's name in the policy.
        key: The key that the value stands under, which may give its unit.
    """

    name: str
    key: str
    value: Scalar


class Split(NamedTuple):
    """A text without its confidential fields, and those fields."""

    public_text: str
    hidden: tuple[HiddenField, ...]


@recent
def split(text: str, names: tuple[str, ...]) -> Split:
    """Return a text without the named fields, and their values. A text with none is unchanged.

    Fields are found in JSON, also within prose or another field, in a table's columns, and after
    a label, as in "cost: 12", "cost=12" and "<cost>12</cost>".
    """
    remover = _FieldRemover(names)
    return Split(remover.from_text(text, ()), tuple(remover.hidden))


def without_fields(data: Any, names: tuple[str, ...]) -> Any:
    """Return a copy of JSON data without the named fields, at any depth."""
    return _FieldRemover(names).from_data(data, ())


@recent
def _label_pattern(name: str) -> re.Pattern[str]:
    """Return a pattern for the field's name as a label in any spelling, with the value after it."""
    label = r"[ _.-]?".join(map(re.escape, letters_of(name)))
    separator = r"""(?:\\?["']|\*\*)?[ \t]*[:=](?:\*\*)?[ \t]*|>(?!\s)"""
    return re.compile(rf"(?<![\w/])(?P<label>{label})(?:{separator})(?P<value>{_LABELLED_VALUE})", re.IGNORECASE)


class _FieldRemover:
    """Removes the named fields from data and texts, and collects their values in `hidden`.

    In each method, `path` has the keys that lead to what it is given.
    """

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names
        self.hidden: list[HiddenField] = []

    def from_data(self, data: Any, path: Path, depth: int = 0) -> Any:
        """Return parsed JSON without the fields. What is too deep to search is left out too."""
        if isinstance(data, str):
            return self.from_text(data, path)
        if not isinstance(data, dict | list | tuple):
            return data
        if depth > _DEEPEST:
            return MASK
        if not isinstance(data, dict):
            return [self.from_data(member, path, depth + 1) for member in data]
        public = {}
        for key, content in data.items():
            label = str(key)
            if key == "value":  # as in {"name": "Unit cost", "value": 12}
                label = str(data.get("name", data.get("key", key)))
            if name := find_name((*path, str(key)), self._names) or find_name((*path, label), self._names):
                self._collect(name, label, content)
            else:
                public[key] = self.from_data(content, (*path, str(key)), depth + 1)
        return public

    def from_text(self, text: str, path: Path) -> str:
        """Return a text without the fields. JSON stays JSON."""
        data = json_records.parsed(text)
        if data is not None:
            public = self.from_data(data, path)
            return text if public == data else json.dumps(public, ensure_ascii=False)
        for name in self._names:
            text = self._mask_labelled_values(text, name)
        return self._from_tables(self._from_embedded_json(text, path), path)

    def _collect(self, name: str, key: str, content: Any) -> None:
        """Add each single value in a confidential field to `hidden`."""
        for record in json_records.tree({key: content}).walk():
            self.hidden += [HiddenField(name, inner_key, value) for inner_key, value in record.fields]

    def _mask_labelled_values(self, text: str, name: str) -> str:
        """Return prose with a mask for each value that has the field's name as its label."""

        def mask(match: re.Match[str]) -> str:
            written = match["value"].strip()
            if wrapped := _WRAPPED_TEXT.fullmatch(written):
                written = wrapped[1]
            self._collect(name, match["label"], json_records.parsed(written) or written.strip("\"'"))
            label = match.string[match.start() : match.start("value")]
            return f'{label}"{MASK}"' if '"' in label else label + MASK  # JSON stays JSON

        return _label_pattern(name).sub(mask, text)

    def _from_embedded_json(self, text: str, path: Path) -> str:
        """Return prose without the fields of the JSON objects that stand in it."""
        pieces = []
        position = 0
        for start in _JSON_START.finditer(text):
            if start.start() < position:
                continue
            try:
                _, end = json.JSONDecoder().raw_decode(text, start.start())
            except (ValueError, RecursionError):
                continue
            pieces += [text[position : start.start()], self.from_text(text[start.start() : end], path)]
            position = end
        return "".join([*pieces, text[position:]])

    def _from_tables(self, text: str, path: Path) -> str:
        """Return prose without the fields' columns. If it had any, its tables follow as Markdown."""
        prose, tables = _split_off_tables(text)
        public_tables = [self._without_columns(table, path) for table in tables]
        if public_tables == tables:
            return text
        return "\n\n".join([prose, *map(_as_markdown, public_tables)]).strip()

    def _without_columns(self, table: Table, path: Path) -> Table:
        """Return a table without the columns that are headed by a field's name."""
        header, *rows = table
        hidden_columns = set()
        for column, heading in enumerate(header):
            if name := find_name((*path, heading), self._names):
                hidden_columns.add(column)
                self._collect(name, heading, [row[column] for row in rows if column < len(row)])
        return [[cell for column, cell in enumerate(row) if column not in hidden_columns] for row in table]


def _split_off_tables(text: str) -> tuple[str, list[Table]]:
    """Return a text without its tables, and the tables. A heading and a single row are one too."""
    lines = text.strip().splitlines()
    if len(lines) != _LINES_OF_ONE_ROW:
        return split_off_tables(text)
    # A table is recognised by two rows of the same length, so the row is given twice.
    _, tables = split_off_tables("\n".join([*lines, lines[-1]]))
    return ("", [tables[0][:-1]]) if tables else (text, [])


def _as_markdown(table: Table) -> str:
    header, *rows = table
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))
