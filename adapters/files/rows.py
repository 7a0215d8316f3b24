"""JSON that users hand in files and arguments."""

import json
import re
from bisect import bisect
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from hindgate.adapters.files.text import Problems, key, lines
from hindgate.core.errors import InputError
from hindgate.core.values import Model, parse

_DECODER = json.JSONDecoder()
_TOKEN = re.compile(r"[^\s,:\ufeff]")
_NEXT_ROW = re.compile(r"\n(?=[ \t]*\{)")
_ROW_KEYS = {"text", "role"}


def _not_a_number(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def json_object(text: str, what: str) -> dict[str, Any]:
    try:
        value = json.loads(text, parse_constant=_not_a_number)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what}: not valid JSON ({getattr(error, 'msg', error)})") from None
    if not isinstance(value, dict):
        raise InputError(f"{what}: must be a JSON object, in braces")
    return value


def json_lines(path: Path) -> list[Any]:
    return [json_object(line, f"{path}, line {number}") for number, line in lines(path)]


def models(path: Path, model: type[Model]) -> list[Model]:
    places = ((f"{path}, line {number}", line) for number, line in lines(path))
    return [parse(model, json_object(line, where), where) for where, line in places]


def records(text: str, problems: Problems) -> Iterator[tuple[int, dict[str, Any]]]:
    """The rows of JSON Lines, of an array, or of objects that wrap arrays, each with the line it starts on."""
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    at = _skip(text, 0)
    while at < len(text):
        try:
            value, end = _DECODER.raw_decode(text, at)
            rows = list(_rows(text, at, value))
        except (ValueError, RecursionError) as error:
            # A value that opens on a line of its own is a whole document, and what follows its error is unknown.
            document = re.compile(r"\[|\{\s*\n|.*\[\s*\n").match(text, at)
            line = bisect(starts, getattr(error, "pos", at) if document else at)
            problems.add(line, f"not valid JSON ({getattr(error, 'msg', 'too deep or too long')})")
            following = _NEXT_ROW.search(text, at)
            if document or not following:
                return
            rows, end = [], following.end()
        for start, row in rows:
            if isinstance(row, dict):
                yield bisect(starts, start), {key(name): cell for name, cell in row.items()}
            elif isinstance(row, str):
                yield bisect(starts, start), {"text": row}
            else:
                problems.add(bisect(starts, start), "must be a JSON object, in braces")
        at = _skip(text, end)


def _rows(text: str, at: int, value: Any) -> Iterator[tuple[int, Any]]:
    if isinstance(value, list):
        for start, item in _members(text, at):
            yield from _rows(text, start, item)
    elif isinstance(value, dict) and _wraps(value):
        for start, member in _members(text, at):
            if _holds_rows(member):
                yield from _rows(text, start, member)
    elif isinstance(value, dict) and [key(name) for name in value] == ["notes"]:  # it may list bare strings
        yield from _rows(text, *list(_members(text, at))[-1])
    else:
        yield at, value


def _wraps(value: dict[str, Any]) -> bool:
    return not _is_row(value) and any(map(_holds_rows, value.values()))


def _is_row(value: Any) -> bool:
    return isinstance(value, dict) and any(key(name) in _ROW_KEYS for name in value)


def _holds_rows(value: Any) -> bool:
    if isinstance(value, list):
        return any(_is_row(item) or _holds_rows(item) for item in value)
    return isinstance(value, dict) and _wraps(value)


def _members(text: str, at: int) -> Iterator[tuple[int, Any]]:
    """Where each item of a valid array starts, or each key and value of an object, which `json` does not tell."""
    at = _skip(text, at + 1)
    while text[at] not in "]}":
        value, end = _DECODER.raw_decode(text, at)
        yield at, value
        at = _skip(text, end)


def _skip(text: str, at: int) -> int:
    found = _TOKEN.search(text, at)
    return found.start() if found else len(text)
