"""Looks for a calculation that gives an amount, from the figures that bear on its call.

Enough numbers add up to anything. So the likeliest calculations are tried first, and the search
gives up once its results would explain too many of the amounts near the one in question.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal

from hindgate.policies.actions.sources.arguments import Argument
from hindgate.policies.actions.sources.figures import Figure, first
from hindgate.policies.actions.sources.operands import MOST_OPERANDS, Operands
from hindgate.policies.actions.sources.shares import Share, find_shares

LARGEST = Decimal(10) ** 15
_CENT = Decimal("0.01")
_MOST_RESULTS_TO_GO_ON_FROM = 200
_MOST_EXPLAINED = Decimal("0.1")  # the share of nearby amounts that the search may explain
_NEARBY = Decimal("0.25")  # how far from an amount is near it, as a share of it
_FEWEST_NEARBY_STEPS = 25


class Calculations:
    """The amounts that can be worked out for one call.

    Args:
        arguments: All the call's texts and numbers.
        in_cents: Whether to take whole numbers of no known unit for cents.
    """

    def __init__(self, figures: Sequence[Figure], arguments: Sequence[Argument], in_cents: bool) -> None:
        usable = [figure for figure in figures if 0 < figure.size < LARGEST]
        self._results: list[set[Decimal]] = []
        self._untried = _results_by_likelihood(usable, arguments, in_cents)

    def give(self, amount: Decimal) -> bool:
        """Return whether a calculation gives the amount, and is unlikely to do so by chance."""
        if amount >= LARGEST:
            return False
        results: set[Decimal] = set()
        for more_results in self._results_so_far_and_more():
            results |= more_results
            if _share_explained(amount, results) > _MOST_EXPLAINED:
                return False
            if amount in results:
                return True
        return False

    def _results_so_far_and_more(self) -> Iterator[set[Decimal]]:
        """Yield the results of each kind of calculation, which is made once and only if needed."""
        yield from self._results
        for results in self._untried:
            self._results.append(results)
            yield results


def _results_by_likelihood(
    figures: Sequence[Figure], arguments: Sequence[Argument], in_cents: bool
) -> Iterator[set[Decimal]]:
    """Yield the results of each kind of calculation, from the likeliest kind to the least likely."""
    given = Operands(figures, arguments, in_cents)
    bills, related, fees, every_amount = given.bills, given.related, given.fees, given.every_amount
    shares = find_shares(figures)

    totals = {*bills, *_products(bills, given.call_counts)}
    charges = {*fees, *_products(fees, given.call_counts)}
    yield totals | charges

    changes = set(given.changes_of_price())
    yield changes
    yield _sums_and_differences(totals, charges) | _sums_and_differences(bills, bills)

    portions = _portions([*changes, *given.prices], shares.likeliest)
    measured = {cents for amount in given.prices_times_measures() for cents in in_whole_cents(amount)}
    yield portions | _portions(given.recurring, shares.between_dates) | measured

    operands = {*bills, *related, *fees}
    multiples = _products(first([*bills, *related, *fees], MOST_OPERANDS), given.counts)
    yield multiples | _with_percentages(operands, given.percentages)
    yield _sums_and_differences(operands, operands) | set(given.sums_of_some_lines(only_related=True))
    yield _products(every_amount, given.counts) | _with_percentages(every_amount, given.percentages)
    yield _sums_and_differences(every_amount, every_amount)
    yield _portions(given.prices, shares.others) | _by_rounded_rate(given.prices, shares.likeliest)
    yield _sums_and_differences(first(totals | multiples, MOST_OPERANDS), operands)

    pairs = _sums_and_differences(related, related)
    yield _with_percentages(first(multiples | pairs, _MOST_RESULTS_TO_GO_ON_FROM), given.percentages)
    yield _sums_and_differences(first(pairs, _MOST_RESULTS_TO_GO_ON_FROM), operands)

    yield set(given.sums_of_some_lines(only_related=False))

    lots = {*bills, *_products(given.prices, given.counts), *_sums_and_differences(given.prices, given.prices)}
    yield _portions(lots, shares.likeliest) | _sums_and_differences(portions | measured, [*fees, *given.prices])
    yield _products(given.unnamed, given.counts) | _sums_and_differences(given.unnamed, related)
    yield _portions(lots, shares.others) | _portions(given.unnamed, shares.likeliest)
    stated_parts = _portions(given.prices, [Share(percentage, Decimal(100)) for percentage in given.percentages[1:]])
    yield _sums_and_differences(stated_parts, given.prices)


def _portions(amounts: Iterable[Decimal], shares: Sequence[Share]) -> set[Decimal]:
    """Return each share of each amount."""
    exact = (amount * share.part / share.whole for amount in amounts for share in shares)
    return {rounded for portion in exact for rounded in in_whole_cents(portion)}


def _by_rounded_rate(amounts: Iterable[Decimal], shares: Sequence[Share]) -> set[Decimal]:
    """Return each share of each amount, from a rate that is rounded first: 13 days at 0.67."""
    pairs = itertools.product(amounts, shares)
    return {(amount / share.whole).quantize(_CENT, ROUND_HALF_UP) * share.part for amount, share in pairs}


def _products(amounts: Iterable[Decimal], counts: Sequence[Decimal]) -> set[Decimal]:
    """Return each amount times each count."""
    return {rounded for amount in amounts for count in counts for rounded in in_whole_cents(amount * count)}


def _sums_and_differences(firsts: Iterable[Decimal], seconds: Iterable[Decimal]) -> set[Decimal]:
    """Return the sum of each pair of one first and one second amount, and their difference."""
    pairs = itertools.product(firsts, seconds)
    return {result for first, second in pairs for result in (first + second, abs(first - second))}


def _with_percentages(amounts: Iterable[Decimal], percentages: Sequence[Decimal]) -> set[Decimal]:
    """Return each percentage of each amount, and the amount with that added or taken off."""
    results = set()
    for amount, percentage in itertools.product(amounts, percentages):
        part = amount * percentage / 100
        for result in (part, amount + part, abs(amount - part)):
            results |= in_whole_cents(result)
    return results


def in_whole_cents(amount: Decimal) -> set[Decimal]:
    """Return an amount rounded down and rounded up to a cent, since businesses differ in that."""
    cents = amount / _CENT
    return {cents.to_integral_value(rounding) * _CENT for rounding in (ROUND_FLOOR, ROUND_CEILING)}


def _share_explained(amount: Decimal, results: set[Decimal]) -> Decimal:
    """Return the share of the amounts near this one that are among the results.

    If the amount is a whole number, only whole numbers are counted.
    """
    step = Decimal(1) if amount % 1 == 0 else _CENT
    reach = max(amount * _NEARBY, step * _FEWEST_NEARBY_STEPS)
    explained = [result for result in results if abs(result - amount) <= reach and result % step == 0]
    return len(explained) * step / (2 * reach)
