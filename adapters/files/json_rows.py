"""Parses JSON objects from a user's arguments and JSON Lines files, with errors that say where."""

import json
from pathlib import Path
from typing import Any, NoReturn

from hindgate.adapters.files.text import read_lines
from hindgate.core.errors import InputError
from hindgate.core.values import Model, parse


def parse_json_object(text: str, what: str) -> dict[str, Any]:
    """Parse one JSON object.

    Anything else raises an `InputError`, whose message starts with `what`.
    """
    try:
        value = json.loads(text, parse_constant=_refuse_nan_or_infinity)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what}: not valid JSON ({getattr(error, 'msg', error)})") from None
    if not isinstance(value, dict):
        raise InputError(f"{what}: must be a JSON object, in braces")
    return value


def read_json_lines(path: Path) -> list[Any]:
    """Return the objects of a JSON Lines file. Raises `InputError` for the first bad line."""
    return [parse_json_object(line, f"{path}, line {number}") for number, line in read_lines(path)]


def read_models(path: Path, model: type[Model]) -> list[Model]:
    """Return each line of a JSON Lines file as a `model`.

    Raises `InputError` for the first bad one.
    """
    rows = []
    for number, line in read_lines(path):
        place = f"{path}, line {number}"
        rows.append(parse(model, parse_json_object(line, place), place))
    return rows


def _refuse_nan_or_infinity(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")
