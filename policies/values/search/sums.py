"""Searches for a way to work a number out from others, and stops before a find could be chance.

With enough operands a search could produce any number. So it stops once it has produced 12% of the
whole numbers near the wanted one, or 4% of the amounts with cents. Near means within half of its
size: for $200, it gives up after more than 24 other whole amounts between $100 and $300.

The results that the evidence's shape suggests have an allowance of their own, of the same size. If
the sentence seems to misquote a price, the blind search's allowance falls to under 2%.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from hindgate.policies.values.rounding import is_fair_rounding, tolerance
from hindgate.policies.values.value import Value

MOST_CANDIDATES = 30_000
MOST_OPERANDS = 96
# The search ends when it has produced this share of the numbers near the wanted one, at that one's
# precision.
_CHANCE_FOR_WHOLE_NUMBERS = 0.12
_CHANCE_WITH_CENTS = 0.04
_ALLOWANCE_FACTOR_IF_MISQUOTED = 0.15
_FEWEST_STEPS_EACH_WAY = 20
_LONGEST_RUN = 12
_ROUND_SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, MOST_OPERANDS)
_PLUS_ONLY = (1,)
_PLUS_OR_MINUS = (1, -1)


def cents(amount: Decimal) -> int:
    """Return an amount in whole hundredths without its sign, in which the search is exact."""
    return int((abs(amount) * 100).to_integral_value("ROUND_HALF_UP"))


@dataclass(frozen=True)
class Operands:
    """What a number may be made of, likeliest first. Amounts are in hundredths.

    Attributes:
        amounts: The amounts of the draft and the evidence, to be combined freely.
        earlier: The draft's amounts before the number, nearest first.
        later: The draft's amounts after the number, nearest first.
        totals: The totals of the records that are named beside the number.
        factors: Counts and other multipliers.
        shares: Percentages, as fractions.
        likely_results: Whole results that the shape of the evidence suggests.
        seems_misquoted: Whether the sentence seems to quote a price of the evidence wrongly.
    """

    amounts: Sequence[int]
    earlier: Sequence[int] = ()
    later: Sequence[int] = ()
    totals: Sequence[int] = ()
    factors: Sequence[float] = ()
    shares: Sequence[float] = ()
    likely_results: Sequence[int] = ()
    seems_misquoted: bool = False

    def without(self, excluded: int) -> "Operands":
        """Return a copy without the amount `excluded`, so that an outdated figure is no operand.

        The copy has no likely results either.
        """
        return replace(self, amounts=[amount for amount in self.amounts if amount != excluded], likely_results=())


def _products(amounts: Iterable[int], factors: Sequence[float]) -> Iterator[int]:
    """Yield each amount times each factor, rounded to a whole number."""
    return (int(amount * factor + 0.5) for amount in amounts for factor in factors)


def _sums(amounts: Sequence[int], count: int, signs: Sequence[int] = _PLUS_OR_MINUS) -> Iterator[int]:
    """Yield every total of `count` amounts, added or subtracted as `signs` allow, unsigned."""
    for first, *others in itertools.combinations(amounts, count):
        totals = [first]
        for other in others:
            totals = [total + sign * other for total in totals for sign in signs]
        yield from map(abs, totals)


def _candidates(operands: Operands, signs: Sequence[int]) -> Iterator[int]:
    """Yield the results that the operands can make, likeliest first and with repeats.

    Totals and running sums come first. Then each round combines more of the amounts, and a
    combination of more operands draws on fewer of them.
    """
    amounts = operands.amounts[:MOST_OPERANDS]
    factors = operands.factors
    divisions = [1 / factor for factor in factors[:2]]
    percentage_factors = [factor for share in operands.shares for factor in (share, 1 + share, 1 - share)]

    yield from operands.totals
    yield from _sums(amounts[:2], 2, signs)
    earlier = operands.earlier
    for run in (earlier, operands.later, earlier[1:], earlier[2:], earlier[::2], earlier[1::2]):
        yield from itertools.accumulate(run[:_LONGEST_RUN])

    for size in _ROUND_SIZES:
        in_round = amounts[:size]
        top_half = amounts[: size // 2 + 1]
        top_third = amounts[: min(size // 3 + 1, 12)]
        yield from in_round
        yield from _products(in_round, factors[:size])
        yield from _sums(in_round, 2, signs)
        yield from _products(top_half, percentage_factors)
        yield from _products(top_half[:4], divisions)
        yield from _products(_sums(top_half[:12], 2, signs), factors[:2])
        yield from _sums(top_third, 3, signs)
        for multiple in _products(top_third, factors[:2]):
            yield from (abs(multiple + sign * amount) for amount in top_third for sign in signs)
        yield from _sums(top_third[:8], 4, signs)
        if size >= len(amounts) * 3:  # even the top third had every amount
            return


def can_derive(value: Value, operands: Operands, *, may_subtract: bool) -> bool:
    """Return whether a number is a sum, difference, multiple, part or percentage of the operands.

    It is False too if the search first makes so many nearby numbers that a find could be chance.
    """
    wanted = cents(value.amount)
    has_cents = wanted % 100 != 0
    step = 1 if has_cents else 100
    reach = max(wanted // 2, _FEWEST_STEPS_EACH_WAY * step)
    low = max(0, wanted - reach)
    high = wanted + reach
    chance = _CHANCE_WITH_CENTS if has_cents else _CHANCE_FOR_WHOLE_NUMBERS
    allowed_misses = (high - low) / step * chance
    slack = cents(tolerance(value))

    # The likely results have an allowance of their own.
    likely = [
        result for result in dict.fromkeys(operands.likely_results) if low <= result <= high and not result % step
    ]
    if wanted in likely[: int(allowed_misses)]:
        return True

    if operands.seems_misquoted:
        allowed_misses *= _ALLOWANCE_FACTOR_IF_MISQUOTED
    cost_of_miss = max(1, 2 * slack / step)  # a rounded figure is easier to hit
    misses: set[int] = set()
    signs = _PLUS_OR_MINUS if may_subtract else _PLUS_ONLY
    for candidate in itertools.islice(_candidates(operands, signs), MOST_CANDIDATES):
        if not low <= candidate <= high:
            continue
        is_close = abs(candidate - wanted) <= slack
        if is_close and (not slack or is_fair_rounding(value, Decimal(candidate) / 100)):
            return True
        if slack or not candidate % step:
            misses.add(candidate)
            if len(misses) * cost_of_miss > allowed_misses:
                return False
    return False


def follows_from_named_record(value: Value, record_amount: Value, operands: Operands) -> bool:
    """Return whether a figure that is another record's also follows from the named record's own.

    `record_amount` is the amount of the record that the draft names. The figure may be a simple
    multiple, sum or difference of that and the draft's nearest figures. This would be a
    coincidence, so it is believed only of whole amounts.
    """
    wanted = cents(value.amount)
    base = cents(record_amount.amount)
    nearest = [amount for amount in (*operands.earlier[:3], *operands.later[:3]) if amount != wanted]
    results = {base, *operands.totals}
    results.update(abs(base + sign * amount) for amount in nearest for sign in _PLUS_OR_MINUS)
    results.update(_products([base, *nearest[:1]], operands.factors[:3]))
    results.update(_sums(nearest[:2], 2))
    results.update(itertools.accumulate(operands.earlier[:_LONGEST_RUN]))
    repeats_previous_amount = wanted in operands.earlier[:1]
    return wanted % 100 == 0 and wanted in results and not repeats_previous_amount
