"""JSON that users hand in files and arguments."""

import json
import re
from bisect import bisect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from hindgate.adapters.files.text import LeftOut, Problems, Record, key, lines
from hindgate.core.errors import InputError
from hindgate.core.runtime.caching import recent
from hindgate.core.values import Model, parse

_DECODER = json.JSONDecoder()
_TOKEN = re.compile(r"[^\s,:\ufeff]")
_NEXT_ROW = re.compile(r"\n(?=[ \t]*\{)")
_ROW_KEYS = {"text", "role"}
_key = recent(key)  # every row repeats the same names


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


def records(
    text: str, problems: Problems, left_out: LeftOut, recognises: Callable[[dict[str, Any]], bool]
) -> Iterator[Record]:
    """The rows of JSON Lines, of an array, or of objects that wrap arrays, each with the line it starts on.

    An object with `text` or `role` is a row, and so is any that `recognises` accepts.
    """
    finder = _Finder(text, left_out, recognises)
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    at = _skip(text, 0)
    while at < len(text):
        try:
            value, end = _DECODER.raw_decode(text, at)
            rows = list(finder.rows(at, value))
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
                yield bisect(starts, start), _keyed(row)
            elif isinstance(row, str):
                yield bisect(starts, start), {"text": row}
            else:
                problems.add(bisect(starts, start), "must be a JSON object, in braces")
        at = _skip(text, end)


class _Finder:
    """Finds the rows in a JSON value, however deep its wrappers are."""

    def __init__(self, text: str, left_out: LeftOut, recognises: Callable[[dict[str, Any]], bool]) -> None:
        self._text, self._left_out, self._recognises = text, left_out, recognises

    def rows(self, at: int, value: Any) -> Iterator[tuple[int, Any]]:
        if isinstance(value, list):
            for start, item in _members(self._text, at):
                yield from self.rows(start, item)
        elif isinstance(value, dict) and self._wraps(value):
            members = _members(self._text, at)
            for (_, name), (start, member) in zip(members, members, strict=True):
                if self._holds_rows(member):
                    yield from self.rows(start, member)
                elif isinstance(member, list):
                    self._left_out[f"items under `{name}`"] += len(member)
        elif isinstance(value, dict) and [_key(name) for name in value] == ["notes"]:  # it may list bare strings
            yield from self.rows(*list(_members(self._text, at))[-1])
        else:
            yield at, value

    def _wraps(self, value: dict[str, Any]) -> bool:
        return not self._is_row(value) and any(map(self._holds_rows, value.values()))

    def _is_row(self, value: Any) -> bool:
        if not isinstance(value, dict):
            return False
        fields = _keyed(value)
        return bool(fields.keys() & _ROW_KEYS) or self._recognises(fields)

    def _holds_rows(self, value: Any) -> bool:
        if isinstance(value, list):
            return any(self._is_row(item) or self._holds_rows(item) for item in value)
        return isinstance(value, dict) and self._wraps(value)


def _keyed(row: dict[str, Any]) -> dict[str, Any]:
    return {_key(name): cell for name, cell in row.items()}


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
