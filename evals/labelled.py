"""Labelled rows for the gate. The label stays here, and only the `Row` goes to a judge."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hindgate.adapters.files.rows import json_object
from hindgate.adapters.files.text import lines
from hindgate.core import InputError
from hindgate.core.values import digest, parse
from hindgate.graph.gate import Row

Stage = Literal["preflight", "review"]
_LABELS = {"good": True, "true": True, "bad": False, "false": False}


@dataclass(frozen=True)
class Labelled:
    line: int
    id: Any
    row: Row
    good: bool

    @property
    def stage(self) -> Stage:
        return "preflight" if self.row.draft is None else "review"

    @property
    def group(self) -> str:
        """Rows that share their facts are not independent."""
        return digest(self.row.facts)[:12]


def read(path: Path) -> list[Labelled]:
    """Every row, or an error that names each line that cannot be used."""
    found, problems = [], []
    for number, line in lines(path):
        try:
            fields = json_object(line, f"line {number}")
            label = str(fields.get("label", fields.get("answerable"))).strip().lower()
            if label not in _LABELS:
                raise InputError(f"line {number}: needs `label` (good or bad) or `answerable` (true or false)")
            found.append(Labelled(number, fields.get("id"), parse(Row, fields, f"line {number}"), _LABELS[label]))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError(f"{path}: " + "; ".join(problems[:10]))
    return found
