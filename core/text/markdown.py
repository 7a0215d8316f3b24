"""A reply cut into the units that are checked, each with its place in the Markdown around it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hindgate.core.runtime.caching import recent
from hindgate.core.text.sentences import cited, plain, sentence_spans

_HEADING = re.compile(r" {0,3}(#{1,6}) ")
_ITEM = re.compile(r"(\s*)(?:(?P<bullet>[-*+\u2022\u2013])|\**\d{1,3}[.)])\s")
_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
# Smaller ranks enclose larger ones: a heading, then a lead-in, then list items by their indent.
_PROSE, _LIST = 10, 20
_NEIGHBOURS = 6
_REPEATED_CHARS = 2000  # of a lead-in or a header, which every line under it repeats


@dataclass(frozen=True)
class Unit:
    """One sentence, list line or table row.

    `text` has no marks, and in a table row each cell follows its column's name. `under` holds the list items,
    lead-in and headings that it stands under, nearest first. Units of one list, table or paragraph share a `block`.
    """

    text: str
    start: int
    end: int
    under: tuple[str, ...] = ()
    block: int = 0
    citations: tuple[str, ...] = ()
    is_header: bool = False


def _cells(row: str) -> list[str]:
    return [plain(cell) for cell in row.strip().strip("|").split("|")]


def _row(line: str, columns: list[str]) -> str:
    named = zip([*columns, *[""] * line.count("|")], _cells(line), strict=False)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in named if cell)


def _rank(line: str) -> int:
    if heading := _HEADING.match(line):
        return len(heading[1])
    if item := _ITEM.match(line):
        return _LIST + 2 * len(item[1]) + bool(item["bullet"])
    indent = len(line) - len(line.lstrip())
    return _LIST + 2 * indent if indent or line.startswith("|") else _PROSE


def _lines(draft: str) -> list[list[tuple[int, int]]]:
    """The sentences of each line. A block of code is one sentence, so its lines stay together."""
    lines: list[list[tuple[int, int]]] = []
    for start, end in sentence_spans(draft):
        if lines and "\n" not in draft[lines[-1][-1][0] : start].rpartition("```")[2]:
            lines[-1].append((start, end))
        else:
            lines.append([(start, end)])
    return lines


@recent
def units(draft: str) -> tuple[Unit, ...]:
    """Every word of the draft is in exactly one unit."""
    found: list[Unit] = []
    above: list[tuple[int, str]] = []
    columns: list[str] = []
    block, previous = 0, 0
    for spans in _lines(draft):
        start, end = spans[0][0], spans[-1][1]
        line, *after = draft[draft.rfind("\n", 0, start) + 1 : end].split("\n")
        rank = _rank(line)
        above = [(level, text) for level, text in above if level < rank]
        block += draft.count("\n", previous, start) > 1 or rank < _PROSE
        under = tuple(text for _, text in reversed(above))
        if line.lstrip().startswith("|"):
            is_header = bool(after and _RULE.fullmatch(after[0]))
            text = _row(line, [] if is_header else columns)
            columns = _cells(line[:_REPEATED_CHARS]) if is_header else columns
            found.append(Unit(text, start, end, under, block, cited(line), is_header))
        else:
            columns = []
            found += [Unit(plain(draft[a:b]), a, b, under, block, cited(draft[a:b])) for a, b in spans]
            above.append((rank, plain(line.strip())[-_REPEATED_CHARS:]))
        previous = end
    return tuple(found)


def is_table_header(unit: Unit, found: Sequence[Unit]) -> bool:
    """Whether a unit is the first row of a table, with a row under it that names every column."""
    if not unit.is_header:
        return False
    rows = (each.text for each in found if each.block == unit.block and each.start > unit.start)
    named = " ".join(rows)
    return all(f"{column}: " in named for column in unit.text.split("; "))


def contexts(found: Sequence[Unit]) -> dict[Unit, tuple[str, ...]]:
    """For each unit, the lines that may name its subject: its lead-in, its neighbours above, then its headings."""
    above: dict[object, list[str]] = {}
    lines = {}
    for unit in found:
        neighbours = above.setdefault((unit.block, unit.under), [])
        lines[unit] = (*unit.under[:1], *reversed(neighbours[-_NEIGHBOURS:]), *unit.under[1:])
        neighbours.append(unit.text)
    return lines
