"""Negotiations and benchmarks as people write them down: one at a time, or in a spreadsheet."""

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

_SHARE = re.compile(r"(?P<number>[-+]?(?:\d+(?:[.,]\d+)?|[.,]\d+))\s*(?P<unit>%|percent)?", re.IGNORECASE)
_CELLS = ("id", "vendor", "tactic", "asked", "achieved", "result", "approver", "notes")
_RESULTS = ("won", "lost", "backfired", "inconclusive")


def share(text: str, name: str) -> float | None:
    """`12%`, `12,0 %` and `0.12` are all 0.12. A bare `12` or `1` might be a price or a whole, and is refused."""
    if not (text := unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip()):
        return None
    if not (match := _SHARE.fullmatch(text)):
        raise InputError(f"{name}: {text!r} is not a percentage; write it like 12% or 0.12")
    number = Decimal(match["number"].replace(",", "."))
    if not match["unit"] and abs(number) >= 1:
        raise InputError(f"{name}: {text!r} is ambiguous; write {text}% if it is a percentage")
    if abs(number) > 100:
        raise InputError(f"{name}: {text!r} is more than the whole price; give the discount off list")
    return float(number / 100 if match["unit"] else number)


def negotiation(cells: Mapping[str, str], at: datetime | None) -> Episode:
    """Without an `id`, a negotiation is known by its vendor, tactic and day."""
    id, vendor, tactic, asked, achieved, result, approver, notes = (" ".join(cells.get(c, "").split()) for c in _CELLS)
    tactic = re.sub(r"[\s_\u2010-\u2015-]+", "-", tactic.lower())
    if not (vendor and tactic and at and (achieved or result)):
        raise InputError("a negotiation needs a vendor, a date, a tactic, and what was achieved or a result")
    shares = {"asked": share(asked, "asked"), "achieved": share(achieved, "achieved")}
    figures = "".join(f", {name} {percent(value)}" for name, value in shares.items() if value is not None)
    signed = f" {approver} signed off." if approver else ""
    fields = {
        "id": f"negotiation-{digest(Outcomes.tag(vendor), id or (tactic, at.date()))[:16]}",
        "subject": vendor,
        "approach": tactic,
        "result": result.lower() or None,
        "at": at,
        "text": f"On {at:%Y-%m-%d} we tried {tactic} with {vendor}{figures}.{signed} {notes}".strip(),
        "details": {name: text for name, text in (("approver", approver), ("notes", notes)) if text},
    }
    return parse(Episode, {**fields, **shares}, "negotiation")


def read_negotiations(
    path: str | Path, date_order: DateOrder | None = None, notice: Notice | None = None
) -> list[Episode]:
    """`notice` is called with a sentence for each thing that was left out or assumed."""
    seen: set[str] = set()

    def read(cells: Mapping[str, str], at: datetime | None) -> Episode:
        episode = negotiation(cells, at)
        if episode.id in seen:
            raise InputError("repeats an earlier row's id, or its vendor, tactic and date; give each its own id")
        seen.add(episode.id)
        return episode

    return _read(path, ("vendor", "date", "tactic", "achieved"), _CELLS, read, date_order, notice)


def read_benchmarks(path: str | Path, date_order: DateOrder | None = None, notice: Notice | None = None) -> list[Fact]:
    """What other buyers get, each tagged with its vendor."""

    def read(cells: Mapping[str, str], at: datetime | None) -> Fact:
        discount = share(cells["discount"], "discount")
        if not cells["vendor"] or discount is None or at is None:
            raise InputError("a benchmark needs a vendor, a date and a discount")
        source = " ".join(cells.get("source", "").split())
        return Fact(
            text=f"Benchmark: other buyers got {percent(discount)} off list{f' ({source})' if source else ''}.",
            document_id=Path(path).name,
            kind="outcome",
            at=at,
            source="benchmark",
            tags=(Outcomes.tag(cells["vendor"]),),
        )

    return _read(path, ("vendor", "date", "discount"), ("source",), read, date_order, notice)


def _read(
    path: str | Path,
    required: tuple[str, ...],
    optional: tuple[str, ...],
    read: Callable[[Mapping[str, str], datetime | None], T],
    date_order: DateOrder | None,
    notice: Notice | None,
) -> list[T]:
    """All rows or none, and one error that names every bad line."""
    rows = read_table(path, required, date_order=date_order, notice=notice)
    known = tuple(dict.fromkeys((*required, *optional)))
    names = _names([row.cells for row in rows], known, notice or (lambda _: None))
    found, problems = [], []
    for row in rows:
        try:
            found.append(read({name: row[column] for column, name in names.items()}, row.date("date")))
        except InputError as error:
            problems.append(f"\n  line {row.line}: {str(error).removeprefix(f'line {row.line}: ')}")
    if problems:
        raise InputError(f"nothing was taken from {path}; correct it and try again:{''.join(problems)}")
    return found


def _names(rows: list[Mapping[str, str]], known: tuple[str, ...], notice: Notice) -> dict[str, str]:
    """What each column is read as. `outcome` is `result` if it holds nothing but results."""
    columns = list(rows[0]) if rows else []
    names = {column: column for column in columns if column in known}
    if "outcome" in columns and "result" in known and "result" not in columns:
        if all(row["outcome"].lower() in ("", *_RESULTS) for row in rows):
            names["outcome"] = "result"
            notice("`outcome` serves as `result`, and overrules the scoring.")
        else:
            notice(f"`outcome` would serve as `result` if it held only {', '.join(_RESULTS)}.")
    if ignored := [column for column in columns if column not in names]:
        notice(f"Ignored: {', '.join(ignored)}. The columns read are {', '.join(known)}.")
    return names
