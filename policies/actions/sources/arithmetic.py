"""Looks for a calculation that gives an amount, from the figures that bear on its call.

Enough numbers add up to anything. So the likeliest calculations are tried first, and the search
gives up once its results would explain too many of the amounts near the one in question.
"""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from hindgate.core.text.json_records import Record
from hindgate.policies.actions.sources import ids
from hindgate.policies.actions.sources.arguments import Argument
from hindgate.policies.actions.sources.figures import CENTS_IN_A_UNIT, Figure, ids_of, is_count

_CENT = Decimal("0.01")
_HALF = Decimal(50)
_LARGEST = Decimal(10) ** 15
_MOST_OPERANDS = 40
_MOST_FACTORS = 8
_MOST_BILLS = 24
_MOST_LINES_TO_CHOOSE_FROM = 8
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
        self._arguments = arguments
        self._figures = [figure for figure in figures if 0 < figure.size < _LARGEST]
        self._in_cents = in_cents
        self._money = [figure for figure in self._figures if figure.kind == "money" or self._is_said(figure)]
        self._ids_of = functools.cache(ids_of)
        self._call_ids = {ids.bare(argument.value) for argument in arguments if argument.kind == "id"}

    def give(self, amount: Decimal) -> bool:
        """Return whether a calculation gives the amount, and is unlikely to do so by chance."""
        if amount >= _LARGEST:
            return False
        results: set[Decimal] = set()
        for more_results in self._results_by_likelihood:
            results |= more_results
            if amount in results:
                return _share_explained(amount, results) <= _MOST_EXPLAINED
        return False

    @functools.cached_property
    def _results_by_likelihood(self) -> list[set[Decimal]]:
        """The results of each kind of calculation, from the likeliest kind to the least likely."""
        related = _first(self._size(figure) for figure in self._money if self._is_related(figure))
        fees = _first(self._size(figure) for figure in self._money if figure.origin in ("instructions", "memory"))
        every_amount = _first([*related, *map(self._size, self._money)])
        call_counts = self._counts_in_call()
        counts = _first([*call_counts, *self._counts_in_sources()], _MOST_FACTORS)
        stated_percentages = [figure.size for figure in self._figures if figure.kind == "percentage"]
        percentages = _first([_HALF, *stated_percentages], _MOST_FACTORS)

        bills = _first(self._bills(), _MOST_BILLS)
        totals = {*bills, *_products(bills, call_counts)}
        charges = {*fees, *_products(fees, call_counts)}
        operands = {*bills, *related, *fees}
        multiples = _products(_first([*bills, *related, *fees]), counts)
        return [
            totals | charges,
            _sums_and_differences(totals, charges) | _sums_and_differences(bills, bills),
            multiples | _with_percentages(operands, percentages),
            _sums_and_differences(operands, operands) | set(self._sums_of_some_lines()),
            _products(every_amount, counts) | _with_percentages(every_amount, percentages),
            _sums_and_differences(every_amount, every_amount),
            _sums_and_differences(_first(totals | multiples), operands),
            _with_percentages(_first(multiples | _sums_and_differences(related, related), 200), percentages),
            _sums_and_differences(_first(_sums_and_differences(related, related), 200), operands),
        ]

    def _size(self, figure: Figure) -> Decimal:
        """Return a figure's size in units."""
        return figure.size / CENTS_IN_A_UNIT if self._in_cents and figure.may_be_cents else figure.size

    @staticmethod
    def _is_said(figure: Figure) -> bool:
        """Return whether a figure is a bare number of the customer's, who may leave out the currency."""
        return figure.kind == "number" and figure.origin == "user"

    def _is_related(self, figure: Figure) -> bool:
        """Return whether a figure is the customer's, the call's record's, or in one that it names."""
        if figure.origin in ("user", "record"):
            return True
        return any(self._ids_of(holder) & self._call_ids for holder in figure.holders)

    def _counts_in_call(self) -> list[Decimal]:
        """Return the call's own small numbers, and the lengths of its lists, such as of passengers."""
        numbers = [
            Decimal(str(argument.value))
            for argument in self._arguments
            if argument.kind == "other" and not isinstance(argument.value, str)
        ]
        lengths = Counter(argument.keys for argument in self._arguments).values()
        return _first(filter(is_count, [*numbers, *map(Decimal, lengths)]), _MOST_FACTORS)

    def _counts_in_sources(self) -> list[Decimal]:
        """Return the quantities that the customer gave, and those of the records that bear on the call."""
        counts = [figure for figure in self._figures if figure.kind == "count" or self._is_said(figure)]
        counts.sort(key=lambda figure: not self._is_related(figure))
        sizes = [figure.size for figure in counts]
        for figure in filter(self._is_related, self._money):
            members = Counter(child.name for child in figure.holders[0].children if child.is_member)
            sizes += map(Decimal, members.values())
        return list(filter(is_count, sizes))

    def _bills(self) -> Iterator[Decimal]:
        """Yield the total of the things that the call lists, then of each related list of lines."""
        ids_by_list: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for argument in self._arguments:
            if argument.kind == "id":
                ids_by_list[argument.keys].append(ids.bare(argument.value))
        prices = self._prices_by_label_and_id()
        for listed_ids, prices_by_id in itertools.product(ids_by_list.values(), prices.values()):
            choices = itertools.product(*(prices_by_id.get(id, ()) for id in listed_ids))
            yield from (sum(choice, Decimal(0)) for choice in itertools.islice(choices, _MOST_FACTORS))
        for lines in self._lists_of_lines():
            yield sum(lines, Decimal(0))

    def _prices_by_label_and_id(self) -> dict[str, dict[str, list[Decimal]]]:
        """Return the amounts of each record that the call names, alone and times its quantity.

        An amount is a record's if it is in that object, or in one directly inside it and in no list.
        """
        prices: dict[str, dict[str, list[Decimal]]] = defaultdict(lambda: defaultdict(list))
        for figure in self._money:
            record = figure.holders[-1]
            label = figure.label.removeprefix(record.name)
            if not self._ids_of(record) & self._call_ids and not record.is_member and len(figure.holders) > 1:
                record = figure.holders[-2]
                label = figure.label
            for id in self._ids_of(record) & self._call_ids:
                prices[label][id] = _first([*prices[label][id], self._line_total(figure), self._size(figure)])
        return prices

    def _lists_of_lines(self) -> list[list[Decimal]]:
        """Return the line totals of each list in the related records, such as an order's items."""
        lines: dict[tuple[Record, str], list[Decimal]] = defaultdict(list)
        for figure in self._money:
            if figure.holders[-1].is_member and self._is_related(figure):
                lines[figure.holders[-2], figure.label].append(self._line_total(figure))
        return list(lines.values())[:_MOST_BILLS]

    def _line_total(self, price: Figure) -> Decimal:
        """Return a price times the quantity in the same object, or the price if that has none."""
        return self._size(price) * self._quantities.get(price.holders[-1], 1)

    @functools.cached_property
    def _quantities(self) -> dict[Record, Decimal]:
        """The count in each member of a list that has one."""
        counts = [figure for figure in self._figures if figure.kind == "count" and figure.holders[-1].is_member]
        return {count.holders[-1]: count.size for count in counts}

    def _sums_of_some_lines(self) -> Iterator[Decimal]:
        """Yield the sum of each choice among the lines of one short list."""
        for lines in self._lists_of_lines():
            if len(lines) <= _MOST_LINES_TO_CHOOSE_FROM:
                for count in range(1, len(lines)):
                    yield from (sum(choice, Decimal(0)) for choice in itertools.combinations(lines, count))


def _first(sizes: Iterable[Decimal], most: int = _MOST_OPERANDS) -> list[Decimal]:
    """Return the first few different sizes."""
    return list(dict.fromkeys(sizes))[:most]


def _products(amounts: Iterable[Decimal], counts: Sequence[Decimal]) -> set[Decimal]:
    """Return each amount times each count."""
    return {rounded for amount in amounts for count in counts for rounded in _in_whole_cents(amount * count)}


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
            results |= _in_whole_cents(result)
    return results


def _in_whole_cents(amount: Decimal) -> set[Decimal]:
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
