"""Fills a call's values into a description or a message: `{args.x}`, `{record.x:money}`."""

import json
import re
import string
from decimal import Decimal
from typing import Any

from hindgate.core.text.json_records import name_as_words
from hindgate.core.values import Json
from hindgate.policies.rules.kinds import is_number, kind
from hindgate.policies.rules.readable import Unevaluable, missing, read, read_whole
from hindgate.policies.wording import arguments, text, times
from hindgate.policies.wording.locales import with_separators
from hindgate.policies.wording.sentences import ENGLISH, Wording

_TIME_FORMATS = {"datetime": times.timestamp_in_words, "date": times.date_in_words, "time": times.time_in_words}
_TIME_EXAMPLES = {"datetime": "2027-01-05T09:00:00-06:00", "date": "2027-01-05", "time": "09:00"}
_FORMAT = r"money|datetime|date|time|words|exact|,?\.\df"  # the last is .2f or ,.2f
_FORMAT_NAMES = ":money, :datetime, :date, :time, :words, :exact or :.2f"
_ESCAPED_BRACES = r"\{\{[^{}]*\}\}"
_FIELD = r"\{(?P<field>(?:args|record)\.[^{}:!]+)(?::(?P<spec>" + _FORMAT + r"))?\}"
_BRACES = re.compile(f"{_ESCAPED_BRACES}|{_FIELD}")
_FIELD_WITH_ANY_FORMAT = re.compile(_ESCAPED_BRACES + r"|\{(?P<field>(?:args|record)\.[\w.\[\]-]+):(?P<spec>[^{}]+)\}")
_POSITION = re.compile(r"(?P<list>.+)\[(?P<position>[0-9]{1,9})\]")  # stops[0]


def check_template(template: str) -> str:
    """Return the template unchanged.

    Raises `ValueError` if a field or its format is not allowed.
    """
    for _, field, spec, _ in string.Formatter().parse(template):
        if field is None:
            continue
        if field.split(".")[0] not in ("args", "record"):
            raise ValueError(f"{{{field}}} must be {{args.NAME}} or {{record.NAME}}, with an optional {_FORMAT_NAMES}")
        _check_format(field, spec)
    return template


def check_message(message: str) -> str:
    """Return a rule's message unchanged. Raises `ValueError` if a field has an unknown format."""
    for match in _FIELD_WITH_ANY_FORMAT.finditer(message):
        _check_format(match["field"], match["spec"])
    return message


def fields(template: str) -> set[str]:
    """Return the fields of a template or a message as they are written, such as "{args.x:money}"."""
    return {match[0] for match in _BRACES.finditer(template) if match["field"]}


def _check_format(field: str, spec: str | None) -> None:
    """Raise `ValueError` if a field has a format, and it is none of ours."""
    if spec and not re.fullmatch(_FORMAT, spec):
        raise ValueError(f"{{{field}:{spec}}} has an unknown format; use {_FORMAT_NAMES}")


def _look_up(field: str, values: Json) -> Any:
    """Return the value at a path such as "record.stops[0].city". Raises `Unevaluable` if there is none."""
    path, *keys = field.split(".")
    value = values[path]
    for key in keys:
        if not isinstance(read(value, path), dict):
            raise Unevaluable(f"{field} cannot be read: {path} is {kind(value)}, not a map")
        value = _member(value, key, path)
        path = f"{path}.{key}"
    return read_whole(value, field)


def _member(fields: Json, key: str, path: str) -> Any:
    """Return a field of the map at `path`, or for a key such as "stops[0]" that item of its list."""
    if key in fields:
        return fields[key]
    if match := _POSITION.fullmatch(key):
        items = read(_member(fields, match["list"], path), f"{path}.{match['list']}")
        position = int(match["position"])
        if isinstance(items, list) and position < len(items):
            return items[position]
    raise missing(f"{path}.{key}", path, fields)


def as_given(value: Any) -> str:
    """Return a JSON value as one line, with nothing put into words. A list gives "a, b"."""
    line = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return " ".join(line.split())


def has_inner_parts(value: Any) -> bool:
    """Return whether a value is a map, or a list that holds maps or lists."""
    if isinstance(value, list):
        return any(isinstance(item, dict | list) for item in value)
    return isinstance(value, dict)


