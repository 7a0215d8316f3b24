"""Works out durations from dates and times, and dates and times from durations."""

import itertools
import math
import re
from calendar import monthrange
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from hindgate.policies.values.arithmetic import periods
from hindgate.policies.values.arithmetic.periods import in_minutes
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.evidence.record_names import find_phrases
from hindgate.policies.values.evidence.relevance import Relevance
from hindgate.policies.values.evidence.today import Today
from hindgate.policies.values.measures import MINUTES_PER_DAY, SECONDS_PER_DAY, unit_seconds
from hindgate.policies.values.parsers import dates
from hindgate.policies.values.parsers.text_values import values
from hindgate.policies.values.value import Value

_MOST_STARTING_POINTS = 12
_MOST_RECORDED_TIMES = 48
_STAND_IN_YEAR = 2000  # a leap year, so that February 29 exists
_WEEKEND_DAYS = 2
_WEEK_DAYS = 7
_MONTH_DAYS = 31
_ONE_DAY = Value("number", "1 day", amount=Decimal(1), units=frozenset(["day"]))
_ONE_DAY_AWAY = re.compile(
    r"tomorrow|yesterday|overnight|\+1\b|\b(?:next|following|previous) (?:day|morning)"
    r"|\bday (?:after|before|later|earlier)",
    re.IGNORECASE,
)


class _Period(NamedTuple):
    """A duration, and the name of the field that has it ("" if it is in no record)."""

    length: Value
    field: str = ""


def _are_adjacent(one: Value, other: Value) -> bool:
    """Return whether two values are at most two characters apart, as in "Monday, May 5"."""
    gap = max(one.start - other.end, other.start - one.end)
    return -3 <= gap <= 2


def _falls_on(day: date, weekday: Value) -> bool:
    return dates.WEEKDAYS[day.weekday()] in weekday.wanted_forms


def _gaps_to_next_times(times: Sequence[int], count: int) -> Iterator[int]:
    """Yield the minutes from each time of day to each of the next `count` times in the list."""
    for position, start in enumerate(times):
        for end in times[position + 1 : position + 1 + count]:
            yield (end - start) % MINUTES_PER_DAY


