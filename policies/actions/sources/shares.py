"""Finds the shares of a price that the sources suggest: 4 days of 30, 2 pallets of 14, or a third."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from hindgate.policies.actions.sources.figures import Figure, by_record, first, is_count

_DAY = Decimal(24 * 60 * 60)
_MONTH = 30 * _DAY
_DAYS_OF_A_MONTH = Decimal(30)
_DAYS_OF_OTHER_PERIODS = (Decimal(31), Decimal(365), Decimal(28))
_MONTHS_OF_A_YEAR = Decimal(12)
_MOST_OF_A_KIND = 6
_MOST_DATES_OF_A_RECORD = 4


class Share(NamedTuple):
    """A part of a whole, such as 4 days of 30."""

    part: Decimal
    whole: Decimal

    @property
    def rest(self) -> "Share":
        """What is left of the whole, such as the 26 days that were not used."""
        return Share(self.whole - self.part, self.whole)


class _Span(NamedTuple):
    """The days between two dates of one record or message, as ordinals."""

    start: Decimal
    end: Decimal


class Shares(NamedTuple):
    """The shares that the sources suggest.

    Attributes:
        likeliest: Those whose part was asked for, or that one record gives with its whole.
        between_dates: The days between two dates, as a share of a month.
        others: What is left of the likeliest, parts of other periods, and one of several.
    """

    likeliest: list[Share]
    between_dates: list[Share]
    others: list[Share]


def find_shares(figures: Sequence[Figure]) -> Shares:
    """Return the shares that the figures suggest. Of each kind, the earlier figures are taken."""
    asked = [figure for figure in figures if figure.is_asked]
    on_record = [figure for figure in figures if figure.is_on_record]
    spans = first(_spans(on_record), _MOST_OF_A_KIND)
    asked_days = _first(_days(asked))
    recorded_days = _first(_days(on_record))
    asked_counts = _first(_counts(asked))

    likeliest = [
        *_shares(asked_days, [_DAYS_OF_A_MONTH]),
        *_shares(_months(asked), [_MONTHS_OF_A_YEAR]),
        *_shares([Decimal(1)], _first(figure.size for figure in asked if figure.kind == "denominator")),
        *_within_one_record([*asked, *on_record]),
    ]
    between_dates = _shares(_lengths(_spans(asked)) or _lengths(spans), [_DAYS_OF_A_MONTH])
    others = [
        *(share.rest for share in likeliest),
        *between_dates,
        *_shares([Decimal(1)], asked_counts),
        *_shares(asked_days, [*recorded_days, *_lengths(spans), *_DAYS_OF_OTHER_PERIODS]),
        *_shares(asked_counts, _first(_counts(on_record))),
        *_shares(recorded_days, [_DAYS_OF_A_MONTH]),
        *_left_of_spans(spans, figures),
    ]
    return Shares(likeliest, between_dates, list(dict.fromkeys(others)))


def _first(sizes: Iterable[Decimal]) -> list[Decimal]:
    return first(sizes, _MOST_OF_A_KIND)


def _shares(parts: Iterable[Decimal], wholes: Iterable[Decimal]) -> list[Share]:
    """Return each part of each whole that is larger."""
    return [Share(part, whole) for part, whole in itertools.product(parts, wholes) if 0 < part < whole]


def _days(figures: Iterable[Figure]) -> list[Decimal]:
    """Return the length in days of each period that is given in a unit shorter than a month."""
    return [figure.size * figure.unit_seconds / _DAY for figure in figures if 0 < figure.unit_seconds < _MONTH]


def _months(figures: Iterable[Figure]) -> list[Decimal]:
    return _first(figure.size for figure in figures if figure.unit_seconds == _MONTH)


def _counts(figures: Iterable[Figure]) -> list[Decimal]:
    """Return the numbers that may count something, such as sessions or instalments."""
    return [figure.size for figure in figures if figure.kind in ("count", "number") and is_count(figure.size)]


def _within_one_record(figures: Sequence[Figure]) -> list[Share]:
    """Return both shares of each message or object that has just two counts: 3 used of 10."""
    shares = []
    for group in by_record(figures):
        counts = set(_counts(group))
        bears_on_a_price = any(figure.kind == "money" or figure.is_asked or figure.unit_seconds for figure in group)
        if len(counts) == 2 and bears_on_a_price:
            share = Share(min(counts), max(counts))
            shares += [share, share.rest]
    return first(shares, _MOST_OF_A_KIND)


def _spans(figures: Iterable[Figure]) -> Iterator[_Span]:
    """Yield the span from each date to the next in the same object or message."""
    for group in by_record(figure for figure in figures if figure.kind == "date"):
        days = sorted({figure.size for figure in group})
        if len(days) <= _MOST_DATES_OF_A_RECORD:
            yield from itertools.starmap(_Span, itertools.pairwise(days))


def _lengths(spans: Iterable[_Span]) -> list[Decimal]:
    """Return the days of each span, without its last day and with it."""
    return _first(span.end - span.start + last_day for span in spans for last_day in (0, 1))


def _left_of_spans(spans: Sequence[_Span], figures: Sequence[Figure]) -> Iterator[Share]:
    """Yield the used and the unused share of each span, as of today or of a day that was asked for."""
    dates = [figure for figure in figures if figure.kind == "date"]
    days = _first(figure.size for figure in dates if figure.is_asked or figure.origin == "clock")
    for span, day in itertools.product(spans, days):
        if span.start < day < span.end:
            for share in _shares(_lengths([_Span(day, span.end)]), _lengths([span])):
                yield from (share, share.rest)
