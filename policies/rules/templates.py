"""Fills a call's values into a description or a message: `{args.x}`, `{record.x:money}`."""

import json
import re
import string
from decimal import Decimal
from typing import Any

from hindgate.core.values import Json
from hindgate.policies.rules.kinds import is_number, kind
from hindgate.policies.rules.readable import Unevaluable, missing, read, read_whole

_FORMAT = r"money|,?\.\df"  # money, .2f or ,.2f
_ESCAPED_BRACES = r"\{\{[^{}]*\}\}"
_FIELD = r"\{(?P<field>(?:args|record)\.[^{}:!]+)(?::(?P<spec>" + _FORMAT + r"))?\}"
_BRACES = re.compile(f"{_ESCAPED_BRACES}|{_FIELD}")


def check_template(template: str) -> str:
    """Return the template unchanged.

    Raises `ValueError` if a field or its format is not allowed.
    """
    for _, field, spec, _ in string.Formatter().parse(template):
        if field is None:
            continue
        has_known_source = field.split(".")[0] in ("args", "record")
        has_known_format = not spec or re.fullmatch(_FORMAT, spec)
        if not has_known_source or not has_known_format:
            raise ValueError(f"{{{field}}} must be {{args.NAME}} or {{record.NAME}}, with an optional :money or :.2f")
    return template


def _look_up(field: str, values: Json) -> Any:
    """Return the value at a path such as "record.total". Raises `Unevaluable` if there is none."""
    path, *keys = field.split(".")
    value = values[path]
    for key in keys:
        if not isinstance(read(value, path), dict):
            raise Unevaluable(f"{field} cannot be read: {path} is {kind(value)}, not a map")
        if key not in value:
            raise missing(f"{path}.{key}", path, value)
        path = f"{path}.{key}"
        value = value[key]
    return read_whole(value, field)


def _format_field(field: str, spec: str | None, values: Json) -> str:
    """Return a template field's value as one line of text. The spec `money` shows 5000 as "50.00".

    Raises `Unevaluable` if the field has no value, or has a spec and is not a number.
    """
    value = _look_up(field, values)
    if not spec:
        value = json.loads(json.dumps(value, default=str))
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        return " ".join(text.split())
    if not (is_number(value) or isinstance(value, Decimal)):
        raise Unevaluable(f"{field} is {kind(value)}, and :{spec} needs a number")
    return f"{value / 100:,.2f}" if spec == "money" else format(value, spec)


def fill(template: str, values: Json) -> str:
    """Return the template with its fields filled in. Raises `Unevaluable` if one has no value."""
    pieces = []
    for text, field, spec, _ in string.Formatter().parse(template):
        pieces.append(text)
        if field is not None:
            pieces.append(_format_field(field, spec, values))
    return "".join(pieces)


def fill_leniently(message: str, values: Json) -> str:
    """Return the message with its fields filled in.

    Other braces, and fields with no value, stay.
    """

    def replace(match: re.Match[str]) -> str:
        """Return a matched field's value as text, or the match itself if it has none."""
        if not match["field"]:
            return match[0]
        try:
            return _format_field(match["field"], match["spec"], values)
        except Unevaluable:
            return match[0]

    return _BRACES.sub(replace, message)
