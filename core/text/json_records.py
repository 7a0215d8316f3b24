"""Reads evidence that is JSON as trees, so that each value stays with its record."""

import ast
import functools
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hindgate.core.evidence import Evidence
from hindgate.core.runtime.caching import recent

Scalar = str | int | float | bool | None
Field = tuple[str, Scalar]
"""A key as words ("order id"), and its value."""

_DEEPEST = 30
_CAMEL_CASE_JOINT = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_ID_NAMES = ("id", "ids", "number", "code", "ref", "reference", "sku", "uuid")
# A word with a digit that starts with a letter or "#": "K-102" or "#W4689314".
_CODE = re.compile(r"(?=.*\d)[#A-Za-z][\w-]{2,63}")


@dataclass(frozen=True, eq=False)
class Record:
    """One JSON object or list. Two records are never equal.

    Attributes:
        name: The key that it stands under, as words. Empty at the top.
        fields: Its scalars with their keys. A list of scalars repeats its key for each.
        children: The objects in it, including those in its lists.
        is_member: Whether it is a member of a list.
    """

    name: str
    fields: tuple[Field, ...]
    children: tuple["Record", ...]
    is_member: bool = False

    @functools.cached_property
    def named_ids(self) -> tuple[Field, ...]:
        """The fields whose key ends in a word such as "id" or "number", and that are not empty."""
        return tuple((name, value) for name, value in self.fields if value and name.rpartition(" ")[2] in _ID_NAMES)

    @functools.cached_property
    def codes(self) -> tuple[Field, ...]:
        """The fields whose value looks like an id, such as K-102, under any key but a list's."""
        key_counts = Counter(name for name, _ in self.fields)
        return tuple(
            (name, value)
            for name, value in self.fields
            if isinstance(value, str) and key_counts[name] == 1 and _CODE.fullmatch(value)
        )

    @property
    def ids(self) -> tuple[Field, ...]:
        """The fields that identify something. The first is taken to be the record's own id."""
        return self.named_ids or self.codes

    def walk(self) -> Iterator["Record"]:
        """Yield this record, then every record inside it."""
        yield self
        for child in self.children:
            yield from child.walk()


@recent
def name_as_words(name: str) -> str:
    """Return a key or a tool's name as words: `orderId` and `order_id` both give "order id"."""
    return " ".join(re.split(r"[\W_]+", _CAMEL_CASE_JOINT.sub(" ", name))).strip().lower()


def has_phrase(text: str, phrase: str) -> bool:
    """Return whether a text of words with single spaces has the phrase as whole words."""
    return f" {phrase} " in f" {text} "


def tree(value: Any, name: str = "", depth: int = 0, is_member: bool = False) -> Record:
    """Return parsed JSON as a record that stands under the key `name`.

    The objects in a list become children of whatever holds the list. Very deep ones are dropped.
    """
    if isinstance(value, dict):
        contents = [(name_as_words(str(key)), content) for key, content in value.items()]
    else:
        contents = [(name, value)]
    fields: list[Field] = []
    children: list[Record] = []
    for key, content in contents:
        is_list = isinstance(content, list)
        members = content if is_list else [content]
        for member in members:
            if not isinstance(member, dict | list):
                fields.append((key, member))
            elif depth < _DEEPEST:
                children.append(tree(member, key, depth + 1, is_member=is_list))
    return Record(name, tuple(fields), tuple(children), is_member)


def scalars(value: Any) -> list[Scalar]:
    """Return every text, number, truth value and null in parsed JSON, without the keys."""
    return [scalar for record in tree(value).walk() for _, scalar in record.fields]


def parsed(text: str) -> Any:
    """Return the object or list that a text is as JSON, JSON Lines or a Python literal, or None."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    for parse in (json.loads, _parse_json_lines, _parse_python_literal):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None


def _parse_json_lines(text: str) -> list[Any]:
    return [json.loads(line) for line in text.splitlines() if line.strip()]


def _parse_python_literal(text: str) -> Any:
    """Return a Python literal, as from a tool that returns `str(rows)`, with JSON's types only."""
    return json.loads(json.dumps(ast.literal_eval(text.strip())))


@recent
def read(text: str) -> Record | None:
    """Return a text as a tree of records, or None if it is no object or list."""
    value = parsed(text)
    return tree(value) if isinstance(value, dict | list) else None


def is_record(item: Evidence) -> bool:
    """Return whether an item of evidence is a tool's result, or a current memory that is JSON."""
    if item.origin == "tool":
        return True
    return item.origin == "memory" and not item.superseded_by and bool(read(item.text))


def _subject_of(result: Evidence, record: Record) -> object:
    """Return a key that tool results share if they describe the same thing.

    It is the first id of `record`, the result's parsed JSON, or else its call, or else its own id.
    """
    if record.ids:
        return record.ids[0]
    if result.call:
        return result.call.model_dump_json()
    return result.id


def outdated_fields(evidence: Sequence[Evidence]) -> dict[tuple[str, str], str]:
    """Return the top-level fields of tool results that a later result gives another value.

    Each key is a result's id and the field's name, and each value is the id of the latest result.
    Two results describe one thing if they have the same own id, or came from the same call.
    """
    latest_readings: dict[tuple[object, str], tuple[str, list[Scalar]]] = {}
    replacements = {}
    for item in reversed(evidence):
        if item.origin != "tool" or item.status != "executed":
            continue
        record = read(item.text)
        if not record:
            continue
        subject = _subject_of(item, record)
        values_by_field: dict[str, list[Scalar]] = {}
        for name, value in record.fields:
            values_by_field.setdefault(name, []).append(value)
        for name, values in values_by_field.items():
            latest_id, latest_values = latest_readings.setdefault((subject, name), (item.id, values))
            if latest_values != values:
                replacements[item.id, name] = latest_id
    return replacements
