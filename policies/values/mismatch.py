"""What a check reports."""

from dataclasses import dataclass
from typing import Literal

from hindgate.policies.values.value import Value

Problem = Literal["EXACT_MISMATCH", "WRONG_SUM", "WRONG_RECORD", "STALE"]


@dataclass(frozen=True)
class Mismatch:
    """A value as the draft wrote it, and what is wrong with it. `detail` is worded for the worker that must fix it."""

    written: str
    problem: Problem
    detail: str
    money: bool


def mismatch(value: Value, problem: Problem = "EXACT_MISMATCH", detail: str = "") -> Mismatch:
    """A mismatch of the value. Unless told otherwise, it is one that the evidence lacks."""
    return Mismatch(value.written, problem, detail or f"{value.written} is not in the evidence", value.money)
