"""Finds the values of a draft that its evidence does not establish."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

from hindgate.core.evidence import Evidence
from hindgate.core.layout import Unit
from hindgate.policies.values import equations, standing, sums
from hindgate.policies.values.binding import crossing
from hindgate.policies.values.calendar import Calendar
from hindgate.policies.values.claimed import Claimed, claimed, contexts, own_counts
from hindgate.policies.values.commands import commands, quoted
from hindgate.policies.values.operands import Chooser
from hindgate.policies.values.reading import values
from hindgate.policies.values.sources import Known
from hindgate.policies.values.value import Value

Problem = Literal["EXACT_MISMATCH", "WRONG_SUM", "WRONG_RECORD", "STALE"]

_PASSES = 3
_NEIGHBOURS = 60
MOST_SEARCHES = 150


@dataclass(frozen=True)
class Mismatch:
    """A value as the draft wrote it, and what is wrong with it. `detail` is worded for the worker that must fix it."""

    written: str
    problem: Problem
    detail: str
    money: bool


def _mismatch(value: Value, problem: Problem = "EXACT_MISMATCH", detail: str = "") -> Mismatch:
    return Mismatch(value.written, problem, detail or f"{value.written} is not in the evidence", value.money)


class _Review:
    """One draft against its evidence. Values are looked up first, and the rest are worked out from those."""

    def __init__(self, units: Sequence[Unit], known: Known) -> None:
        self.units, self.known = units, known
        self.claims = claimed(units)
        self.most_counted = max(known.counts, default=0)
        self.own_counts = own_counts(units)
        self.chooser = Chooser([unit.text for unit in units], known)
        self.wrong: dict[Claimed, Mismatch] = {}
        self.settled: set[Claimed] = set()
        self.rivals: dict[Claimed, Value] = {}

    def run(self) -> dict[Claimed, Mismatch]:
        self.wrong = {claim: found for claim in self.claims if (found := self._look_up(claim))}
        self._compute_equations()
        searches = 0
        for _ in range(_PASSES):
            before = len(self.wrong)
            for position, claim in enumerate(self.claims):
                if claim in self.wrong and claim not in self.settled and searches < MOST_SEARCHES:
                    searches += 1
                    if self._works_out(position):
                        del self.wrong[claim]
            if len(self.wrong) == before:
                break
        return self.wrong

    @cached_property
    def calendar(self) -> Calendar:
        shown = [claim.value for claim in self.claims if claim not in self.wrong]
        return Calendar(" ".join(unit.text for unit in self.units), shown, self.known)

    def _look_up(self, claim: Claimed) -> Mismatch | None:
        value = claim.value
        if value.kind != "number":
            items = standing.items_with(value, self.known)
            if not items:
                return _mismatch(value)
            return self._final(claim, "STALE", standing.superseded(value, items, claim.text))
        # A spelt-out number without a unit is as often a pronoun, or a count that the writer made.
        if not value.amount or (value.spelt_out and not value.units and value.amount <= 20):
            return None
        holders = self.known.holding(value)
        if not holders:
            return None if self._is_count(value) or standing.restated(value, self.known) else _mismatch(value)
        if found := self._final(claim, "EXACT_MISMATCH", standing.other_sign(value, holders, claim.text)):
            return found
        if stale := standing.stale(value, holders, claim.text, self.known):
            return None if self._is_count(value) else _mismatch(value, "STALE", stale)
        in_records = [each for each in holders if each.record]
        # A round figure in prose, such as a fee, may equal some record's amount by chance.
        if value.money and in_records and (value.amount % 1 or len(in_records) == len(holders)):
            found_crossing = crossing(value, in_records, contexts(claim, self.units), claim.text, self.known)
            if found_crossing:
                self.rivals[claim] = found_crossing.rival.value
                return _mismatch(value, "WRONG_RECORD", found_crossing.describe(value.written))
        return None

    def _final(self, claim: Claimed, problem: Problem, detail: str | None) -> Mismatch | None:
        """A mismatch that no arithmetic can mend."""
        if not detail:
            return None
        self.settled.add(claim)
        return _mismatch(claim.value, problem, detail)

    def _is_count(self, value: Value) -> bool:
        if value.units or value.amount % 1:
            return False
        return 0 < value.amount <= self.most_counted or value.amount in self.own_counts

    def _compute_equations(self) -> None:
        by_unit: dict[int, dict[Value, Claimed]] = {}
        for claim in self.claims:
            if claim.value.kind == "number":
                by_unit.setdefault(claim.index, {})[claim.value] = claim
        for claims in by_unit.values():
            for value, right in equations.results(next(iter(claims.values())).text, list(claims)):
                self.settled.add(claims[value])
                if right is None:
                    self.wrong.pop(claims[value], None)
                else:
                    detail = f"the arithmetic gives {right:.2f}, not {value.written}"
                    self.wrong[claims[value]] = _mismatch(value, "WRONG_SUM", detail)

    def _works_out(self, position: int) -> bool:
        claim = self.claims[position]
        value = claim.value
        before = self.claims[max(0, position - _NEIGHBOURS) : position][::-1]
        after = self.claims[position + 1 : position + _NEIGHBOURS]
        if value.kind == "date":
            return self.calendar.has_date(value)
        if value.kind == "weekday":
            return bool(self.calendar.has_weekday(value, values(claim.text)))
        if value.kind != "number":
            return False
        joined = [
            each[0].value if each and each[0].index == claim.index and _joined(each[0], claim) else None
            for each in (after, before)
        ]
        if self.calendar.has_duration(value, *joined):
            return True

        def established(claims: Sequence[Claimed]) -> list[Value]:
            return [each.value for each in claims if each.value.kind == "number" and each not in self.wrong]

        earlier, later = established(before), established(after)
        nearest = sorted([*before, *after], key=lambda each: abs(each.index - claim.index))
        counts = [each for each in established(nearest) if not each.money]
        operands = self.chooser.choose(value, earlier, later, counts)
        if claim in self.rivals:
            return sums.builds_on(value, self.rivals[claim], operands)
        if self.wrong[claim].problem == "STALE":
            operands = operands.without(sums.cents(value.amount))
        if sums.derivable(value, operands):
            return True
        if value.money and self.wrong[claim].problem == "EXACT_MISMATCH" and _TOTAL.search(claim.text):
            detail = f"{value.written} is not in the evidence, nor a sum or difference of its amounts; show the working"
            self.wrong[claim] = _mismatch(value, "WRONG_SUM", detail)
        return False


_TOTAL = re.compile(r"total|\bsum\b|difference|comes? to|altogether|remain", re.IGNORECASE)


def _joined(one: Claimed, other: Claimed) -> bool:
    first, second = sorted((one.value, other.value), key=lambda value: value.start)
    return one.text[first.end : second.start].strip(" ,") in ("", "and")


def check(units: Sequence[Unit], evidence: Sequence[Evidence]) -> list[list[Mismatch]]:
    """For each unit of one draft, its commands and values that the evidence does not establish."""
    known = Known(evidence)
    found: list[list[Mismatch]] = [[] for _ in units]
    for unit, mismatches in zip(units, found, strict=True):
        for command in commands(unit.text):
            value = Value("id", command)
            items = [item for item, source in known.sources if quoted(command, source.text)]
            if not items:
                mismatches.append(_mismatch(value))
            elif stale := standing.superseded(value, items, unit.text):
                mismatches.append(_mismatch(value, "STALE", stale))
    for claim, mismatch in _Review(units, known).run().items():
        found[claim.index].append(mismatch)
    return [list(dict.fromkeys(mismatches)) for mismatches in found]


def _against(text: str, sources: Sequence[str]) -> list[Mismatch]:
    evidence = [Evidence(id=f"m{number}", text=source) for number, source in enumerate(sources, 1)]
    return check([Unit(text, 0, len(text))], evidence)[0]


def holds(text: str, source: str) -> bool:
    """Whether every value of the text stands in this one source, or can be worked out from it."""
    return not _against(text, [source])


def differing(text: str, source: str, evidence_texts: Sequence[str]) -> str | None:
    """A measure in the text that the evidence lacks, where the source gives another in the same unit."""
    theirs = {unit for value in values(source) for unit in value.units}
    alike = [value.written for value in values(text) if value.units & theirs]
    missing = {mismatch.written for mismatch in _against(text, evidence_texts)} if alike else set()
    return next((written for written in alike if written in missing), None)
