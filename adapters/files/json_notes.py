"""Finds the rows in a JSON file of notes, however they are wrapped, and the line of each."""

import json
import re
from bisect import bisect
from collections.abc import Callable, Iterator
from typing import Any

from hindgate.adapters.files.cells import Record, snake_case
from hindgate.adapters.files.notices import LeftOut
from hindgate.adapters.files.problems import Problems
from hindgate.core.runtime.caching import recent

_DECODER = json.JSONDecoder()
_TOKEN = re.compile(r"[^\s,:\ufeff]")
_NEXT_ROW = re.compile(r"\n(?=[ \t]*\{)")
_DOCUMENT_OPENING = re.compile(r"\[|\{\s*\n|.*\[\s*\n")  # `[`, `{` alone, or a line that ends in `[`
_ROW_FIELDS = {"text", "role"}
_cached_snake_case = recent(snake_case)  # every row repeats the same names


def records(
    text: str, problems: Problems, left_out: LeftOut, recognises: Callable[[dict[str, Any]], bool]
) -> Iterator[Record]:
    """Yield the rows of JSON Lines, of an array, or of objects that wrap arrays, each with its line.

    An object with `text` or `role` is a row, and so is any that `recognises` accepts. A bare string
    is a row's text. Broken JSON is added to `problems`.
    """
    finder = _RowFinder(text, left_out, recognises)
    line_starts = [0, *(newline.end() for newline in re.finditer("\n", text))]
    position = _next_token(text, 0)
    while position < len(text):
        try:
            value, end = _DECODER.raw_decode(text, position)
            rows = list(finder.find_rows(position, value))
        except (ValueError, RecursionError) as error:
            problem = f"not valid JSON ({getattr(error, 'msg', 'too deep or too long')})"
            if _DOCUMENT_OPENING.match(text, position):
                problems.add(bisect(line_starts, getattr(error, "pos", position)), problem)
                return  # unlike in JSON Lines, there is no telling where the next row starts
            problems.add(bisect(line_starts, position), problem)
            next_row = _NEXT_ROW.search(text, position)
            if not next_row:
                return
            position = _next_token(text, next_row.end())
            continue
        for start, row in rows:
            line = bisect(line_starts, start)
            if isinstance(row, dict):
                yield line, _with_snake_case_names(row)
            elif isinstance(row, str):
                yield line, {"text": row}
            else:
                problems.add(line, "must be a JSON object, in braces")
        position = _next_token(text, end)


class _RowFinder:
    """Finds the rows in the values of one JSON text, however deep their wrappers are."""

    def __init__(self, text: str, left_out: LeftOut, recognises: Callable[[dict[str, Any]], bool]) -> None:
        self._text = text
        self._left_out = left_out
        self._recognises = recognises

    def find_rows(self, position: int, value: Any) -> Iterator[tuple[int, Any]]:
        """Yield each row of the value that starts at `position` in the text, after its own position.

        A value that wraps no rows is yielded itself. A wrapper's other lists are counted as left
        out.
        """
        if isinstance(value, list):
            for start, item in _members(self._text, position):
                yield from self.find_rows(start, item)
        elif isinstance(value, dict) and self._is_wrapper(value):
            members = list(_members(self._text, position))
            for (_, name), (start, member) in zip(members[::2], members[1::2], strict=True):
                if self._holds_rows(member):
                    yield from self.find_rows(start, member)
                elif isinstance(member, list):
                    self._left_out[f"items under `{name}`"] += len(member)
        elif isinstance(value, dict) and [_cached_snake_case(name) for name in value] == ["notes"]:
            start, notes = list(_members(self._text, position))[-1]  # they may be bare strings
            yield from self.find_rows(start, notes)
        else:
            yield position, value

    def _is_wrapper(self, value: dict[str, Any]) -> bool:
        """Return whether an object is no row itself, and has rows somewhere inside."""
        return not self._is_row(value) and any(map(self._holds_rows, value.values()))

    def _is_row(self, value: Any) -> bool:
        """Return whether a value is an object with `text` or `role`, or one that is recognised."""
        if not isinstance(value, dict):
            return False
        fields = _with_snake_case_names(value)
        return bool(fields.keys() & _ROW_FIELDS) or self._recognises(fields)

    def _holds_rows(self, value: Any) -> bool:
        """Return whether a value is a list with a row in it, or has such a list somewhere inside."""
        if isinstance(value, list):
            return any(self._is_row(item) or self._holds_rows(item) for item in value)
        return isinstance(value, dict) and self._is_wrapper(value)


def _with_snake_case_names(row: dict[str, Any]) -> dict[str, Any]:
    return {_cached_snake_case(name): cell for name, cell in row.items()}


def _members(text: str, position: int) -> Iterator[tuple[int, Any]]:
    """Yield each item of the valid JSON array at `position`, after the position where it starts.

    For an object, yield its keys and values in turn. The `json` module does not tell positions.
    """
    position = _next_token(text, position + 1)
    while text[position] not in "]}":
        value, end = _DECODER.raw_decode(text, position)
        yield position, value
        position = _next_token(text, end)


def _next_token(text: str, position: int) -> int:
    """Return the first position from this one that is no space, comma or colon, or the text's end."""
    token = _TOKEN.search(text, position)
    return token.start() if token else len(text)
