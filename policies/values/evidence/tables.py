"""Finds Markdown, CSV and terminal tables in a text, so that a value keeps its row and column."""

import csv
import itertools
import re

Table = list[list[str]]
"""Rows of cells. The first row is the header."""

# The line under a header: "|---|:--|" or "----+----".
_RULE = re.compile(r"[\s|:+]*-[\s|:+-]*")
_LONGEST_HEADING = 40
_MOST_LEAD_IN_LINES = 2
_FEWEST_LINES = 3


def _split_cells(line: str) -> list[str]:
    """Return the cells of a row such as "| **Plan** | $45 |", without their marks."""
    return [cell.strip(" *`") for cell in line.strip().strip("|").split("|")]


def _read_csv(lines: list[str]) -> Table | None:
    """Return the lines as a table with tabs, semicolons or commas, or None if they are not one.

    Prose has commas too, so every line must have as many cells as a header of short names.
    """
    for delimiter in "\t;,":
        try:
            header, *rows = csv.reader(lines, delimiter=delimiter)
        except (csv.Error, ValueError):
            continue
        has_short_names = all(len(name) < _LONGEST_HEADING and not re.search(r"^ |[\d.]", name) for name in header)
        is_rectangular = all(len(row) == len(header) for row in rows)
        if has_short_names and is_rectangular and len(header) > 1 and len(rows) > 1:
            return [header, *rows]
    return None


def _is_table_line(line: str) -> bool:
    return "|" in line or bool(_RULE.fullmatch(line))


def split_off_tables(text: str) -> tuple[str, list[Table]]:
    """Return the text without its tables, and the tables."""
    lines = text.strip().splitlines()
    if len(lines) < _FEWEST_LINES:
        return text, []
    for start in range(_MOST_LEAD_IN_LINES + 1):
        if table := _read_csv(lines[start:]):
            return "\n".join(lines[:start]), [table]

    prose_lines = []
    tables = []
    for are_table_lines, group in itertools.groupby(lines, _is_table_line):
        block = list(group)
        rows = [_split_cells(line) for line in block if not _RULE.fullmatch(line)]
        has_rule = len(rows) < len(block)
        if are_table_lines and has_rule and len(rows) > 1:
            tables.append(rows)
        else:
            prose_lines += block
    if not tables:
        return text, []
    return "\n".join(prose_lines), tables
