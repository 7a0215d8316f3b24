"""Cuts a reply into the units that are checked, each with its place in the Markdown around it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hindgate.core.runtime.caching import recent
from hindgate.core.text.sentences import cited, plain, sentence_spans

Span = tuple[int, int]

_HEADING = re.compile(r" {0,3}(#{1,6}) ")
# "- ", "1. " or "**2) ", after an indent (group 1).
_LIST_ITEM = re.compile(r"(\s*)(?:(?P<bullet>[-*+\u2022\u2013])|\**\d{1,3}[.)])\s")
# The line under a table's header: "|---|:--|".
_TABLE_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
# Smaller depths enclose larger ones: a heading (1 to 6), a lead-in, then list items by indent.
_PROSE_DEPTH = 10
_LIST_DEPTH = 20
_NEIGHBOURS = 6
_MOST_REPEATED_CHARS = 2000  # of a lead-in or a header, which every line under it repeats


@dataclass(frozen=True)
class Unit:
    """One sentence, list line or table row of a reply.

    Attributes:
        text: Its words without marks. In a table row, each cell follows its column's name.
        start: Where it starts in the reply, and `end` where it ends.
        under: The list items, lead-in and headings that it stands under, nearest first.
        block: A number that the units of one list, table or paragraph share.
        citations: The ids that it cites.
        is_header: Whether it is a table's first row, with a rule under it.
    """

    text: str
    start: int
    end: int
    under: tuple[str, ...] = ()
    block: int = 0
    citations: tuple[str, ...] = ()
    is_header: bool = False


def _split_cells(row: str) -> list[str]:
    """Return the cells of a table row, without marks or citations."""
    return [plain(cell) for cell in row.strip().strip("|").split("|")]


def _describe_row(row: str, columns: list[str]) -> str:
    """Return a table row as "Plan: Basic; Price: $45". A cell with no column stands alone."""
    descriptions = []
    for position, cell in enumerate(_split_cells(row)):
        column = columns[position] if position < len(columns) else ""
        if cell:
            descriptions.append(f"{column}: {cell}" if column else cell)
    return "; ".join(descriptions)


def _nesting_depth(line: str) -> int:
    """Return how deep a line of Markdown lies. It stands under earlier lines of a smaller depth."""
    if heading := _HEADING.match(line):
        return len(heading[1])
    if item := _LIST_ITEM.match(line):
        depth = _LIST_DEPTH + 2 * len(item[1])
        return depth + 1 if item["bullet"] else depth  # bullets go under numbers of the same indent
    indent = len(line) - len(line.lstrip())
    if indent or line.startswith("|"):
        return _LIST_DEPTH + 2 * indent
    return _PROSE_DEPTH


def _sentences_by_line(draft: str) -> list[list[Span]]:
    """Return the spans of the sentences on each line. A block of code counts as one line."""
    lines: list[list[Span]] = []
    previous_start = 0
    for start, end in sentence_spans(draft):
        text_since_code = draft[previous_start:start].rpartition("```")[2]
        if lines and "\n" not in text_since_code:
            lines[-1].append((start, end))
        else:
            lines.append([(start, end)])
        previous_start = start
    return lines


@recent
def units(draft: str) -> tuple[Unit, ...]:
    """Return a draft's sentences, list lines and table rows. Every word is in exactly one."""
    draft_units: list[Unit] = []
    enclosing_lines: list[tuple[int, str]] = []  # the depth and text of each, outermost first
    columns: list[str] = []
    block = 0
    previous_end = 0
    for spans in _sentences_by_line(draft):
        start, _ = spans[0]
        _, end = spans[-1]
        line_start = draft.rfind("\n", 0, start) + 1
        # A table's rule has no word, so it is part of the header's span.
        line, *following_lines = draft[line_start:end].split("\n")
        depth = _nesting_depth(line)
        enclosing_lines = [(outer_depth, text) for outer_depth, text in enclosing_lines if outer_depth < depth]
        under = tuple(text for _, text in reversed(enclosing_lines))
        follows_blank_line = draft.count("\n", previous_end, start) > 1
        is_heading = depth < _PROSE_DEPTH
        if follows_blank_line or is_heading:
            block += 1

        if line.lstrip().startswith("|"):
            is_header = bool(following_lines and _TABLE_RULE.fullmatch(following_lines[0]))
            text = _describe_row(line, [] if is_header else columns)
            if is_header:
                columns = _split_cells(line[:_MOST_REPEATED_CHARS])
            draft_units.append(Unit(text, start, end, under, block, cited(line), is_header))
        else:
            columns = []
            for sentence_start, sentence_end in spans:
                sentence = draft[sentence_start:sentence_end]
                draft_units.append(Unit(plain(sentence), sentence_start, sentence_end, under, block, cited(sentence)))
            enclosing_lines.append((depth, plain(line.strip())[-_MOST_REPEATED_CHARS:]))
        previous_end = end
    return tuple(draft_units)


def is_table_header(unit: Unit, draft_units: Sequence[Unit]) -> bool:
    """Return whether a unit is a table's header, and the rows under it name every column.

    Such a header needs no check of its own, since its words are checked with the rows.
    """
    if not unit.is_header:
        return False
    rows_text = " ".join(row.text for row in draft_units if row.block == unit.block and row.start > unit.start)
    return all(f"{column}: " in rows_text for column in unit.text.split("; "))


def contexts(draft_units: Sequence[Unit]) -> dict[Unit, tuple[str, ...]]:
    """Return, for each unit, the lines that may name its subject.

    They are its lead-in, then its neighbours above, nearest first, then its headings.
    """
    earlier_texts_by_list: dict[object, list[str]] = {}
    lines_by_unit = {}
    for unit in draft_units:
        neighbours = earlier_texts_by_list.setdefault((unit.block, unit.under), [])
        lines_by_unit[unit] = (*unit.under[:1], *reversed(neighbours[-_NEIGHBOURS:]), *unit.under[1:])
        neighbours.append(unit.text)
    return lines_by_unit
