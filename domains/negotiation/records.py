"""Reads negotiations and benchmarks as people write them: one at a time, or in a spreadsheet."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Literal, TypeVar

from hindgate.core import Episode, Fact, InputError, digest, parse, percent
from hindgate.graph import Outcomes, read_table

T = TypeVar("T")
DateOrder = Literal["dmy", "mdy"]
Notice = Callable[[str], object]

# "12%", "-12,5 percent", ".12"
_SHARE = re.compile(r"(?P<number>[-+]?(?:\d+(?:[.,]\d+)?|[.,]\d+))\s*(?P<unit>%|percent)?", re.IGNORECASE)
_SPACES_AND_DASHES = re.compile(r"[\s_\u2010-\u2015-]+")
_MINUS_SIGN = "\u2212"
_NEGOTIATION_COLUMNS = ("id", "vendor", "tactic", "asked", "achieved", "result", "approver", "notes")
_RESULTS = ("won", "lost", "backfired", "inconclusive")


def share(text: str, name: str) -> float | None:
    """Return a written discount as a fraction, or None if the text is blank.

    `12%`, `12,0 %` and `0.12` all give 0.12. Anything else raises `InputError`, which starts with the
    field's `name`. So does a bare `12` or `1`, which might be a price or the whole.
    """
    text = unicodedata.normalize("NFKC", text).replace(_MINUS_SIGN, "-").strip()
    if not text:
        return None
    match = _SHARE.fullmatch(text)
    if not match:
        raise InputError(f"{name}: {text!r} is not a percentage; write it like 12% or 0.12")
    number = Decimal(match["number"].replace(",", "."))
    if not match["unit"] and abs(number) >= 1:
        raise InputError(f"{name}: {text!r} is ambiguous; write {text}% if it is a percentage")
    if abs(number) > 100:
        raise InputError(f"{name}: {text!r} is more than the whole price; give the discount off list")
    return float(number / 100 if match["unit"] else number)


def negotiation(cells: Mapping[str, str], at: datetime | None) -> Episode:
    """Return one negotiation as an episode, from its date and its cells by column name.

    Without an `id` cell, it is known by its vendor, tactic and day. Raises `InputError` if
    something is missing or cannot be read.
    """
    row = {column: " ".join(cells.get(column, "").split()) for column in _NEGOTIATION_COLUMNS}
    vendor = row["vendor"]
    tactic = _SPACES_AND_DASHES.sub("-", row["tactic"].lower())
    has_outcome = row["achieved"] or row["result"]
    if not (vendor and tactic and at and has_outcome):
        raise InputError("a negotiation needs a vendor, a date, a tactic, and what was achieved or a result")
    discounts = {name: share(row[name], name) for name in ("asked", "achieved")}

    text = f"On {at:%Y-%m-%d} we tried {tactic} with {vendor}"
    for name, discount in discounts.items():
        if discount is not None:
            text += f", {name} {percent(discount)}"
    text += "."
    if row["approver"]:
        text += f" {row['approver']} signed off."
    if row["notes"]:
        text += f" {row['notes']}"

    identity = row["id"] or (tactic, at.date())
    fields = {
        "id": f"negotiation-{digest(Outcomes.tag(vendor), identity)[:16]}",
        "subject": vendor,
        "approach": tactic,
        "result": row["result"].lower() or None,
        "at": at,
        "text": text,
        "details": {name: row[name] for name in ("approver", "notes") if row[name]},
    }
    return parse(Episode, {**fields, **discounts}, "negotiation")


def read_negotiations(
    path: str | Path, date_order: DateOrder | None = None, notice: Notice | None = None
) -> list[Episode]:
    """Return a spreadsheet's negotiations, or raise one `InputError` that names every bad line.

    Args:
        date_order: Whether the day or the month comes first, in a date such as 03/04/2024.
        notice: Called with a sentence for each thing that was left out or assumed.
    """
    seen_ids: set[str] = set()

    def read_row(cells: Mapping[str, str], at: datetime | None) -> Episode:
        """Return a row's negotiation, or raise `InputError` if an earlier row has the same id."""
        episode = negotiation(cells, at)
        if episode.id in seen_ids:
            raise InputError("repeats an earlier row's id, or its vendor, tactic and date; give each its own id")
        seen_ids.add(episode.id)
        return episode

    required = ("vendor", "date", "tactic", "achieved")
    return _read_spreadsheet(path, required, _NEGOTIATION_COLUMNS, read_row, date_order, notice)


def read_benchmarks(path: str | Path, date_order: DateOrder | None = None, notice: Notice | None = None) -> list[Fact]:
    """Return the discounts that other buyers got, from a spreadsheet, as facts tagged by vendor.

    The arguments and errors are those of `read_negotiations`.
    """

    def read_row(cells: Mapping[str, str], at: datetime | None) -> Fact:
        """Return a row's benchmark, or raise `InputError` if a cell is missing or wrong."""
        discount = share(cells["discount"], "discount")
        if not cells["vendor"] or discount is None or at is None:
            raise InputError("a benchmark needs a vendor, a date and a discount")
        text = f"Benchmark: other buyers got {percent(discount)} off list"
        if source := " ".join(cells.get("source", "").split()):
            text += f" ({source})"
        return Fact(
            text=f"{text}.",
            document_id=Path(path).name,
            kind="outcome",
            at=at,
            source="benchmark",
            tags=(Outcomes.tag(cells["vendor"]),),
        )

    required = ("vendor", "date", "discount")
    return _read_spreadsheet(path, required, ("source",), read_row, date_order, notice)


def _read_spreadsheet(
    path: str | Path,
    required: tuple[str, ...],
    optional: tuple[str, ...],
    read_row: Callable[[Mapping[str, str], datetime | None], T],
    date_order: DateOrder | None,
    notice: Notice | None,
) -> list[T]:
    """Return what `read_row` makes of each row's `required` and `optional` cells, and its date.

    It takes all rows or none, and raises one `InputError` that names every bad line.
    """
    rows = read_table(path, required, date_order=date_order, notice=notice)
    known_columns = tuple(dict.fromkeys((*required, *optional)))
    read_as = _map_columns([row.cells for row in rows], known_columns, notice or (lambda _: None))
    results = []
    problems = []
    for row in rows:
        try:
            cells = {name: row[column] for column, name in read_as.items()}
            results.append(read_row(cells, row.date("date")))
        except InputError as error:
            prefix = f"line {row.line}: "
            problems.append(f"\n  {prefix}{str(error).removeprefix(prefix)}")
    if problems:
        raise InputError(f"nothing was taken from {path}; correct it and try again:{''.join(problems)}")
    return results


def _map_columns(rows: list[Mapping[str, str]], known_columns: tuple[str, ...], notice: Notice) -> dict[str, str]:
    """Return the name that each usable column is read as, and tell `notice` of the others.

    A known column keeps its name. `outcome` stands in for a missing `result`, if it holds nothing
    but results.
    """
    columns = list(rows[0]) if rows else []
    read_as = {column: column for column in columns if column in known_columns}
    lacks_result = "result" in known_columns and "result" not in columns
    if lacks_result and "outcome" in columns:
        if all(row["outcome"].lower() in ("", *_RESULTS) for row in rows):
            read_as["outcome"] = "result"
            notice("`outcome` serves as `result`, and overrules the scoring.")
        else:
            notice(f"`outcome` would serve as `result` if it held only {', '.join(_RESULTS)}.")
    if ignored := [column for column in columns if column not in read_as]:
        notice(f"Ignored: {', '.join(ignored)}. The columns read are {', '.join(known_columns)}.")
    return read_as
