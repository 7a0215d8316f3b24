"""Sorts the figures of the sources into the prices, fees, counts and bills that bear on one call."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from hindgate.core.text.json_records import Record
from hindgate.policies.actions.sources import ids
from hindgate.policies.actions.sources.arguments import Argument
from hindgate.policies.actions.sources.figures import CENTS_IN_A_UNIT, Figure, by_record, first, ids_of, is_count

MOST_OPERANDS = 40
_HALF = Decimal(50)
_MOST_FACTORS = 8
_MOST_BILLS = 24
_MOST_LINES_TO_CHOOSE_FROM = 8
_MOST_PRICES = 12
_RECURRING = re.compile(r"month|recurring|subscription|\bplan|\brent\b|mensu|mensal|monat")


class Operands:
    """What a calculation for one call may start from. All amounts are in units.

    Args:
        arguments: All the call's texts and numbers.
        in_cents: Whether to take whole numbers of no known unit for cents.

    Attributes:
        related: The amounts that the customer gave, or that are in a record which the call names.
        fees: The amounts in the instructions and in memory.
        every_amount: The related amounts, and then all others.
        prices: The amounts of which a share may be due: the related ones, or all on record if no record is.
        recurring: Those of the prices whose names show that they are paid by the month.
        unnamed: The whole numbers of records that may be money, though no name says so.
        call_counts: The call's own small numbers, and the lengths of its lists.
        counts: Those, and then the quantities in the sources.
        percentages: A half, and then those in the sources.
        bills: The total of the things that the call lists, and of each related list of lines.
    """

    def __init__(self, figures: Sequence[Figure], arguments: Sequence[Argument], in_cents: bool) -> None:
        self._arguments = arguments
        self._figures = [figure for figure in figures if figure.origin != "call"]
        self._in_cents = in_cents
        self._money = [figure for figure in self._figures if figure.kind == "money" or self._is_said(figure)]
        self._ids_of = functools.cache(ids_of)
        self._call_ids = {ids.bare(argument.value) for argument in arguments if argument.kind == "id"}

        related = list(filter(self._is_related, self._money))
        self.related = self._sizes(related)
        self.fees = self._sizes([figure for figure in self._money if figure.origin in ("instructions", "memory")])
        self.every_amount = self._sizes([*related, *self._money])
        if not any(figure.is_on_record for figure in related):
            related += [figure for figure in self._money if figure.is_on_record]
        prices = [figure for figure in related if figure.kind == "money"]
        self.prices = self._sizes(prices)[:_MOST_PRICES]
        self.recurring = self._sizes([price for price in prices if _RECURRING.search(price.label)])[:_MOST_PRICES]
        numbers = [figure for figure in self._figures if figure.kind == "number" and figure.is_on_record]
        self.unnamed = self._sizes([*filter(self._is_related, numbers), *numbers])[:_MOST_FACTORS]
        self.call_counts = self._counts_in_call()
        self.counts = first([*self.call_counts, *self._counts_in_sources()], _MOST_FACTORS)
        stated_percentages = [figure.size for figure in self._figures if figure.kind == "percentage"]
        self.percentages = first([_HALF, *stated_percentages], _MOST_FACTORS)
        self.bills = first(self._bills(), _MOST_BILLS)

    def changes_of_price(self) -> Iterator[Decimal]:
        """Yield the difference in one field between two things that the call names, such as two plans."""
        prices_by_field: dict[str, dict[Record, Decimal]] = defaultdict(dict)
        for figure in self._money:
            if any(self._ids_of(holder) & self._call_ids for holder in figure.holders[-2:]):
                record = figure.holders[-1]
                prices_by_field[figure.label.removeprefix(record.name)][record] = self._size(figure)
        for prices in prices_by_field.values():
            if len(sizes := set(prices.values())) == 2:
                yield max(sizes) - min(sizes)

    def prices_times_measures(self) -> Iterator[Decimal]:
        """Yield each amount of a small related object times each number in it, such as its miles."""
        for group in by_record(figure for figure in self._figures if figure.is_on_record and self._is_related(figure)):
            prices = [self._size(figure) for figure in group if figure.kind == "money"]
            measures = [figure.size for figure in group if figure.kind in ("count", "number")]
            if len(prices) * len(measures) <= _MOST_FACTORS:
                yield from (price * measure for price, measure in itertools.product(prices, measures))

    def sums_of_some_lines(self, only_related: bool) -> Iterator[Decimal]:
        """Yield the sum of each choice among the lines of one short list."""
        for lines in self._lists_of_lines(only_related):
            if len(lines) <= _MOST_LINES_TO_CHOOSE_FROM:
                for count in range(1, len(lines) + 1):
                    yield from (sum(choice, Decimal(0)) for choice in itertools.combinations(lines, count))

    def _sizes(self, figures: Sequence[Figure]) -> list[Decimal]:
        """Return the first few different sizes of these figures."""
        return first(map(self._size, figures), MOST_OPERANDS)

    def _size(self, figure: Figure) -> Decimal:
        """Return a figure's size in units."""
        return figure.size / CENTS_IN_A_UNIT if self._in_cents and figure.may_be_cents else figure.size

    @staticmethod
    def _is_said(figure: Figure) -> bool:
        """Return whether a figure is a bare number of the customer's, who may leave out the currency."""
        return figure.kind == "number" and figure.origin == "user"

    def _is_related(self, figure: Figure) -> bool:
        """Return whether a figure is the customer's or the call's record's, or is about an id of the call."""
        if figure.origin in ("user", "record") or figure.looked_up & self._call_ids:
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
        return first(filter(is_count, [*numbers, *map(Decimal, lengths)]), _MOST_FACTORS)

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
        for lines in self._lists_of_lines(only_related=True):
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
                prices[label][id] = first(
                    [*prices[label][id], self._line_total(figure), self._size(figure)], MOST_OPERANDS
                )
        return prices

    def _lists_of_lines(self, only_related: bool) -> list[tuple[Decimal, ...]]:
        """Return the line totals of each list in the records, such as an order's items.

        A list with quantities comes twice, since its amounts may be for one or for the whole line.
        """
        lines: dict[tuple[Record, str], list[Figure]] = defaultdict(list)
        for figure in self._money:
            if figure.holders[-1].is_member and (self._is_related(figure) or not only_related):
                lines[figure.holders[-2], figure.label].append(figure)
        readings = (tuple(map(read, prices)) for prices in lines.values() for read in (self._line_total, self._size))
        return first(readings, _MOST_BILLS)

    def _line_total(self, price: Figure) -> Decimal:
        """Return a price times the quantity in the same object, or the price if that has none."""
        return self._size(price) * self._quantities.get(price.holders[-1], 1)

    @functools.cached_property
    def _quantities(self) -> dict[Record, Decimal]:
        """The count in each member of a list that has one, or else its only small number."""
        quantities = {}
        for group in by_record(figure for figure in self._figures if figure.holders[-1].is_member):
            counts = [figure.size for figure in group if figure.kind == "count"]
            numbers = [figure.size for figure in group if figure.kind == "number" and is_count(figure.size)]
            if counts:
                quantities[group[0].holders[-1]] = counts[-1]
            elif len(numbers) == 1:
                quantities[group[0].holders[-1]] = numbers[0]
        return quantities
