"""Takes the values of one draft through lookup, equations and the search for sums."""

import re
from collections.abc import Sequence

from hindgate.core.layout import Unit
from hindgate.policies.values import equations, standing, sums
from hindgate.policies.values.binding import crossing, is_called
from hindgate.policies.values.calendar import Calendar
from hindgate.policies.values.claimed import Claimed, contexts, is_deducted, own_counts, since_last_amount
from hindgate.policies.values.operands import Chooser
from hindgate.policies.values.sources import Held, Known
from hindgate.policies.values.topics import Topics
from hindgate.policies.values.value import Mismatch, Problem, Value, mismatch

_PASSES = 3
_NEIGHBOURS = 60
MOST_SEARCHES = 150
_TOTAL = re.compile(r"total|\bsum\b|difference|comes? to|altogether|remain", re.IGNORECASE)


class Review:
    """One draft against its evidence. Values are looked up first, and the rest are worked out from those."""

    def __init__(self, units: Sequence[Unit], claims: Sequence[Claimed], known: Known) -> None:
        self.units, self.claims, self.known = units, claims, known
        self.own_counts = own_counts(units)
        self.draft = " ".join(unit.text for unit in units)
        self.topics = Topics(self.draft, known)
        self.chooser = Chooser([unit.text for unit in units], known, self.topics)
        self._calendar: Calendar | None = None
        self.wrong: dict[Claimed, Mismatch] = {}
        self.settled: set[Claimed] = set()
        self.computed: set[Claimed] = set()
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
                        if not claim.value.money:
                            self._calendar = None
            if len(self.wrong) == before:
                break
        self._match_weekdays()
        return self.wrong

    @property
    def calendar(self) -> Calendar:
        """Of the values that are established so far."""
        if self._calendar is None:
            shown = [claim.value for claim in self.claims if claim not in self.wrong]
            self._calendar = Calendar(self.draft, shown, self.known, self.topics)
        return self._calendar

    def _look_up(self, claim: Claimed) -> Mismatch | None:
        value = claim.value
        holders = self.known.holding(value)
        if value.kind != "number":
            if not (items := standing.items_with(value, self.known)):
                return mismatch(value)
            stale = standing.superseded(value, items, claim.text)
            if found := self._final(claim, "STALE", stale or standing.stale(value, holders, claim.text, self.known)):
                return found
            return self._crossed(claim, holders) if value.kind in ("date", "time") else None
        # A small number in words, without a unit, is as often a pronoun or a count that the writer made.
        if not value.amount or (value.spelt_out and not value.units and value.amount <= 20) or self._is_count(value):
            return None
        if not holders:
            return None if standing.restated(value, self.known) else mismatch(value)
        other_sign = standing.other_sign(value, holders, claim.text)
        if other_sign and not is_deducted(claim, self.units):
            return self._final(claim, "EXACT_MISMATCH", other_sign)
        if stale := standing.stale(value, holders, claim.text, self.known):
            return mismatch(value, "STALE", stale)
        return self._crossed(claim, holders) if value.units else None

    def _crossed(self, claim: Claimed, holders: Sequence[Held]) -> Mismatch | None:
        value = claim.value
        in_records = [each for each in holders if each.record and (each.titles or (value.money and each.names))]
        # A fee in the policy, or a date that the user gave, may equal some record's by chance. Odd cents hardly do.
        if not in_records or (len(in_records) < len(holders) and not (value.money and value.amount % 1)):
            return None
        around = contexts(claim, self.units)
        if not (found := crossing(value, in_records, around if value.money else [claim.text], self.known)):
            return None
        if any(is_called(value, claim.text, holder, found.rival) for holder in in_records):
            return None
        self.rivals[claim] = found.rival.value
        return mismatch(value, "WRONG_RECORD", found.describe(value.written))

    def _final(self, claim: Claimed, problem: Problem, detail: str | None) -> Mismatch | None:
        """A mismatch that no arithmetic can mend."""
        if not detail:
            return None
        self.settled.add(claim)
        return mismatch(claim.value, problem, detail)

    def _is_count(self, value: Value) -> bool:
        if value.units or value.amount % 1:
            return False
        return 0 < value.amount <= self.known.most_counted or value.amount in self.own_counts

    def _compute_equations(self) -> None:
        by_unit: dict[int, dict[Value, Claimed]] = {}
        for claim in self.claims:
            if claim.value.kind == "number":
                by_unit.setdefault(claim.index, {})[claim.value] = claim
        for claims in by_unit.values():
            for value, right in equations.results(next(iter(claims.values())).text, list(claims)):
                self.settled.add(claims[value])
                if right is None:
                    if self.wrong.pop(claims[value], None):
                        self.computed.add(claims[value])
                else:
                    detail = f"the arithmetic gives {right:.2f}, not {value.written}"
                    self.wrong[claims[value]] = mismatch(value, "WRONG_SUM", detail)

    def _match_weekdays(self) -> None:
        for claim in self.claims:
            if claim.value.kind == "weekday" and claim not in self.settled:
                fits = self.calendar.has_weekday(claim.value, claim.text)
                if fits:
                    self.wrong.pop(claim, None)
                elif fits is False:
                    detail = f"the date beside {claim.value.written} falls on another day"
                    self.wrong[claim] = mismatch(claim.value, detail=detail)

    def _works_out(self, position: int) -> bool:
        claim = self.claims[position]
        value = claim.value
        before = self.claims[max(0, position - _NEIGHBOURS) : position][::-1]
        after = self.claims[position + 1 : position + _NEIGHBOURS]
        if value.kind in ("date", "time"):
            follows = self.calendar.has_date if value.kind == "date" else self.calendar.has_time
            return claim not in self.rivals and follows(value, claim.text)
        if value.kind != "number":
            return False
        joined = [
            each[0].value if each and each[0].index == claim.index and _joined(each[0], claim) else None
            for each in (after, before)
        ]
        if self.calendar.has_duration(value, *joined):
            return True

        # An equation's result proves nothing while one of its operands is in doubt.
        doubtful = {each.index for each in self.wrong}
        unproven = self.wrong.keys() | {each for each in self.computed if each.index in doubtful}

        def established(claims: Sequence[Claimed]) -> list[Value]:
            return [each.value for each in claims if each.value.kind == "number" and each not in unproven]

        around = [claim.text, since_last_amount(claim, self.units), *self.units[claim.index].under[:1]]
        operands = self.chooser.choose(value, around, established(before), established(after))
        if claim in self.rivals:
            return sums.builds_on(value, self.rivals[claim], operands)
        if self.wrong[claim].problem == "STALE":
            operands = operands.without(sums.cents(value.amount))
        if sums.derivable(value, operands):
            return True
        if value.money and self.wrong[claim].problem == "EXACT_MISMATCH" and _TOTAL.search(claim.text):
            detail = f"{value.written} is not in the evidence, nor a sum or difference of its amounts; show the working"
            self.wrong[claim] = mismatch(value, "WRONG_SUM", detail)
        return False


def _joined(one: Claimed, other: Claimed) -> bool:
    first, second = sorted((one.value, other.value), key=lambda value: value.start)
    return one.text[first.end : second.start].strip(" ,") in ("", "and")