def is_put_into_words(value: Any) -> bool:
    """Return whether a field with no format shows this value in words: a null, a boolean, or one with inner parts."""
    return value is None or isinstance(value, bool) or has_inner_parts(value)


def as_readable(value: Any, name: str, wording: Wording = ENGLISH) -> str:
    """Return the JSON value of the field `name` as one line, with timestamps and maps in words."""
    if is_put_into_words(value):
        return arguments.in_words(value, name, arguments.Schema(), wording)
    if text.names_an_id(name):
        return as_given(value)
    items = value if isinstance(value, list) else [value]
    numbers = [with_separators(str(item), wording.language) for item in items if isinstance(item, float)]
    separator = "; " if any("," in number for number in numbers) else ", "
    return as_given(separator.join(_item_as_readable(item, wording.language) for item in items))


def _item_as_readable(item: Any, language: str) -> str:
    """Return a timestamp or a fraction as the language writes it, and anything else as it is."""
    if isinstance(item, float):
        return with_separators(str(item), language)
    return times.timestamp_in_words(str(item), language) or str(item)


def _format_words(value: Any, name: str, wording: Wording) -> str:
    """Return a value for `:words`: "BASIC_ECONOMY" gives "basic economy", and True gives "yes"."""
    if isinstance(value, str):
        return name_as_words(value) if text.is_name(value) else as_given(value)
    if value and isinstance(value, list) and not has_inner_parts(value):
        return ", ".join(_format_words(item, name, wording) for item in value)
    return arguments.in_words(value, name, arguments.Schema(), wording)


def _format_time(value: Any, field: str, spec: str, readable: bool, language: str) -> str:
    """Return a value, or each of a list, for `:datetime`, `:date` or `:time`.

    Raises `Unevaluable` if it is not in ISO form, or lacks the part that the format shows. Without
    `readable`, that part comes back in ISO form.
    """
    if value and isinstance(value, list):
        return "; ".join(_format_time(item, field, spec, readable, language) for item in value)
    words = _TIME_FORMATS[spec](value, language) if isinstance(value, str) else None
    if words is None:
        raise Unevaluable(f"{field} is {kind(value)}, and :{spec} needs text such as {_TIME_EXAMPLES[spec]}")
    return words if readable else times.iso_part(value, spec)


def _format_field(field: str, spec: str | None, values: Json, readable: bool, wording: Wording) -> str:
    """Return a template field's value as one line of text. The spec `money` shows 5000 as "50.00".

    Raises `Unevaluable` if the field has no value, or one that its spec cannot show.
    """
    value = _look_up(field, values)
    name = field.rpartition(".")[2]
    if spec in _TIME_FORMATS:
        return _format_time(value, field, spec, readable, wording.language)
    if not spec or spec in ("words", "exact"):
        value = json.loads(json.dumps(value, default=str))
        if spec == "words":
            return _format_words(value, name, wording)
        return as_readable(value, name, wording) if readable and not spec else as_given(value)
    if not (is_number(value) or isinstance(value, Decimal)):
        raise Unevaluable(f"{field} is {kind(value)}, and :{spec} needs a number")
    number = f"{value / 100:,.2f}" if spec == "money" else format(value, spec)
    return with_separators(number, wording.language)


def fill(template: str, values: Json, readable: bool = True, wording: Wording = ENGLISH) -> str:
    """Return the template with its fields filled in. Raises `Unevaluable` if one has no value.

    Args:
        readable: If False, dates and times stay in ISO form, for code to compare.
    """
    pieces = []
    for literal, field, spec, _ in string.Formatter().parse(template):
        pieces.append(literal)
        if field is not None:
            pieces.append(_format_field(field, spec, values, readable, wording))
    return "".join(pieces)


def fill_leniently(message: str, values: Json, for_a_model: bool = False, wording: Wording = ENGLISH) -> str:
    """Return the message with its fields filled in.

    Other braces, and fields with no value, stay.

    Args:
        for_a_model: Whether a field with no format is left as a tool would take it.
    """

    def replace(match: re.Match[str]) -> str:
        """Return a matched field's value as text, or the match itself if it has none."""
        if not match["field"]:
            return match[0]
        try:
            is_readable = bool(match["spec"]) or not for_a_model
            return _format_field(match["field"], match["spec"], values, is_readable, wording)
        except Unevaluable:
            return match[0]

    return _BRACES.sub(replace, message)
