"""Evidence that is JSON, read as trees, so that a value stays with the record that it belongs to."""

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

_DEEPEST = 30
_CAMEL = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_ID_NAMES = ("id", "ids", "number", "code", "ref", "reference", "sku", "uuid")
_CODE = re.compile(r"(?=.*\d)[#A-Za-z][\w-]{2,63}")


@dataclass(frozen=True, eq=False)
class Record:
    """One JSON object or list. `name` is the key that it stands under, and a list of scalars repeats its field."""

    name: str
    fields: tuple[Field, ...]
    children: tuple["Record", ...]
    is_member: bool = False  # of a list

    @functools.cached_property
    def named_ids(self) -> tuple[Field, ...]:
        """The fields whose key says that they identify something."""
        return tuple((name, value) for name, value in self.fields if value and name.rpartition(" ")[2] in _ID_NAMES)

    @functools.cached_property
    def codes(self) -> tuple[Field, ...]:
        """The fields whose value looks like an id, such as K-102, whatever their key. A list's members do not count."""
        counts = Counter(name for name, _ in self.fields)
        texts = ((name, value) for name, value in self.fields if isinstance(value, str) and counts[name] == 1)
        return tuple((name, value) for name, value in texts if _CODE.fullmatch(value))

    @property
    def ids(self) -> tuple[Field, ...]:
        """The fields that identify something. The first is taken to be the record's own."""
        return self.named_ids or self.codes

    def walk(self) -> Iterator["Record"]:
        """This record, then every one inside it."""
        yield self
        for child in self.children:
            yield from child.walk()


@recent
def words(name: str) -> str:
    """A key or a tool's name as words: `orderId` and `order_id` are both "order id"."""
    return " ".join(re.split(r"[\W_]+", _CAMEL.sub(" ", name))).strip().lower()


def has(text: str, phrase: str) -> bool:
    return f" {phrase} " in f" {text} "


def tree(value: Any, name: str = "", depth: int = 0, is_member: bool = False) -> Record:
    """Parsed JSON as a record. The objects in a list are children of whatever holds the list."""
    fields: list[Field] = []
    children: list[Record] = []
    pairs = [(words(str(key)), inner) for key, inner in value.items()] if isinstance(value, dict) else [(name, value)]
    for key, inner in pairs:
        for each in inner if isinstance(inner, list) else [inner]:
            if not isinstance(each, dict | list):
                fields.append((key, each))
            elif depth < _DEEPEST:
                children.append(tree(each, key, depth + 1, isinstance(inner, list)))
    return Record(name, tuple(fields), tuple(children), is_member)


def scalars(value: Any) -> list[Scalar]:
    """Every text, number, truth value and null in parsed JSON."""
    return [each for record in tree(value).walk() for _, each in record.fields]


def parsed(text: str) -> Any:
    """The object or list that a text holds as JSON, JSON Lines or a Python literal. None for any other text."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    for parse in (json.loads, _json_lines, _literal):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None


def _json_lines(text: str) -> list[Any]:
    return [json.loads(line) for line in text.splitlines() if line.strip()]


def _literal(text: str) -> Any:
    """A tool that returns `str(rows)` gives this."""
    return json.loads(json.dumps(ast.literal_eval(text.strip())))


@recent
def read(text: str) -> Record | None:
    """The text's tree, or None when it holds no object or list."""
    value = parsed(text)
    return tree(value) if isinstance(value, dict | list) else None


def is_record(item: Evidence) -> bool:
    """Whether an item is a tool's result, or a current memory that is JSON."""
    return item.origin == "tool" or (item.origin == "memory" and not item.superseded_by and bool(read(item.text)))


def outdated(evidence: Sequence[Evidence]) -> dict[tuple[str, str], str]:
    """From (a result's id, one of its top-level fields) to the later result that gives that field anew.

    Two results describe one thing when they have the same own id, or came from the same call.
    """
    newest: dict[tuple[object, str], tuple[str, list[Scalar]]] = {}
    replaced = {}
    for item in reversed(evidence):
        if item.origin == "tool" and item.status == "executed" and (record := read(item.text)):
            subject = record.ids[0] if record.ids else item.call.model_dump_json() if item.call else item.id
            values: dict[str, list[Scalar]] = {}
            for name, value in record.fields:
                values.setdefault(name, []).append(value)
            for name, given in values.items():
                later, current = newest.setdefault((subject, name), (item.id, given))
                if current != given:
                    replaced[item.id, name] = later
    return replaced