class DateArithmetic:
    """Tells whether a date, time, weekday or duration follows from those that are known.

    It starts from today, from the evidence, and from the draft's `verified` values.
    """

    def __init__(self, draft: str, verified: Sequence[Value], index: EvidenceIndex, relevance: Relevance) -> None:
        """Gather the days, times and periods that arithmetic for a draft may start from.

        `verified` are the draft's own values that are known to be right so far.
        """
        self._draft = draft
        self._index = index
        self._relevance = relevance
        self._today = Today(index)
        self._draft_days = self._resolve_days(verified)
        self._draft_times = [int(value.amount) for value in verified if value.kind == "time"]
        self._draft_periods = [value for value in verified if in_minutes(value)]
        recorded_dates = (entry.value for entry in index.by_kind["date"] if index.item_of[entry].origin != "clock")
        self._recorded_days = self._resolve_days(recorded_dates)
        self._user_days = self._resolve_days(index.values_from_user("date")[:1])

    def _resolve_days(self, candidates: Iterable[Value]) -> list[date]:
        """Return the distinct days that the dates among some values may be, up to about a dozen.

        Where no year is known, `_STAND_IN_YEAR` is used.
        """
        distinct_days: dict[date, None] = {}
        for value in candidates:
            days = self._today.resolve(value)
            if not days:
                days = dates.real_dates((_STAND_IN_YEAR, month, day) for _, month, day in value.days)
            distinct_days |= dict.fromkeys(days)
            if len(distinct_days) >= _MOST_STARTING_POINTS:
                break
        return list(distinct_days)

    def _find_periods(self, sentence: str, min_minutes: int, below_minutes: float) -> list[_Period]:
        """Return the periods in a range of lengths that a sentence may count by.

        They are the draft's first four, then the evidence's three that share most words with it.
        """

        def is_in_range(value: Value) -> bool:
            return min_minutes <= in_minutes(value) < below_minutes

        in_draft = [_Period(value) for value in self._draft_periods if is_in_range(value)]
        entries = (entry for entry in self._index.by_kind["number"] if is_in_range(entry.value))
        best_entries = self._relevance.best(entries, sentence, limit=3)
        in_evidence = [_Period(entry.value, entry.label if entry.record else "") for entry in best_entries]
        return [*in_draft[:4], *in_evidence]

    def check_weekday(self, weekday: Value, sentence: str) -> bool | None:
        """Return whether a weekday is right, or None if that cannot be told.

        It is True if the date beside it falls on it or, with no such date, if a day under
        discussion does. It is False only if the date beside it, in a known year, does not.
        """
        adjacent_dates = [value for value in values(sentence) if value.days and _are_adjacent(value, weekday)]
        adjacent_days = [day for value in adjacent_dates for day in self._today.resolve(value)]
        if not adjacent_days:
            days = [day for day in self._days_under_discussion(sentence) if day.year != _STAND_IN_YEAR]
            return True if any(_falls_on(day, weekday) for day in days) else None
        if any(_falls_on(day, weekday) for day in adjacent_days):
            return True
        written_year, _, _ = adjacent_dates[0].days[0]
        return False if self._today.days or written_year else None

    def _days_under_discussion(self, sentence: str) -> list[date]:
        """Return the days that a lone weekday in a sentence may mean.

        They are the draft's, today, the evidence's latest and nearest, and those that lie one of
        the sentence's periods after today.
        """
        days = [*self._draft_days, *self._today.days, *self._recorded_days[:2]]
        days += [day for day in self._recorded_days if self._today.is_near(day, _WEEK_DAYS, _WEEK_DAYS)]
        sentence_periods = [value for value in values(sentence) if value in self._draft_periods]
        if _ONE_DAY_AWAY.search(sentence):
            sentence_periods.append(_ONE_DAY)
        for today in self._today.days[:1]:
            for period in sentence_periods:
                days += list(periods.shift_both_ways(today, period))[:1]
        return days

    def explains_date(self, value: Value, sentence: str) -> bool:
        """Return whether a date is a stated period from a known day, or a day that is described.

        The period must be one that the draft shows, or one of the three in the evidence that share
        most words with the sentence. A described day is a near day of the month that the evidence
        gives. If its weekday is written beside it, it may also be the coming weekday that the
        evidence names, or lie within two days of the user's date.
        """
        stated_periods = self._find_periods(sentence, MINUTES_PER_DAY, math.inf)
        if _ONE_DAY_AWAY.search(self._draft):
            stated_periods.append(_Period(_ONE_DAY))
        related_dates = self._relevance.best(self._index.by_kind["date"], sentence, limit=2)
        related_days = self._resolve_days(entry.value for entry in related_dates)
        starts = [*self._draft_days, *self._today.days, *self._recorded_days[:2], *related_days]
        for start, period in itertools.product(starts, stated_periods):
            for day in periods.shift_both_ways(start, period.length, period.field):
                if value.wanted_forms & dates.date_forms(day):
                    return True
        return any(
            self._is_expected_weekday(day, value, sentence) or self._is_stated_day_of_month(day)
            for day in self._today.resolve(value)
        )

    def _is_expected_weekday(self, day: date, written_date: Value, sentence: str) -> bool:
        """Return whether a date is written beside its weekday, and that day is to be expected.

        `day` is what `written_date` is taken to mean. It is expected if it is the coming weekday
        that the evidence names, or lies within two days of the user's date.
        """
        weekday = frozenset([dates.WEEKDAYS[day.weekday()]])
        if not any(value.wanted_forms == weekday and _are_adjacent(value, written_date) for value in values(sentence)):
            return False
        if self._today.is_near(day, days_before=0, days_after=_WEEK_DAYS) and self._index.items_giving(weekday):
            return True
        return any(abs(day - user_day).days <= _WEEKEND_DAYS for user_day in self._user_days)

    def _is_stated_day_of_month(self, day: date) -> bool:
        """Return whether the evidence names this day of the month ("on the first"), and it is near.

        Near means within a month before today or two after, or a month after a date of the draft.
        """
        is_near_today = self._today.is_near(day, days_before=_MONTH_DAYS, days_after=2 * _MONTH_DAYS)
        if not is_near_today and day - relativedelta(months=1) not in self._draft_days:
            return False
        day_numbers = {day.day}
        _, days_in_month = monthrange(day.year, day.month)
        if day.day == days_in_month:
            day_numbers.add(periods.LAST_DAY)
        return any(day_numbers & periods.find_days_of_month(source.text) for _, source in self._index.sources)

    def explains_time(self, time: Value, sentence: str) -> bool:
        """Return whether a time is a stated period from now, a draft's time or a record's."""
        phrases = find_phrases(sentence)
        record_times = [int(entry.value.amount) for entry in self._index.by_kind["time"] if entry.is_named_in(phrases)]
        starts = [*self._draft_times[:4], *self._today.minutes, *record_times][:_MOST_STARTING_POINTS]
        stated_periods = self._find_periods(sentence, 1, MINUTES_PER_DAY)
        for period, start, direction in itertools.product(stated_periods, starts, (1, -1)):
            minute_of_day = int(start + direction * in_minutes(period.length)) % MINUTES_PER_DAY
            hour, minute = divmod(minute_of_day, 60)
            if f"time {hour}:{minute:02}" in time.wanted_forms:
                return True
        return False

    def explains_duration(self, duration: Value, other_parts: Sequence[Value]) -> bool:
        """Return whether a number is the time between two known dates or times.

        `other_parts` are the values joined to it, so that "2 hours 30 minutes" is read as one. Such
        a whole also passes if the evidence has it. False for a number that is no duration.
        """
        smallest_unit = unit_seconds(duration.units)
        if not smallest_unit:
            return False
        total_minutes = in_minutes(duration)
        for part in other_parts:
            part_unit = unit_seconds(part.units)
            if part_unit and part_unit != smallest_unit:
                total_minutes += in_minutes(part)
                smallest_unit = min(smallest_unit, part_unit)
        has_several_parts = total_minutes != in_minutes(duration)
        if has_several_parts and total_minutes in self._recorded_durations():
            return True

        if smallest_unit >= SECONDS_PER_DAY:
            slack_units = 1 if duration.qualifier else 0
            return any(abs(gap - duration.size) <= slack_units for gap in self._gaps_between_days(duration))
        slack_minutes = smallest_unit / 60 * duration.step if duration.qualifier else Decimal(0)
        return any(abs(gap - total_minutes) <= slack_minutes for gap in self._gaps_between_times())

    def _recorded_durations(self) -> set[Decimal]:
        """Return the length in minutes of each current number of the evidence (0 for no period)."""
        return {in_minutes(entry.value) for entry in self._index.by_kind["number"] if entry in self._index.current}

    def _gaps_between_days(self, duration: Value) -> Iterator[int]:
        """Yield the gap between each two known days, in whole units of the duration, such as weeks.

        In days, also yield the wait from today until the weekday that the user named last.
        """
        if "day" in duration.units:
            user_weekdays = self._index.values_from_user("weekday")
            if user_weekdays and self._today.days:
                weekday_number = dates.WEEKDAYS.index(min(user_weekdays[0].wanted_forms))
                yield (weekday_number - self._today.days[0].weekday()) % _WEEK_DAYS

        days = [*self._draft_days, *self._today.days]
        if len(self._draft_days) < 2:
            days += self._recorded_days[:6]
        for one, other in itertools.combinations(days, 2):
            day_count = abs((one - other).days)
            gap = relativedelta(max(one, other), min(one, other))
            gap_by_unit = {
                "day": day_count,
                "week": day_count // _WEEK_DAYS,
                "month": gap.years * 12 + gap.months,
                "year": gap.years,
            }
            yield from (gap_by_unit[unit] for unit in duration.units if unit in gap_by_unit)

    def _gaps_between_times(self) -> Iterator[int]:
        """Yield the minutes between known times: on one day, from now, and across known days."""
        recorded_times = [int(entry.value.amount) for entry in self._index.by_kind["time"]]
        yield from _gaps_to_next_times(self._draft_times, count=3)
        if len(self._draft_times) < 2:
            yield from _gaps_to_next_times(recorded_times[:_MOST_RECORDED_TIMES], count=1)

        for now in self._today.minutes:
            for later in self._draft_times or recorded_times[:4]:
                yield (later - now) % MINUTES_PER_DAY

        days = [*self._draft_days[:3], *self._today.days]
        times = [*self._draft_times[:3], *(self._today.minutes or recorded_times[-1:])]
        for day, other_day in itertools.combinations(days, 2):
            for time, other_time in itertools.product(times, repeat=2):
                yield abs((day - other_day).days * MINUTES_PER_DAY + time - other_time)
