"""Checks the values of one draft: looks each up, redoes its equations, and works out the rest."""

import re
from collections.abc import Collection, Sequence

from hindgate.core.text.markdown import Unit
from hindgate.policies.values.arithmetic import equations
from hindgate.policies.values.arithmetic.date_arithmetic import DateArithmetic
from hindgate.policies.values.arithmetic.workings import Workings
from hindgate.policies.values.draft import lookups, near_misses, stale_values, surroundings, wrong_records
from hindgate.policies.values.draft.draft_values import DraftValue, find_list_lengths
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.evidence.relevance import Relevance
from hindgate.policies.values.parsers.text_values import DATE_TO_TIME_CHARS, values
from hindgate.policies.values.search.figure_search import FigureSearch
from hindgate.policies.values.value import Mismatch, Problem, Value, mismatch

MOST_SEARCHES = 150
_PASSES = 3
_NEIGHBOURS = 60
_LARGEST_UNCHECKED_NUMBER_WORD = 20
_SPEAKS_OF_TOTAL = re.compile(r"total|\bsum\b|difference|comes? to|together|remain", re.IGNORECASE)
_JOINING_WORDS = ("", "and", "y", "e", "et", "und")


class ValueCheck:
    """The check of one draft's values against its evidence. Call `run` once."""

    def __init__(
        self,
        units: Sequence[Unit],
        draft_values: Sequence[DraftValue],
        index: EvidenceIndex,
        workings: Sequence[str] | None,
        past_positions: Collection[int],
    ) -> None:
        """Prepare to check the `draft_values` of a draft's `units` against the indexed evidence.

        `workings` are the reviewer's arithmetic, or None to search for it. The units at
        `past_positions` speak of the past, so their values may be outdated.
        """
        self._units = units
        self._draft_values = draft_values
        self._index = index
        self._past_positions = past_positions
        self._draft = " ".join(unit.text for unit in units)
        self._all_values = [draft_value.value for draft_value in draft_values]
        self._list_lengths = find_list_lengths(units)
        self._relevance = Relevance(self._draft, index)
        self._solver = FigureSearch(units, index, self._relevance) if workings is None else Workings(workings, index)
        texts = {draft_value.unit_position: draft_value.text for draft_value in draft_values}
        self._phone_spans = {position: lookups.find_known_phones(text, index) for position, text in texts.items()}
        self._cached_date_arithmetic: DateArithmetic | None = None

        self._mismatches: dict[DraftValue, Mismatch] = {}
        self._final: set[DraftValue] = set()  # no further arithmetic can change their verdict
        self._equation_results: set[DraftValue] = set()  # verified only by an equation in the draft
        self._wrong_signs: set[DraftValue] = set()
        self._rival_values: dict[DraftValue, Value] = {}  # what the named record really has

    def run(self) -> dict[DraftValue, Mismatch]:
        """Return the mismatch of each value that the evidence neither has nor leads to."""
        for draft_value in self._draft_values:
            if lookup_mismatch := self._look_up(draft_value):
                self._mismatches[draft_value] = lookup_mismatch
        self._check_equations()
        self._work_out_mismatches()
        self._check_weekdays()
        return self._mismatches

    def _look_up(self, draft_value: DraftValue) -> Mismatch | None:
        """Return what is wrong with a value before any arithmetic, or None if nothing is."""
        value = draft_value.value
        is_in_known_phone = any(value.start in span for span in self._phone_spans[draft_value.unit_position])
        if is_in_known_phone:
            return None
        matches = self._index.entries_matching(value)
        if value.kind == "number":
            return self._look_up_number(draft_value, matches)
        return self._look_up_non_number(draft_value, matches)

    def _look_up_number(self, draft_value: DraftValue, matches: Sequence[Entry]) -> Mismatch | None:
        """Return a mismatch if a number is missing, of the wrong sign, stale or another record's.

        `matches` are the entries of the evidence that have it. None means that it passes.
        """
        number = draft_value.value
        sentence = draft_value.text
        if self._needs_no_evidence(number):
            return None
        if not matches:
            if lookups.is_restated(number, self._index):
                return None
            return mismatch(number, detail=near_misses.explain_minor_units(number, self._index) or "")

        wrong_sign = near_misses.explain_wrong_sign(number, matches, sentence)
        if wrong_sign and not surroundings.is_deduction_in_bill(draft_value, self._units):
            self._wrong_signs.add(draft_value)
            return mismatch(number, detail=wrong_sign)
        stale = stale_values.explain_stale(number, matches, sentence, self._all_values, self._index)
        if stale and draft_value.unit_position not in self._past_positions:
            return mismatch(number, "STALE", stale)
        if number.units or all(stale_values.names_field(sentence, entry.label) for entry in matches):
            return self._check_record(draft_value, matches)
        return None

    def _needs_no_evidence(self, number: Value) -> bool:
        """Return whether a number is zero, a small number in words, or a count of some list."""
        if not number.amount:
            return True
        if number.units:
            return False
        # A small number in words is as often a pronoun, or a count that the writer made.
        if number.spelt_out and number.amount <= _LARGEST_UNCHECKED_NUMBER_WORD:
            return True
        if number.amount % 1:
            return False
        return 0 < number.amount <= self._index.largest_count or number.amount in self._list_lengths

    def _look_up_non_number(self, draft_value: DraftValue, matches: Sequence[Entry]) -> Mismatch | None:
        """Return a mismatch if a date, time, id or rate is missing, stale or misplaced, else None.

        `matches` are the entries of the evidence that have it.
        """
        value = draft_value.value
        items = lookups.find_items_with(value, self._index)
        if not items:
            # "Per month" has many wordings and languages, which a reviewer with workings can read.
            if value.kind == "rate" and isinstance(self._solver, Workings):
                return None
            return mismatch(value)

        if value.kind == "time":
            if wrong_zone := near_misses.explain_wrong_zone(value, matches, self._index):
                return self._final_mismatch(draft_value, "EXACT_MISMATCH", wrong_zone)
            matches = [entry for entry in matches if self._index.is_same_zone(value, entry)]
            for date_before in _find_dates_just_before(draft_value):
                if wrong_day := near_misses.explain_wrong_day(date_before, value, matches):
                    return self._final_mismatch(draft_value, "EXACT_MISMATCH", wrong_day)

        stale = stale_values.explain_superseded(value, items, self._all_values, self._index)
        if not stale:
            stale = stale_values.explain_stale(value, matches, draft_value.text, self._all_values, self._index)
        if stale and draft_value.unit_position not in self._past_positions:
            return self._final_mismatch(draft_value, "STALE", stale)
        if value.kind in ("date", "time"):
            return self._check_record(draft_value, matches)
        return None

    def _check_record(self, draft_value: DraftValue, matches: Sequence[Entry]) -> Mismatch | None:
        """Return a `WRONG_RECORD` mismatch if the draft gives a value for a record that lacks it.

        `matches` are the entries of the evidence that have the value. None means that it passes.
        """
        value = draft_value.value
        sentence = draft_value.text
        owners = [entry for entry in matches if entry.record and (entry.titles or (value.is_money and entry.names))]
        # A fee in the policy, or a date that the user gave, may equal some record's by chance. Odd
        # cents hardly do.
        is_also_outside_records = len(owners) < len(matches)
        has_odd_cents = value.is_money and value.amount % 1 != 0
        if not owners or (is_also_outside_records and not has_odd_cents):
            return None

        mix_up = self._find_mix_up(draft_value, owners)
        if not mix_up:
            if absent_record := wrong_records.explain_absent_record(value, owners, sentence, self._index):
                return self._final_mismatch(draft_value, "WRONG_RECORD", absent_record)
            return None
        if any(wrong_records.adjacent_words_name_owner(value, sentence, owner, mix_up.rival) for owner in owners):
            return None
        self._rival_values[draft_value] = mix_up.rival.value
        return mismatch(value, "WRONG_RECORD", mix_up.describe(value.written))

    def _find_mix_up(self, draft_value: DraftValue, owners: Sequence[Entry]) -> wrong_records.MixUp | None:
        """Return the mix-up if the draft names a record that is no owner of the value, or None.

        For money, its clause and the lines above count too. Otherwise only the sentence does.
        """
        value = draft_value.value
        if clause := surroundings.find_own_clause(draft_value):
            mix_up = wrong_records.find_mix_up(value, owners, [clause], self._index)
            if mix_up:
                return mix_up
        texts = surroundings.find_naming_texts(draft_value, self._units) if value.is_money else [draft_value.text]
        return wrong_records.find_mix_up(value, owners, texts, self._index)

    def _final_mismatch(self, draft_value: DraftValue, problem: Problem, detail: str) -> Mismatch:
        """Return a mismatch for the value, and note that no arithmetic can mend it."""
        self._final.add(draft_value)
        return mismatch(draft_value.value, problem, detail)

    def _check_equations(self) -> None:
        """Pass each result of a written equation that is right, and fault each that is wrong."""
        numbers_by_unit: dict[int, dict[Value, DraftValue]] = {}
        for draft_value in self._draft_values:
            if draft_value.value.kind == "number":
                numbers_by_unit.setdefault(draft_value.unit_position, {})[draft_value.value] = draft_value
        for numbers in numbers_by_unit.values():
            sentence = next(iter(numbers.values())).text
            for result, correction in equations.check_results(sentence, list(numbers)):
                draft_value = numbers[result]
                self._final.add(draft_value)
                if correction is not None:
                    detail = f"the arithmetic gives {correction:.2f}, not {result.written}"
                    self._mismatches[draft_value] = mismatch(result, "WRONG_SUM", detail)
                elif draft_value in self._mismatches:
                    del self._mismatches[draft_value]
                    self._equation_results.add(draft_value)

    def _check_weekdays(self) -> None:
        """Pass each weekday that a known date falls on, and fault each beside a wrong date."""
        for draft_value in self._draft_values:
            weekday = draft_value.value
            if weekday.kind != "weekday" or draft_value in self._final:
                continue
            is_right = self._date_arithmetic.check_weekday(weekday, draft_value.text)
            if is_right:
                self._mismatches.pop(draft_value, None)
            elif is_right is False:
                detail = f"the date beside {weekday.written} falls on another day"
                self._mismatches[draft_value] = mismatch(weekday, detail=detail)

    @property
    def _date_arithmetic(self) -> DateArithmetic:
        """Date arithmetic that starts from the draft's values that are verified so far."""
        if self._cached_date_arithmetic is None:
            verified = [draft_value.value for draft_value in self._draft_values if draft_value not in self._mismatches]
            self._cached_date_arithmetic = DateArithmetic(self._draft, verified, self._index, self._relevance)
        return self._cached_date_arithmetic

    def _work_out_mismatches(self) -> None:
        """Drop each mismatch that is not final, if its value follows from the verified ones.

        This takes a few passes, since one figure may follow from another that comes later. After
        `MOST_SEARCHES` tries, the remaining mismatches stand.
        """
        searches = 0
        for _ in range(_PASSES):
            mismatches_before = len(self._mismatches)
            for position, draft_value in enumerate(self._draft_values):
                is_open = draft_value in self._mismatches and draft_value not in self._final
                if not is_open or searches >= MOST_SEARCHES:
                    continue
                searches += 1
                if self._can_work_out(position):
                    del self._mismatches[draft_value]
                    if not draft_value.value.is_money:  # it may be a new date, time or period to start from
                        self._cached_date_arithmetic = None
            if len(self._mismatches) == mismatches_before:
                break

    def _can_work_out(self, position: int) -> bool:
        """Return whether a value that failed its lookup follows from verified values and evidence.

        `position` is its place among the draft's values. If it does not follow, its mismatch may be
        reworded to say why.
        """
        draft_value = self._draft_values[position]
        before = self._draft_values[max(0, position - _NEIGHBOURS) : position][::-1]
        after = self._draft_values[position + 1 : position + _NEIGHBOURS]
        if self._follows_by_date_arithmetic(draft_value, before, after):
            return True

        # An equation's result proves nothing while one of its operands is in doubt.
        doubtful_units = {other.unit_position for other in self._mismatches}
        doubtful_results = {result for result in self._equation_results if result.unit_position in doubtful_units}
        unproven = self._mismatches.keys() | doubtful_results
        verified_before = [other.value for other in before if other not in unproven]
        verified_after = [other.value for other in after if other not in unproven]
        if isinstance(self._solver, Workings):
            return self._follows_by_working(self._solver, draft_value, [*verified_before, *verified_after])
        return self._follows_by_search(self._solver, draft_value, verified_before, verified_after)

    def _follows_by_date_arithmetic(
        self, draft_value: DraftValue, before: Sequence[DraftValue], after: Sequence[DraftValue]
    ) -> bool:
        """Return whether a date, time or duration follows from the known dates, times and periods.

        `before` and `after` are the draft's other values, nearest first.
        """
        value = draft_value.value
        if value.kind == "number":
            neighbours = [*after[:1], *before[:1]]
            other_parts = [other.value for other in neighbours if _are_joined(other, draft_value)]
            return self._date_arithmetic.explains_duration(value, other_parts)
        if draft_value in self._rival_values:  # another record's date or time is never excused
            return False
        if value.kind == "date":
            return self._date_arithmetic.explains_date(value, draft_value.text)
        if value.kind == "time":
            return self._date_arithmetic.explains_time(value, draft_value.text)
        return False

    def _follows_by_working(self, workings: Workings, draft_value: DraftValue, verified: Sequence[Value]) -> bool:
        """Return whether a reviewer's working bears a value out, given the `verified` ones.

        If the working is wrong, the mismatch of a missing value is reworded to say how.
        """
        value = draft_value.value
        is_missing = self._mismatches[draft_value].problem in ("EXACT_MISMATCH", "WRONG_SUM")
        same_size_entries = self._index.by_size.get(value.size, ())
        is_bare_in_evidence = any(not entry.value.units and not entry.as_money for entry in same_size_entries)
        # Only a reader can tell that "you owe $40" is a balance of -40, or a bare 50 is dollars.
        may_copy = draft_value in self._wrong_signs or (is_missing and is_bare_in_evidence)
        fault = workings.find_fault(value, verified, may_copy=may_copy)
        if fault and is_missing:
            self._mismatches[draft_value] = mismatch(value, "WRONG_SUM", fault)
        return fault is None

    def _follows_by_search(
        self, search: FigureSearch, draft_value: DraftValue, before: Sequence[Value], after: Sequence[Value]
    ) -> bool:
        """Return whether a search works a number out from the verified values on each side.

        If not, the mismatch of a missing total is reworded to ask for its working.
        """
        value = draft_value.value
        if value.kind != "number" or draft_value in self._wrong_signs:
            return False
        current_mismatch = self._mismatches[draft_value]
        if search.can_work_out(
            draft_value,
            before=[other for other in before if other.kind == "number"],
            after=[other for other in after if other.kind == "number"],
            rival=self._rival_values.get(draft_value),
            is_stale=current_mismatch.problem == "STALE",
        ):
            return True
        is_only_missing = current_mismatch == mismatch(value)
        if value.is_money and is_only_missing and _SPEAKS_OF_TOTAL.search(draft_value.text):
            detail = f"{value.written} is not in the evidence, and does not follow from its amounts; show the working"
            self._mismatches[draft_value] = mismatch(value, "WRONG_SUM", detail)
        return False


def _find_dates_just_before(time: DraftValue) -> list[Value]:
    """Return the dates that stand right before a time in its sentence, as in "May 3 at 7 pm"."""
    dates = [value for value in values(time.text) if value.days]
    return [date for date in dates if 0 < time.value.start - date.end <= DATE_TO_TIME_CHARS]


def _are_joined(one: DraftValue, other: DraftValue) -> bool:
    """Return whether only a comma or "and" parts two values, as in "2 hours and 30 minutes"."""
    if one.unit_position != other.unit_position:
        return False
    first, second = sorted((one.value, other.value), key=lambda value: value.start)
    return one.text[first.end : second.start].strip(" ,") in _JOINING_WORDS
