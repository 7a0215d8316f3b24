"""Writes a call's arguments as labelled lines, with what the tool's JSON Schema says of them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from hindgate.core.text.json_records import name_as_words
from hindgate.core.values import Json
from hindgate.policies.wording import money, text, times
from hindgate.policies.wording.locales import with_separators
from hindgate.policies.wording.sentences import ENGLISH, Wording

_MOST_REFERENCES = 8  # a schema may refer to itself
# basic_economy or BASIC_ECONOMY, but not a code such as USD, en_US or card_12.
_ENUM_NAME = re.compile(r"[a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+")


@dataclass(frozen=True)
class Schema:
    """The part of a JSON Schema that is about one value. `Schema()` says nothing of it.

    Attributes:
        parts: The value's own schemas, whose `$ref` and `anyOf` are yet to be followed.
        root: The whole schema, to which a `$ref` points.
    """

    parts: tuple[Any, ...] = ()
    root: Any = None

    def find(self, keyword: str) -> list[Any]:
        """Return each value of a keyword such as "enum", in the parts and what they refer to."""
        branches = (branch for part in self.parts for branch in self._branches(part, _MOST_REFERENCES))
        return [branch[keyword] for branch in branches if keyword in branch]

    def own(self, keyword: str) -> str:
        """Return the value's own "title" or "description", not its type's. It is "" if unclear."""
        texts = {str(part.get(keyword, "")) for part in self.parts if isinstance(part, dict)}
        return texts.pop() if len(texts) == 1 else ""

    def field_names(self) -> list[str]:
        """Return the names of the fields that the schema lists for an object, in its order."""
        return list(dict.fromkeys(name for properties in self.find("properties") for name in properties))

    def of_field(self, name: str) -> "Schema":
        """Return the schema of an object's field."""
        parts = tuple(properties[name] for properties in self.find("properties") if name in properties)
        return Schema(parts, self.root)

    def of_items(self) -> "Schema":
        """Return the schema of a list's items."""
        return Schema(tuple(self.find("items")), self.root)

    def _branches(self, part: Any, references_left: int) -> Iterator[Json]:
        """Yield a part of the schema, and each part that it refers to or is composed of."""
        if not isinstance(part, dict):
            return
        yield part
        for keyword in ("allOf", "anyOf", "oneOf"):
            for branch in part.get(keyword, ()):
                yield from self._branches(branch, references_left)
        if references_left and "$ref" in part:
            target = self.root
            for key in str(part["$ref"]).split("/")[1:]:
                target = target.get(key) if isinstance(target, dict) else None
            yield from self._branches(target, references_left - 1)


class _Field(NamedTuple):
    """A field of an object, ready to be written.

    Attributes:
        amount: Its value as money, or None if it is none.
    """

    name: str
    label: str
    value: Any
    schema: Schema
    amount: str | None = None


def as_lines(args: Json, parameters: Json, wording: Wording = ENGLISH) -> list[str]:
    """Return a call's arguments as lines such as "- Order ID: W1", in the order of its schema.

    The fields of an object, and the objects of a list, get an indented line each. `parameters` is
    the JSON Schema of the arguments, and may be empty.
    """
    lines = []
    for field in _fields(args, Schema((parameters,), parameters), wording, are_arguments=True):
        if isinstance(field.value, dict) and field.value:
            details = [_field_in_words(inner, wording) for inner in _fields(field.value, field.schema, wording)]
        elif isinstance(field.value, list) and any(isinstance(item, dict) for item in field.value):
            details = [in_words(item, field.name, field.schema.of_items(), wording) for item in field.value]
        else:
            lines.append(f"- {_field_in_words(field, wording)}")
            continue
        lines.append(f"- {field.label}:")
        lines += [f"  - {detail}" for detail in details]
    return lines


def in_words(value: Any, name: str, schema: Schema, wording: Wording = ENGLISH) -> str:
    """Return any JSON value as one line. `name` is that of the field which holds it."""
    if value is None:
        return wording.none_value
    if isinstance(value, bool):
        return wording.yes_value if value else wording.no_value
    if isinstance(value, str):
        return _text_in_words(value, name, schema, wording)
    if not isinstance(value, dict | list):
        return with_separators(f"{Decimal(str(value)):f}", wording.language)
    if not value:
        return wording.empty_value
    if isinstance(value, dict):
        return "; ".join(_field_in_words(field, wording) for field in _fields(value, schema, wording))
    items = [_nested_in_words(item, name, schema.of_items(), wording) for item in value]
    has_commas = any("," in item for item in items)
    return ("; " if has_commas else ", ").join(items)


def _nested_in_words(value: Any, name: str, schema: Schema, wording: Wording) -> str:
    """Return a value as one line, in brackets if it has parts of its own."""
    words = in_words(value, name, schema, wording)
    return f"({words})" if value and isinstance(value, dict | list) else words


def _field_in_words(field: _Field, wording: Wording) -> str:
    """Return a field as "Label: value"."""
    write = _nested_in_words if isinstance(field.value, dict) else in_words
    return f"{field.label}: {field.amount or write(field.value, field.name, field.schema, wording)}"


def _text_in_words(value: str, name: str, schema: Schema, wording: Wording) -> str:
    """Return a date, a timestamp or an enum's member in words, and any other text as it is."""
    our_words = (wording.yes_value, wording.no_value, wording.none_value, wording.empty_value)
    if value.casefold() in map(str.casefold, our_words):
        return text.quoted(value)
    if text.names_an_id(name):
        return text.as_shown(value)
    options = [option for enum in schema.find("enum") for option in enum] + schema.find("const")
    if value in options and _ENUM_NAME.fullmatch(value):
        words = name_as_words(value)
        has_a_twin = any(name_as_words(str(option)) == words for option in options if option != value)
        return value if has_a_twin else words
    language = wording.language
    time_of_day = times.time_in_words(value, language) if "time" in schema.find("format") else None
    day = times.timestamp_in_words(value, language) or times.date_in_words(value, language)
    return day or time_of_day or text.as_shown(value)


def _fields(values: Json, schema: Schema, wording: Wording, are_arguments: bool = False) -> list[_Field]:
    """Return an object's fields with their labels: those that the schema lists, then the others.

    Inside an argument, a key that the schema does not list may be data, such as an id, and so is
    shown as it is. So are the keys of any fields that would otherwise get the same label.
    """
    listed_names = [name for name in schema.field_names() if name in values]
    fields = []
    for name in [*listed_names, *sorted(values.keys() - set(listed_names))]:
        is_a_name = text.is_name(name) and (are_arguments or name in listed_names)
        if is_a_name:
            fields.append(_labelled_field(name, values, schema.of_field(name), wording.language))
        else:
            fields.append(_Field(name, text.as_shown(name), values[name], Schema()))

    label_counts = Counter(field.label for field in fields)
    return [
        field._replace(label=text.as_shown(field.name), amount=None) if label_counts[field.label] > 1 else field
        for field in fields
    ]


def _labelled_field(name: str, values: Json, schema: Schema, language: str) -> _Field:
    """Return the field `name` of the object `values`, under its title or else its name as words."""
    title = " ".join(schema.own("title").split())
    if name_as_words(title) in (name_as_words(name), name.lower()):  # pydantic made it of the name
        title = ""
    amount = money.as_money(name, values[name], schema.own("description"), values, language)
    if amount is None:
        return _Field(name, title or text.as_label(name), values[name], schema)
    if money.without_unit(name_as_words(title)) != name_as_words(title):  # it is no longer in cents
        title = ""
    return _Field(name, title or text.as_label(amount.name), values[name], schema, amount.text)
