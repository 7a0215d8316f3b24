"""Computes the workings that have dates or times, such as `May 9 = 2031-05-02 + 7 days`."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from hindgate.policies.values.arithmetic.periods import in_minutes, shift_both_ways
from hindgate.policies.values.measures import MINUTES_PER_DAY, SECONDS_PER_DAY, Units, unit_seconds
from hindgate.policies.values.parsers import dates
from hindgate.policies.values.value import Value

_MINUTE_AND_HOUR_SECONDS = (60, 3600)


def measure_gaps(one: Value, other: Value, *, units: Units) -> Iterator[Decimal]:
    """Yield each length that the gap between two dates, or two times, may have in `units`.

    If those are no unit of time, as when the figure's language is not read, dates give days, and
    times give both minutes and hours.
    """
    likely_units: Sequence[Decimal | int]
    if one.kind == "time":
        same_day_gap = abs(one.amount - other.amount)
        gaps_in_minutes = [same_day_gap, MINUTES_PER_DAY - same_day_gap]
        likely_units = _MINUTE_AND_HOUR_SECONDS
    else:
        gaps_in_minutes = [
            Decimal(abs(day - other_day).days * MINUTES_PER_DAY)
            for day in dates.real_dates(one.days)
            for other_day in dates.real_dates(other.days)
        ]
        likely_units = [SECONDS_PER_DAY]
    if seconds_per_unit := unit_seconds(units):
        likely_units = [seconds_per_unit]
    yield from (gap * 60 / unit for gap in gaps_in_minutes for unit in likely_units)


def shift_gives(value: Value, start: Value, periods: Sequence[Value], working: str) -> bool:
    """Return whether a date or time, moved by each period of a working in turn, gives the value."""
    if start.kind == "time":
        result_forms = _shift_time(start, periods, working)
    else:
        result_forms = _shift_date(start, periods, working)
    if value.kind == "number" and not value.is_money:
        # A date or time in a form that code cannot read is left as a number: its day, or its hour.
        return f"part {value.size:f}" in result_forms
    return not value.wanted_forms.isdisjoint(result_forms)


def _is_subtracted(period: Value, working: str) -> bool:
    """Return whether a minus stands before a period in the working."""
    return period.amount < 0 or working[: period.start].rstrip().endswith("-")


def _shift_time(start: Value, periods: Sequence[Value], working: str) -> set[str]:
    """Return the forms of a time after the working's periods are added to it or taken from it."""
    shift = sum(-in_minutes(period) if _is_subtracted(period, working) else in_minutes(period) for period in periods)
    hour, minute = divmod(int(start.amount + shift) % MINUTES_PER_DAY, 60)
    return {f"time {hour}:{minute:02}", f"clock {hour % 12}:{minute:02}", f"part {hour}", f"part {hour % 12 or 12}"}


def _shift_date(start: Value, periods: Sequence[Value], working: str) -> set[str]:
    """Return the forms of a date after the working's periods are added to it or taken from it."""
    days = dates.real_dates(start.days)
    for period in periods:
        goes_back = _is_subtracted(period, working)
        days = [shifted for day in days for shifted in shift_both_ways(day, period) if (shifted < day) == goes_back]
    return {form for day in days for form in (*dates.date_forms(day), f"part {day.day}")}
