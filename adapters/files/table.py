"""Reads CSV and its relatives: finds the header and the delimiter, and keeps each row's line."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

from hindgate.adapters.files.cells import snake_case, tidy
from hindgate.adapters.files.dates import DateOrder, Dates
from hindgate.adapters.files.notices import LeftOut, Notice
from hindgate.adapters.files.problems import Problems
from hindgate.adapters.files.text import read_text
from hindgate.core.errors import InputError

_ONE_COLUMN = "\x1f"  # a delimiter that splits nothing, so that commas in a lone column stay text
_DELIMITERS = (_ONE_COLUMN, ",", ";", "\t", "|")
_MOST_TITLE_ROWS = 50


@dataclass(frozen=True)
class Row:
    """One row of a table.

    `row["order_id"]` is the trimmed cell under `Order ID`, and is empty if there is no such column.
    """

    line: int
    cells: Mapping[str, str]
    _dates: Mapping[str, Dates] = field(repr=False, compare=False)

    def __getitem__(self, column: str) -> str:
        return self.cells.get(snake_case(column), "")

    def date(self, column: str) -> datetime | None:
        """Return a cell as a date in UTC, or None if it is empty.

        Raises `InputError` if it is no date.

        The rest of its column may settle the order of day and month.
        """
        if not self[column]:
            return None
        try:
            return self._dates[snake_case(column)].read(self[column])
        except InputError as error:
            raise InputError(f"line {self.line}: {column}: {error}") from None


@dataclass(frozen=True)
class Header:
    """A table's header row.

    Its `columns` are in `snake_case`, and empty where they have no name.
    """

    line: int
    delimiter: str
    columns: list[str]


def read_table(
    path: str | Path, required: Sequence[str], *, date_order: DateOrder | None = None, notice: Notice | None = None
) -> list[Row]:
    """Read the rows of a CSV file, whatever its delimiter, or raise `InputError` naming each bad row.

    The header is the first line with every `required` column. `date_order` and `notice` are as for
    `read_notes`.
    """
    path = Path(path)
    text = read_text(path, notice)
    header = find_header(text, required)
    if header is None:
        raise InputError(f"{path} has no header row with {', '.join(required)}; name the columns above the data")
    problems = Problems(path)
    left_out = LeftOut()
    rows = list(records(text, header, problems, left_out))
    problems.raise_any()
    if notice:
        left_out.report(notice)
    dates_by_column = {}
    for name in filter(None, header.columns):
        dates_by_column[name] = Dates(date_order, [cells[name] for _, cells in rows])
    return [Row(line, cells, dates_by_column) for line, cells in rows]


def find_header(text: str, required: Sequence[str]) -> Header | None:
    """Return the first row near the top that has every required column, or None.

    If several delimiters give such a row, the one that splits it into most columns is taken.
    """
    required_columns = {snake_case(name) for name in required}
    candidates = []
    for delimiter in _DELIMITERS:
        for line, cells in islice(_split_rows(text, delimiter), _MOST_TITLE_ROWS):
            if cells is None:
                continue
            columns = [snake_case(cell) for cell in cells]
            if required_columns <= set(columns):
                candidates.append(Header(line, delimiter, columns))
                break
    return min(candidates, key=lambda header: (header.line, -len(header.columns)), default=None)


def records(text: str, header: Header, problems: Problems, left_out: LeftOut) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row below the header, as its line and its cells by column.

    Malformed rows are added to `problems`. Titles and repeated headers are counted in `left_out`.
    """
    for name, count in Counter(header.columns).items():
        if name and count > 1:
            problems.add(header.line, f"two columns are called {name}; rename one")
    width = max((number for number, name in enumerate(header.columns, 1) if name), default=0)
    for line, cells in _split_rows(text, header.delimiter):
        if line <= header.line:
            is_excel_hint = cells is not None and cells[0].lower().startswith("sep=")
            if line < header.line and not is_excel_hint:
                left_out["lines above the header"] += 1
        elif cells is None:
            problems.add(line, 'a quote is not closed, or a cell is too long; inside quotes, write a quote as ""')
        elif any(cells[width:]):
            problems.add(line, f"has more cells than the header; put quotes around text with {header.delimiter!r}")
        elif _repeats_header(cells, header):
            left_out["repeated headers"] += 1
        else:
            padded_cells = cells + [""] * width
            pairs = list(zip(header.columns, padded_cells, strict=False))
            left_out["cells in columns with no name"] += sum(1 for name, cell in pairs if cell and not name)
            yield line, {name: cell for name, cell in pairs if name}


def _repeats_header(cells: list[str], header: Header) -> bool:
    return all(snake_case(cell) == name for cell, name in zip(cells, header.columns, strict=False))


def _split_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """Yield each row that is not blank, as its first line and its cells (None if malformed)."""
    trimmed = "\n".join(line.rstrip(" ") for line in text.split("\n"))
    reader = csv.reader(io.StringIO(trimmed), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            cells = [tidy(cell) for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            yield line, None
        else:
            if any(cells):
                yield line, cells
