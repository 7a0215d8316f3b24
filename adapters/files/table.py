"""CSV and its relatives: find the header and the delimiter, and keep each row's line."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

from hindgate.adapters.files.dates import DateOrder, Dates
from hindgate.adapters.files.text import LeftOut, Notice, Problems, key, read_text, tidy
from hindgate.core.errors import InputError

_ONE_COLUMN = "\x1f"  # a delimiter that splits nothing, so that commas in a lone column stay text
_DELIMITERS = (_ONE_COLUMN, ",", ";", "\t", "|")
_TITLE_ROWS = 50


@dataclass(frozen=True)
class Row:
    """`row["order_id"]` is the trimmed cell under `Order ID`, and is empty if there is no such column."""

    line: int
    cells: Mapping[str, str]
    _dates: Mapping[str, Dates] = field(repr=False, compare=False)

    def __getitem__(self, column: str) -> str:
        return self.cells.get(key(column), "")

    def date(self, column: str) -> datetime | None:
        """The cell in UTC, or None if it is empty. The rest of its column may settle the order of day and month."""
        try:
            return self._dates[key(column)].read(self[column]) if self[column] else None
        except InputError as error:
            raise InputError(f"line {self.line}: {column}: {error}") from None


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    columns: list[str]


def read_table(
    path: str | Path, required: Sequence[str], *, date_order: DateOrder | None = None, notice: Notice | None = None
) -> list[Row]:
    """Read the rows of a CSV file, whatever its delimiter, or raise `InputError` naming each malformed row.

    The header is the first line with every `required` column. `date_order` and `notice` are as for `read_notes`.
    """
    path = Path(path)
    text, problems = read_text(path, notice), Problems(path)
    header = find_header(text, required)
    if header is None:
        raise InputError(f"{path} has no header row with {', '.join(required)}; name the columns above the data")
    left_out = LeftOut()
    found = list(records(text, header, problems, left_out))
    problems.raise_any()
    if notice:
        left_out.tell(notice)
    dates = {name: Dates(date_order, (cells[name] for _, cells in found)) for name in header.columns if name}
    return [Row(line, cells, dates) for line, cells in found]


def find_header(text: str, required: Sequence[str]) -> Header | None:
    """The first header, under the delimiter that splits it into most columns."""
    wanted, found = {key(name) for name in required}, []
    for delimiter in _DELIMITERS:
        for line, cells in islice(_split(text, delimiter), _TITLE_ROWS):
            if cells and wanted <= set(columns := [key(cell) for cell in cells]):
                found.append(Header(line, delimiter, columns))
                break
    return min(found, key=lambda header: (header.line, -len(header.columns)), default=None)


def records(text: str, header: Header, problems: Problems, left_out: LeftOut) -> Iterator[tuple[int, dict[str, str]]]:
    columns = header.columns
    for name in (name for name, count in Counter(columns).items() if name and count > 1):
        problems.add(header.line, f"two columns are called {name}; rename one")
    width = max((n for n, name in enumerate(columns, 1) if name), default=0)
    for line, cells in _split(text, header.delimiter):
        if line <= header.line:
            is_title = line < header.line and not (cells and cells[0].lower().startswith("sep="))
            left_out["lines above the header"] += is_title
            continue
        if cells is None:
            problems.add(line, 'a quote is not closed, or a cell is too long; inside quotes, write a quote as ""')
        elif any(cells[width:]):
            problems.add(line, f"has more cells than the header; put quotes around text with {header.delimiter!r}")
        elif any(key(cell) != name for cell, name in zip(cells, columns, strict=False)):
            unnamed = (cell for name, cell in zip(columns, cells, strict=False) if not name)
            left_out["cells in columns with no name"] += sum(map(bool, unnamed))
            padded = cells + [""] * width
            yield line, {name: cell for name, cell in zip(columns, padded, strict=False) if name}
        else:
            left_out["repeated headers"] += 1


def _split(text: str, delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each row that is not blank, with the line it starts on. None stands for one that cannot be split."""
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
