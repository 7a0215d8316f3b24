"""Works out durations from dates and times, and dates from durations."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal

from dateutil.relativedelta import relativedelta

from hindgate.policies.values import dates
from hindgate.policies.values.measures import seconds
from hindgate.policies.values.sources import Known
from hindgate.policies.values.value import Value

_MOST = 12
_DAY = 24 * 60
_NEXT_DAY = re.compile(
    r"tomorrow|yesterday|overnight|\+1\b|\b(?:next|following|previous) (?:day|morning)"
    r"|\bday (?:after|before|later|earlier)",
    re.IGNORECASE,
)


class Calendar:
    """The dates and times that a draft shows, with today's and the latest of the evidence."""

    def __init__(self, draft: str, shown: Sequence[Value], known: Known) -> None:
        self._draft, self._known = draft, known
        recorded = known.by_kind["date"]
        present = [each.value for each in recorded if known.item[each].origin in ("clock", "instructions")]
        self._years = [
            year for value in (*shown, *present, *(e.value for e in recorded)) for year, _, _ in value.days if year
        ]
        self._today = self._days(present)[:2]
        self._shown = self._days(shown)
        self._recorded = self._days(each.value for each in recorded)
        self._times = [int(each.amount) for each in shown if each.kind == "time"]
        self._spans = [each for each in shown if each.kind == "number" and seconds(each.units)]

    def _days(self, values: Iterable[Value]) -> list[date]:
        found: dict[date, None] = {}
        for year, month, day in (reading for value in values for reading in value.days):
            with suppress(ValueError):
                found[date(year or next(iter(self._years), 2000), month, day)] = None
            if len(found) == _MOST:
                break
        return list(found)

    def has_weekday(self, value: Value, beside: Sequence[Value]) -> bool | None:
        """Whether the weekday is that of the date next to it, or else of a date in play. None when it cannot tell."""
        adjacent = [
            each for each in beside if each.days and -3 <= max(each.start - value.end, value.start - each.end) <= 2
        ]
        days = self._days(adjacent) or [*self._shown, *self._today, *self._recorded[:2]]
        if self._years and any(dates.WEEKDAYS[day.weekday()] in value.wants for day in days):
            return True
        return False if adjacent and (self._today or adjacent[0].days[0][0]) else None

    def has_date(self, value: Value) -> bool:
        """Whether the date lies a stated time before or after a known one."""
        spans = [*self._spans, *(each.value for each in self._known.by_kind["number"] if each.value.units)]
        steps = list(dict.fromkeys(step for span in spans for step in _steps(span)))[:4]
        if _NEXT_DAY.search(self._draft):
            steps.append(relativedelta(days=1))
        for start, step in itertools.product([*self._shown, *self._today, *self._recorded[:2]], steps):
            with suppress(ValueError, OverflowError):
                if any(value.wants & dates.day_forms(d.year, d.month, d.day) for d in (start + step, start - step)):
                    return True
        return False

    def has_duration(self, value: Value, following: Value | None, previous: Value | None) -> bool:
        """Whether it is the time between two dates or times. "2 hours 30 minutes" is read as one."""
        size = seconds(value.units)
        if not size:
            return False
        minutes = value.size * size / 60
        for other in (following, previous):
            if other and (theirs := seconds(other.units)) and theirs != size:
                minutes += other.size * theirs / 60
                size = min(size, theirs)
        slack = size / 60 * value.step if value.rough else Decimal(0)
        if size >= 86400:
            return any(abs(gap - value.size) <= bool(value.rough) for gap in self._whole(value))
        return any(abs(gap - minutes) <= slack for gap in self._minutes())

    def _whole(self, value: Value) -> Iterator[int]:
        days = (
            [*self._shown, *self._today] if len(self._shown) > 1 else [*self._shown, *self._today, *self._recorded[:6]]
        )
        for one, other in itertools.combinations(days, 2):
            gap, count = relativedelta(max(one, other), min(one, other)), abs((one - other).days)
            lengths = {"day": count, "week": count // 7, "month": gap.years * 12 + gap.months, "year": gap.years}
            yield from (lengths[unit] for unit in value.units if unit in lengths)

    def _minutes(self) -> Iterator[int]:
        recorded = [int(each.value.amount) for each in self._known.by_kind["time"]]
        for times, reach in ((self._times, 4), (recorded[: 0 if len(self._times) > 1 else 4 * _MOST], 2)):
            for index, one in enumerate(times):
                yield from ((other - one) % _DAY for other in times[index + 1 : index + reach])
        for day, other_day in itertools.combinations([*self._shown[:3], *self._today], 2):
            for start, end in itertools.product([*self._times[:3], *recorded[-1:]], repeat=2):
                yield abs((day - other_day).days * _DAY + start - end)


def _steps(span: Value) -> Iterator[relativedelta]:
    count = int(span.size)
    lengths = {"day": (count, 0), "week": (7 * count, 0), "month": (0, count), "year": (0, 12 * count)}
    lengths["hour"] = (0 if count % 24 else count // 24, 0)
    for days, months in (lengths[unit] for unit in span.units if unit in lengths):
        if days or months:
            yield relativedelta(days=days, months=months)
