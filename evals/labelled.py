"""Reads labelled drafts and questions from a JSON Lines file, and puts them to the gate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hindgate.adapters.files.check_rows import Row
from hindgate.adapters.files.json_rows import parse_json_object
from hindgate.adapters.files.problems import Problems
from hindgate.adapters.files.text import read_lines
from hindgate.core import InputError
from hindgate.core.values import digest, parse
from hindgate.graph.gate import Checked, Gate

Stage = Literal["preflight", "review"]

_IS_GOOD_BY_LABEL = {"good": True, "true": True, "bad": False, "false": False}
_GROUP_NAME_CHARS = 12


@dataclass(frozen=True)
class LabelledRow:
    """A draft or a question for the gate, with whether it should get through.

    Attributes:
        line: Its line number in the file.
        row: The part that goes to the gate. It has no label and no id, so no judge sees them.
        good: Whether the draft is sound, or the question can be answered.
        named_group: The file's `group` for this row, if it gives one.
        fault: The kind of fault in a bad row, if the file names it.
        domain: The business or subject that the row is from, if the file names it.
    """

    line: int
    id: Any
    row: Row
    good: bool
    named_group: str | None = None
    fault: str | None = None
    domain: str | None = None

    @property
    def stage(self) -> Stage:
        """The stage that checks this row: the review if it has a draft, and else the preflight."""
        return "preflight" if self.row.draft is None else "review"

    @property
    def group(self) -> str:
        """A name shared by rows that are not independent, and so must be resampled together.

        It is the file's `group`, or else a digest of the facts and the user's first message.
        """
        if self.named_group:
            return self.named_group
        user_texts = [message.text for message in self.row.messages or () if message.role == "user"]
        return digest(self.row.facts, *user_texts[:1])[:_GROUP_NAME_CHARS]

    def check(self, gate: Gate, path: Path) -> Checked:
        """Return the gate's result for this row. An `InputError` names the row's line in `path`."""
        try:
            return gate.check_row(self.row)
        except InputError as error:
            raise InputError(f"{path}, line {self.line}: {error}") from None

    def is_released(self, result: Checked) -> bool:
        """Return whether the gate's result lets this row through.

        For a draft in a conversation, `clarify` does too: it releases the worker's own question.
        """
        if result.outcome == "clarify":
            return self.stage == "review" and self.row.messages is not None
        return result.outcome == "proceed"

    def score(self, result: Checked) -> float:
        """Return how safe the gate's result says this row is to release, from 0 to 1.

        A released question has no chance of `proceed`, so it gets its weakest claim's score.
        """
        if result.outcome == "clarify" and self.is_released(result):
            return min((claim.score for claim in result.claims), default=1.0)
        return result.score


def read(path: Path) -> list[LabelledRow]:
    """Return the file's rows, or raise an `InputError` that names each line that cannot be used."""
    rows = []
    problems = Problems(path)
    for line_number, text in read_lines(path):
        with problems.on(line_number):
            rows.append(_parse_line(line_number, text))
    problems.raise_any()
    return rows


def _parse_line(line_number: int, text: str) -> LabelledRow:
    """Parse a line of JSON: a row as for `hindgate check`, with a `label` or with `answerable`."""
    fields = parse_json_object(text, "the row")
    label = str(fields.get("label", fields.get("answerable"))).strip().lower()
    if label not in _IS_GOOD_BY_LABEL:
        raise InputError("needs `label` (good or bad) or `answerable` (true or false)")
    return LabelledRow(
        line=line_number,
        id=fields.get("id"),
        row=parse(Row, fields, "the row"),
        good=_IS_GOOD_BY_LABEL[label],
        named_group=_text_or_none(fields.get("group")),
        fault=_text_or_none(fields.get("fault")),
        domain=_text_or_none(fields.get("domain")),
    )


def _text_or_none(value: object) -> str | None:
    """Return the value as text, or None if it is None or the empty string."""
    return None if value in (None, "") else str(value)
