"""Takes the values of one draft through lookup and equations, and then has the rest worked out."""

import re
from collections.abc import Collection, Sequence

from hindgate.core.text.markdown import Unit
from hindgate.core.text.sentences import terms
from hindgate.policies.values import equations, standing
from hindgate.policies.values.binding import crossing, is_called, of_absent_record
from hindgate.policies.values.calendar import Calendar
from hindgate.policies.values.claimed import Claimed, contexts, is_deducted, own_clause, own_counts
from hindgate.policies.values.known import Known
from hindgate.policies.values.reading import DATE_TO_TIME, values
from hindgate.policies.values.search import Search
from hindgate.policies.values.sources import Held
from hindgate.policies.values.topics import Topics
from hindgate.policies.values.value import Mismatch, Problem, Value, mismatch
from hindgate.policies.values.workings import Workings

_PASSES = 3
_NEIGHBOURS = 60
MOST_SEARCHES = 150
_TOTAL = re.compile(r"total|\bsum\b|difference|comes? to|together|remain", re.IGNORECASE)


class Review:
    """One draft against its evidence. Values are looked up first, and the rest are worked out from those.

    They are worked out by the reviewer's `workings`, or by a search if that is None. `past` has the places of the
    sentences that tell of a former value as former.
    """

    def __init__(
        self,
        units: Sequence[Unit],
        claims: Sequence[Claimed],
        known: Known,
        workings: Sequence[str] | None,
        past: Collection[int],
    ) -> None:
        self.units, self.claims, self.known, self.past = units, claims, known, past
        self.own_counts = own_counts(units)
        self.draft = " ".join(unit.text for unit in units)
        self.shown = [claim.value for claim in claims]
        self.topics = Topics(self.draft, known)
        self.proposer = Search(units, known, self.topics) if workings is None else Workings(workings, known)
        texts = {claim.index: claim.text for claim in claims}
        self._phones = {index: standing.known_phones(text, known) for index, text in texts.items()}
        self._calendar: Calendar | None = None
        self.wrong: dict[Claimed, Mismatch] = {}
        self.settled: set[Claimed] = set()
        self.computed: set[Claimed] = set()
        self.unsigned: set[Claimed] = set()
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
        if any(claim.value.start in place for place in self._phones[claim.index]):
            return None
        holders = self.known.holding(claim.value)
        return self._number(claim, holders) if claim.value.kind == "number" else self._other(claim, holders)

    def _other(self, claim: Claimed, holders: Sequence[Held]) -> Mismatch | None:
        value = claim.value
        if not (items := standing.items_with(value, self.known)):
            # "Per month" has many wordings in many languages, which a reviewer that gives workings can read.
            return None if value.kind == "rate" and isinstance(self.proposer, Workings) else mismatch(value)
        if value.kind == "time":
            if other_zone := standing.other_zone(value, holders, self.known):
                return self._final(claim, "EXACT_MISMATCH", other_zone)
            holders = [each for each in holders if self.known.is_same_zone(value, each)]
            for day in (
                each for each in values(claim.text) if each.days and 0 < value.start - each.end <= DATE_TO_TIME
            ):
                if other_day := standing.other_day(day, value, holders):
                    return self._final(claim, "EXACT_MISMATCH", other_day)
        superseded = standing.superseded(value, items, self.shown, self.known)
        stale = superseded or standing.stale(value, holders, claim.text, self.shown, self.known)
        if stale and claim.index not in self.past:
            return self._final(claim, "STALE", stale)
        return self._crossed(claim, holders) if value.kind in ("date", "time") else None

    def _number(self, claim: Claimed, holders: Sequence[Held]) -> Mismatch | None:
        value = claim.value
        # A small number in words, without a unit, is as often a pronoun or a count that the writer made.
        if not value.amount or (value.spelt_out and not value.units and value.amount <= 20) or self._is_count(value):
            return None
        if not holders:
            if standing.restated(value, self.known):
                return None
            return mismatch(value, detail=standing.in_minor_units(value, self.known) or "")
        other_sign = standing.other_sign(value, holders, claim.text)
        if other_sign and not is_deducted(claim, self.units):
            self.unsigned.add(claim)
            return mismatch(value, detail=other_sign)
        stale = standing.stale(value, holders, claim.text, self.shown, self.known)
        if stale and claim.index not in self.past:
            return mismatch(value, "STALE", stale)
        names_its_field = all(terms(each.label) and terms(each.label) <= terms(claim.text) for each in holders)
        return self._crossed(claim, holders) if value.units or names_its_field else None

    def _crossed(self, claim: Claimed, holders: Sequence[Held]) -> Mismatch | None:
        value = claim.value
        in_records = [each for each in holders if each.record and (each.titles or (value.money and each.names))]
        # A fee in the policy, or a date that the user gave, may equal some record's by chance. Odd cents hardly do.
        if not in_records or (len(in_records) < len(holders) and not (value.money and value.amount % 1)):
            return None
        clause = own_clause(claim)
        found = crossing(value, in_records, [clause], self.known) if clause else None
        around = contexts(claim, self.units) if value.money else [claim.text]
        if not (found := found or crossing(value, in_records, around, self.known)):
            absent = of_absent_record(value, in_records, claim.text, self.known)
            return self._final(claim, "WRONG_RECORD", absent) if absent else None
        if any(is_called(value, claim.text, holder, found.rival) for holder in in_records):
            return None
        self.rivals[claim] = found.rival.value
        return mismatch(value, "WRONG_RECORD", found.describe(value.written))

    def _final(self, claim: Claimed, problem: Problem, detail: str) -> Mismatch:
        """A mismatch that no arithmetic can mend."""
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
        before = self.claims[max(0, position - _NEIGHBOURS) : position][::-1]
        after = self.claims[position + 1 : position + _NEIGHBOURS]
        if self._follows_by_calendar(claim, before, after):
            return True

        # An equation's result proves nothing while one of its operands is in doubt.
        doubtful = {each.index for each in self.wrong}
        unproven = self.wrong.keys() | {each for each in self.computed if each.index in doubtful}
        earlier, later = ([each.value for each in side if each not in unproven] for side in (before, after))
        if isinstance(self.proposer, Workings):
            return self._by_working(self.proposer, claim, [*earlier, *later])
        return self._by_search(self.proposer, claim, earlier, later)

    def _follows_by_calendar(self, claim: Claimed, before: Sequence[Claimed], after: Sequence[Claimed]) -> bool:
        value = claim.value
        if value.kind in ("date", "time"):
            follows = self.calendar.has_date if value.kind == "date" else self.calendar.has_time
            return claim not in self.rivals and follows(value, claim.text)
        joined = [
            each[0].value if each and each[0].index == claim.index and _joined(each[0], claim) else None
            for each in (after, before)
        ]
        return value.kind == "number" and self.calendar.has_duration(value, *joined)

    def _by_working(self, workings: Workings, claim: Claimed, shown: Sequence[Value]) -> bool:
        """Only a reader can tell that "you owe $40" is a balance of -40, or that a bare 50 is in dollars."""
        value, found = claim.value, self.wrong[claim]
        is_missing = found.problem in ("EXACT_MISMATCH", "WRONG_SUM")
        stands_bare = any(not (each.value.units or each.as_money) for each in self.known.by_size.get(value.size, ()))
        fault = workings.fault(value, shown, may_copy=claim in self.unsigned or (is_missing and stands_bare))
        if fault and is_missing:
            self.wrong[claim] = mismatch(value, "WRONG_SUM", fault)
        return fault is None

    def _by_search(self, search: Search, claim: Claimed, earlier: Sequence[Value], later: Sequence[Value]) -> bool:
        value, found = claim.value, self.wrong[claim]
        if value.kind != "number" or claim in self.unsigned:
            return False
        before, after = ([each for each in side if each.kind == "number"] for side in (earlier, later))
        if search.finds(claim, before, after, self.rivals.get(claim), is_stale=found.problem == "STALE"):
            return True
        if value.money and found == mismatch(value) and _TOTAL.search(claim.text):
            detail = f"{value.written} is not in the evidence, and does not follow from its amounts; show the working"
            self.wrong[claim] = mismatch(value, "WRONG_SUM", detail)
        return False


def _joined(one: Claimed, other: Claimed) -> bool:
    first, second = sorted((one.value, other.value), key=lambda value: value.start)
    return one.text[first.end : second.start].strip(" ,") in ("", "and", "y", "e", "et", "und")
