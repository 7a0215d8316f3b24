"""Suggests the amounts of money that follow from the evidence's shape and a sentence's words.

These are tried before the blind search in `sums.py`:

- a bill, which is the prices in the parts of one record, also with one removed, added or swapped
- twelve times a monthly figure if the sentence speaks of a year, or a twelfth of a yearly one
- the difference between the same field of two records, or between an option and the current price
- the fees or the percentage of one rule, with the amounts that the draft shows
- a price times a count

`likely_quantities.py` does the same for counts and measures, and `figure_search.py` tries one
amount as a percentage of another. All amounts here are in hundredths.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property

from hindgate.core.text.sentences import terms
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.evidence.record_names import find_phrases
from hindgate.policies.values.evidence.relevance import Relevance
from hindgate.policies.values.parsers.text_values import values
from hindgate.policies.values.search.bills import find_bills
from hindgate.policies.values.search.sums import cents
from hindgate.policies.values.value import Value

_MOST_BILLS = 2
_LATEST_REQUESTS = 12
_MOST_COMPARED = 8
_MOST_COUNTS = 8
_LARGEST_COUNT = 60
_LARGEST_BARE_COUNT = 5
_HALF_DAY_MINUTES = 12 * 60
_MONTHS_PER_YEAR = 12
_CALCULATES = re.compile(
    r"%|\b(?:total|sum|comes? to|together|altogether|both|all|each|remain\w*|left|leav\w+|half|twice|double"
    r"|balance|refund\w*|back|discount\w*|prorat\w+|after|includ\w+|plus|minus)\b",
    re.IGNORECASE,
)
_YEARLY = re.compile(r"year|annual|\byr\b", re.IGNORECASE)
_MONTHLY = re.compile(r"month|/mo\b", re.IGNORECASE)
_COMPARES = re.compile(
    r"\b(?:more|less|extra|additional|sav\w+|differ\w+|cheaper|dearer|higher|lower|(?:in|de)creas\w+|than|by)\b",
    re.IGNORECASE,
)


def _entry_cents(entry: Entry) -> int:
    return cents(entry.value.amount)


def _named_charges(bill: Sequence[Entry], text: str) -> list[Entry]:
    """Return the charges of a bill whose records a text names by their title."""
    phrases = find_phrases(text)
    return [charge for charge in bill if charge.is_named_in(phrases)]


def _may_be_price(entry: Entry) -> bool:
    """Return whether a number of the evidence may be a price.

    A bare whole number may be one only in a record or a table, and not if it is very small.
    """
    if not entry.may_be_money:
        return False
    if entry.value.units or entry.value.step < 1:
        return True
    return bool(entry.record) and entry.value.size > _LARGEST_BARE_COUNT


def _suggest_fee_totals(prices: Sequence[Entry], best_prices: Sequence[Entry], shown: Sequence[int]) -> Iterator[int]:
    """Yield the sum of the fees that one sentence of a rule lists, alone and on top of an amount.

    First comes the sum of the two best prices, if neither is in a record. All are in hundredths.

    Args:
        prices: All the evidence's prices.
        best_prices: Those that the draft's sentence is likeliest to be about.
        shown: The draft's verified amounts, nearest first.
    """
    if len(best_prices) > 1 and not best_prices[0].record and not best_prices[1].record:
        yield _entry_cents(best_prices[0]) + _entry_cents(best_prices[1])
    record_prices = [_entry_cents(price) for price in best_prices if price.record]
    bases = [0, *shown[:2], *record_prices][:4]
    # Entries with the same words stand in the same sentence.
    rules = list(dict.fromkeys(price.words for price in best_prices if not price.record))
    for rule in rules[:2]:
        fees = [_entry_cents(fee) for fee in prices if fee.words == rule and fee.value.is_money and not fee.record]
        if len(fees) > 1:
            yield from (sum(fees) + base for base in bases)


class LikelyAmounts:
    """Suggests, for one draft, the amounts that its sentences probably worked out."""

    def __init__(self, draft: str, index: EvidenceIndex, relevance: Relevance) -> None:
        self._draft = draft
        self._index = index
        self._relevance = relevance

    @cached_property
    def _bills(self) -> list[list[Entry]]:
        """The distinct bills that the draft is likeliest to be about, each as its charges."""
        bill_by_amounts: dict[tuple[int, ...], list[Entry]] = {}
        for bill in find_bills(self._index):
            bill_by_amounts.setdefault(tuple(map(_entry_cents, bill)), bill)
        best_first = sorted(bill_by_amounts.values(), key=lambda bill: -sum(map(self._relevance.score, bill)))
        return best_first[:_MOST_BILLS]

    def suggest(self, value: Value, sentence: str, shown: Sequence[int], numbers: Sequence[Value]) -> list[int]:
        """Return the likely results for a sentence's amount of money, in hundredths, best first.

        Args:
            shown: The draft's verified amounts in that currency, in hundredths and nearest first.
            numbers: All the draft's verified numbers, nearest first.
        """
        prices = self._find_prices(value)
        best_prices = self._relevance.best(prices, sentence, limit=4)
        best_amounts = [_entry_cents(price) for price in best_prices]

        monthly_results: list[int] = []
        if _COMPARES.search(sentence):
            monthly_results += self._suggest_differences(sentence, prices, shown)
        for bill in self._bills:
            monthly_results += self._suggest_bill_totals(bill, sentence, best_amounts)
        results = [
            *monthly_results,
            *self._suggest_counted_things(prices),
            *_suggest_fee_totals(prices, best_prices, shown),
            *self._suggest_multiples(sentence, best_amounts, numbers),
            *self._suggest_percentages(sentence, best_amounts, shown),
        ]
        if _YEARLY.search(sentence):
            per_month = [*shown[:2], *monthly_results[:8], *best_amounts[:2]]
            results = [_MONTHS_PER_YEAR * amount for amount in per_month] + results
        if _MONTHLY.search(sentence) and _YEARLY.search(self._draft):
            per_year = [*shown[:2], *best_amounts[:1]]
            results += [round(amount / _MONTHS_PER_YEAR) for amount in per_year]
        return results

    def seems_misquoted(self, value: Value, sentence: str) -> bool:
        """Return whether an amount looks like a wrong quotation of a price, and not like a result.

        It does if it is the sentence's only amount, no word speaks of arithmetic, and the sentence
        is about a price of similar size that the draft leaves out.
        """
        if _CALCULATES.search(sentence) or _COMPARES.search(sentence):
            return False
        if sum(other.is_money for other in values(sentence)) > 1:
            return False
        sizes_in_draft = {other.size for other in values(self._draft) if other.is_money}
        best_prices = self._relevance.best(self._find_prices(value), sentence, limit=3)
        omitted_sizes = [price.value.size for price in best_prices if price.value.size not in sizes_in_draft]
        return any(value.size / 2 < size < value.size * 2 for size in omitted_sizes)

    def _find_prices(self, value: Value) -> list[Entry]:
        """Return the numbers of the evidence that may be prices in the value's currency."""
        return [entry for entry in self._index.by_kind["number"] if _may_be_price(entry) and entry.fits_units_of(value)]

    def _suggest_percentages(self, sentence: str, best_amounts: Sequence[int], shown: Sequence[int]) -> Iterator[int]:
        """Yield the likeliest percentage of each base amount, and the base less it and plus it.

        The bases are the running totals of the draft's nearest amounts (`shown`), and of the prices
        that the sentence is about (`best_amounts`). All are in hundredths.
        """
        percentages = (entry for entry in self._index.by_kind["number"] if entry.value.is_percentage)
        best = self._relevance.best(percentages, sentence, limit=1)
        if not best or not self._relevance.score(best[0]):
            return
        for base in (*itertools.accumulate(shown[:3]), *itertools.accumulate(best_amounts[:2])):
            part = int(base * best[0].value.size / 100 + Decimal("0.5"))
            yield from (part, base - part, base + part)

    def _suggest_bill_totals(self, bill: Sequence[Entry], sentence: str, best_amounts: Sequence[int]) -> Iterator[int]:
        """Yield a bill's total in hundredths: as it is, and with charges removed, added or swapped.

        The sum of the removed charges is yielded too. New charges come from `best_amounts`, the
        prices that the sentence is about.
        """
        charges = [_entry_cents(charge) for charge in bill]
        total = sum(charges)
        yield total

        named_in_draft = _named_charges(bill, self._draft)
        for removed in self._find_removable_charges(bill, sentence, named_in_draft):
            removed_amount = sum(map(_entry_cents, removed))
            yield total - removed_amount
            yield removed_amount

        new_prices = [amount for amount in best_amounts if amount not in charges][:2]
        yield from (total + price for price in new_prices)
        yield total + sum(new_prices)

        dearest = max(bill, key=_entry_cents)
        replaceable = [charge for charge in bill if charge is dearest or charge in named_in_draft]
        for price in new_prices:
            yield from (total - _entry_cents(charge) + price for charge in replaceable)

    def _find_removable_charges(
        self, bill: Sequence[Entry], sentence: str, named_in_draft: list[Entry]
    ) -> list[list[Entry]]:
        """Return the groups of a bill's charges that may have been taken off it, likeliest first.

        They are those that the sentence names, those that the draft names, the latest one, two or
        more that the user or a call named, and each of the draft's alone.
        """
        requests = self._index.latest_requests(_LATEST_REQUESTS)
        requested = list(dict.fromkeys(charge for request in requests for charge in _named_charges(bill, request)))
        groups = [_named_charges(bill, sentence), named_in_draft]
        groups += [requested[:count] for count in range(1, len(requested) + 1)]
        groups += [[charge] for charge in named_in_draft]
        return [group for group in groups if group]

    def _suggest_differences(self, sentence: str, prices: Sequence[Entry], shown: Sequence[int]) -> Iterator[int]:
        """Yield, in hundredths, the differences that a sentence which compares prices may mean.

        A price that it names, or else the draft's nearest amount (`shown`), is compared with the
        same field of other records. That nearest amount is compared with a bill's dearest charge.
        """
        phrases = find_phrases(sentence)
        record_prices = [price for price in prices if price.record and price in self._index.current]
        subjects = [price for price in record_prices if price.is_named_in(phrases)]
        if not subjects:
            subjects = [price for price in record_prices if _entry_cents(price) in shown[:1]]
        for subject in subjects[:2]:
            comparable = [
                price
                for price in record_prices
                if price.label == subject.label or set(price.field_types) & set(subject.field_types)
            ]
            comparable.sort(key=lambda price: -self._relevance.score(price, sentence))
            amounts = list(dict.fromkeys(map(_entry_cents, comparable)))
            if len(amounts) > _MOST_COMPARED:  # with so many, some difference would fit by chance
                amounts = amounts[:2]
            yield from (abs(_entry_cents(subject) - amount) for amount in amounts)
        if self._bills and shown:
            dearest_charge = max(map(_entry_cents, self._bills[0]))
            yield abs(dearest_charge - shown[0])

    def _suggest_counted_things(self, prices: Sequence[Entry]) -> Iterator[int]:
        """Yield, in hundredths, each count of the draft times the price of what it counts.

        "Three towels" gives three times the price that stands by "towel".
        """
        counts = [value for value in values(self._draft) if not value.units and 1 < value.size <= _LARGEST_COUNT]
        for count in counts[:_MOST_COUNTS]:
            next_two_words = self._draft[count.end :].split(maxsplit=2)[:2]
            noun = " ".join(next_two_words)
            noun_prices = (price for price in prices if price.value.is_money and price.words & terms(noun))
            for price in self._relevance.best(noun_prices, noun, limit=1):
                yield int(_entry_cents(price) * count.size)

    def _suggest_multiples(self, sentence: str, best_amounts: Sequence[int], numbers: Sequence[Value]) -> Iterator[int]:
        """Yield, in hundredths, the two likeliest prices times each count that may apply to them.

        A count is one of the draft's `numbers`, a field that the draft names, the minutes between
        two times for a price per minute, or what is left of a named field ("used" of "included").
        """
        whole_numbers = [
            number for number in numbers if not number.is_money and not number.is_percentage and number.step == 1
        ]
        counts = [int(number.size) for number in whole_numbers if 1 < int(number.size) <= _LARGEST_COUNT][:2]

        count_fields = self._find_count_fields()
        named_fields = (field for field in count_fields if terms(field.label) & terms(self._draft))
        best_fields = self._relevance.best(named_fields, sentence, limit=2)
        counts += [int(field.value.size) for field in best_fields]
        if "per minute" in sentence:
            times = [int(value.amount) for value in values(sentence) if value.kind == "time"]
            counts += [(end - start) % _HALF_DAY_MINUTES for start, end in itertools.pairwise(times[:3])]
        for field in best_fields:
            for other in count_fields:
                if other.record is field.record and terms(other.label) & terms(field.label):
                    counts.append(int(abs(field.value.size - other.value.size)))

        for price, count in itertools.product(best_amounts[:2], dict.fromkeys(counts)):
            yield price * count

    def _find_count_fields(self) -> list[Entry]:
        """Return the small whole numbers in the evidence's records that are no money."""
        whole_numbers = [entry for entry in self._index.by_kind["number"] if entry.record and entry.value.step == 1]
        return [entry for entry in whole_numbers if not entry.value.is_money and 0 < entry.value.size <= _LARGEST_COUNT]
