"""Labelled rows for the gate. The label stays here, and only the `Row` goes to a judge."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hindgate.adapters.files.json_rows import json_object
from hindgate.adapters.files.text import Problems, lines
from hindgate.core import InputError
from hindgate.core.values import digest, parse
from hindgate.graph.gate import Checked, Gate, Row

Stage = Literal["preflight", "review"]
_LABELS = {"good": True, "true": True, "bad": False, "false": False}


@dataclass(frozen=True)
class Labelled:
    line: int
    id: Any
    row: Row
    good: bool
    own_group: str | None = None
    fault: str | None = None
    domain: str | None = None

    @property
    def stage(self) -> Stage:
        return "preflight" if self.row.draft is None else "review"

    @property
    def group(self) -> str:
        """Rows are not independent when they name one group, share their facts, or open with the same words."""
        opening = [message.text for message in self.row.messages or () if message.role == "user"][:1]
        return self.own_group or digest(self.row.facts, *opening)[:12]

    def went_through(self, outcome: str) -> bool:
        """In a conversation, `clarify` releases the worker's own question."""
        asks = outcome == "clarify" and self.row.messages is not None and self.stage == "review"
        return outcome == "proceed" or asks

    def score(self, result: Checked) -> float:
        """A question that went through has no chance of `proceed`, so its weakest sentence gives its score."""
        if result.outcome == "clarify" and self.went_through(result.outcome):
            return min((claim.score for claim in result.claims), default=1.0)
        return result.score

    def checked(self, gate: Gate, path: Path) -> Checked:
        """The gate's result, or an error that names the row."""
        try:
            return gate.check_row(self.row)
        except InputError as error:
            raise InputError(f"{path}, line {self.line}: {error}") from None


def read(path: Path) -> list[Labelled]:
    """Every row, or an error that names each line that cannot be used."""
    found, problems = [], Problems(path)
    for number, line in lines(path):
        with problems.on(number):
            fields = json_object(line, "the row")
            label = str(fields.get("label", fields.get("answerable"))).strip().lower()
            if label not in _LABELS:
                raise InputError("needs `label` (good or bad) or `answerable` (true or false)")
            tags = (None if fields.get(key) in (None, "") else str(fields[key]) for key in ("group", "fault", "domain"))
            found.append(Labelled(number, fields.get("id"), parse(Row, fields, "the row"), _LABELS[label], *tags))
    problems.raise_any()
    return found
