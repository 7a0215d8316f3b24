"""The figures that follow from the shape of the evidence and the words of a sentence, before any blind search."""

import itertools
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property

from hindgate.core.text.sentences import terms
from hindgate.policies.values.bills import bills
from hindgate.policies.values.known import Known, fits
from hindgate.policies.values.names import phrases
from hindgate.policies.values.reading import values
from hindgate.policies.values.sources import Held
from hindgate.policies.values.sums import cents
from hindgate.policies.values.topics import Topics
from hindgate.policies.values.value import Value

_MOST_BILLS = 2
_LATEST_ASKED = 12
_MOST_COMPARED = 8
_LARGEST_COUNT = 60
_LARGEST_BARE_COUNT = 5
_HALF_DAY = 12 * 60
_RECKONS = re.compile(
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


def _cents(held: Held) -> int:
    return cents(held.value.amount)


class Reckoner:
    """Each method gives amounts in hundredths, likeliest first."""

    def __init__(self, draft: str, known: Known, topics: Topics) -> None:
        self._draft, self._known, self._topics = draft, known, topics

    @cached_property
    def _bills(self) -> list[list[Held]]:
        found: dict[tuple[int, ...], list[Held]] = {}
        for bill in bills(self._known):
            found.setdefault(tuple(map(_cents, bill)), bill)
        ranked = sorted(found.values(), key=lambda bill: -sum(map(self._topics.score, bill)))
        return ranked[:_MOST_BILLS]

    def figures(self, value: Value, text: str, shown: Sequence[int], numbers: Sequence[Value]) -> list[int]:
        """`shown` are the draft's established amounts and `numbers` all its numbers, nearest first."""
        amounts = self._amounts(value)
        prices = self._topics.best(amounts, text, 4)
        compared = list(self._differences(text, amounts, shown)) if _COMPARES.search(text) else []
        monthly = [*compared, *self._totals(text, prices)]
        found = [
            *monthly,
            *self._counted(amounts),
            *self._with_fees(amounts, prices, shown),
            *self._multiples(text, prices, numbers),
        ]
        found += self._shares(text, prices, shown)
        if _YEARLY.search(text):
            found = [*(12 * each for each in [*shown[:2], *monthly[:8], *map(_cents, prices[:2])]), *found]
        if _MONTHLY.search(text) and _YEARLY.search(self._draft):
            found += [round(each / 12) for each in [*shown[:2], *map(_cents, prices[:1])]]
        return found

    def misquotes(self, value: Value, text: str) -> bool:
        """Whether the sentence gives one plain amount, and is about a price of that size which the draft leaves out."""
        if _RECKONS.search(text) or _COMPARES.search(text) or sum(each.money for each in values(text)) > 1:
            return False
        written = {each.size for each in values(self._draft) if each.money}
        return any(
            value.size / 2 < each.value.size < value.size * 2 and each.value.size not in written
            for each in self._topics.best(self._amounts(value), text, 3)
        )

    def _amounts(self, value: Value) -> list[Held]:
        """A bare whole number is a price only in a record or a table, and not when it is very small."""
        return [
            each
            for each in self._known.by_kind["number"]
            if each.amount_like and fits(value, each)
            if each.value.units or each.value.step < 1 or (each.record and each.value.size > _LARGEST_BARE_COUNT)
        ]

    def _shares(self, text: str, prices: Sequence[Held], shown: Sequence[int]) -> Iterator[int]:
        """A percentage that the draft is about, of the amounts just shown or the prices named, and on or off them."""
        percentages = (each for each in self._known.by_kind["number"] if "%" in each.value.units)
        for share in self._topics.best(percentages, text, 1):
            bases = [*itertools.accumulate(shown[:3]), *itertools.accumulate(map(_cents, prices[:2]))]
            for base in bases if self._topics.score(share) else ():
                part = int(base * share.value.size / 100 + Decimal("0.5"))
                yield from (part, base - part, base + part)

    def _totals(self, text: str, prices: Sequence[Held]) -> Iterator[int]:
        """A bill as it is, without the charges that are spoken of, with a price added, or with one for another."""
        requests = self._known.lately_asked(_LATEST_ASKED)
        for bill in self._bills:
            total = sum(map(_cents, bill))
            yield total
            here, drafted = ([each for each in bill if each.is_named(phrases(s))] for s in (text, self._draft))
            asked = list(dict.fromkeys(each for said in requests for each in bill if each.is_named(phrases(said))))
            runs = [asked[:count] for count in range(1, len(asked) + 1)]
            for dropped in filter(None, (here, drafted, *runs, *([each] for each in drafted))):
                part = sum(map(_cents, dropped))
                yield from (total - part, part)
            added = [_cents(each) for each in prices if _cents(each) not in map(_cents, bill)][:2]
            yield from (total + each for each in (*added, sum(added)))
            replaced = {*drafted, max(bill, key=_cents)}
            yield from (total - _cents(old) + new for new in added for old in bill if old in replaced)

    def _differences(self, text: str, amounts: Sequence[Held], shown: Sequence[int]) -> Iterator[int]:
        """Between an amount that the sentence is about and the same field of the other records, or a current price."""
        said = phrases(text)
        held = [each for each in amounts if each.record and each in self._known.live]
        named = [each for each in held if each.is_named(said)][:2] or [e for e in held if _cents(e) in shown[:1]][:2]
        for one in named:
            others = [each for each in held if each.label == one.label or set(each.fields) & set(one.fields)]
            others.sort(key=lambda each: -self._topics.score(each, text))
            distinct = list(dict.fromkeys(map(_cents, others)))
            yield from (abs(_cents(one) - each) for each in distinct[: 2 if len(distinct) > _MOST_COMPARED else None])
        for bill in self._bills[:1]:
            yield from (abs(max(map(_cents, bill)) - each) for each in shown[:1])

    def _with_fees(self, amounts: Sequence[Held], prices: Sequence[Held], shown: Sequence[int]) -> Iterator[int]:
        """The fees that one rule lists together, alone and on top of a price."""
        if len(prices) > 1 and not (prices[0].record or prices[1].record):
            yield _cents(prices[0]) + _cents(prices[1])
        for rule in list(dict.fromkeys(each.words for each in prices if not each.record))[:2]:
            fees = [_cents(each) for each in amounts if each.words == rule and each.value.money and not each.record]
            if len(fees) > 1:
                bases = [0, *shown[:2], *(_cents(each) for each in prices if each.record)]
                yield from (sum(fees) + base for base in bases[:4])

    def _counted(self, amounts: Sequence[Held]) -> Iterator[int]:
        """Where the draft says "three towels", three times the price that stands by "towel"."""
        counts = [each for each in values(self._draft) if not each.units and 1 < each.size <= _LARGEST_COUNT]
        for count in counts[:_MOST_COMPARED]:
            noun = " ".join(self._draft[count.end :].split(maxsplit=2)[:2])
            priced = (each for each in amounts if each.value.money and each.words & terms(noun))
            yield from (int(_cents(each) * count.size) for each in self._topics.best(priced, noun, 1))

    def _multiples(self, text: str, prices: Sequence[Held], numbers: Sequence[Value]) -> Iterator[int]:
        """A price times a count that the draft shows or whose field it names, or times what is left of a count."""
        whole = [each for each in self._known.by_kind["number"] if each.record and each.value.step == 1]
        whole = [each for each in whole if not each.value.money and 0 < each.value.size <= _LARGEST_COUNT]
        taken = self._topics.best((each for each in whole if terms(each.label) & terms(self._draft)), text, 2)
        counts = [int(each.size) for each in numbers if not each.money and "%" not in each.units and each.step == 1]
        counts = [each for each in counts if 1 < each <= _LARGEST_COUNT][:2] + [int(e.value.size) for e in taken]
        if "per minute" in text:
            times = [int(each.amount) for each in values(text) if each.kind == "time"]
            counts += [(later - earlier) % _HALF_DAY for earlier, later in itertools.pairwise(times[:3])]
        for one in taken:
            alike = (each for each in whole if each.record is one.record and terms(each.label) & terms(one.label))
            counts += [int(abs(one.value.size - each.value.size)) for each in alike]
        for price, count in itertools.product(prices[:2], dict.fromkeys(counts)):
            yield _cents(price) * count
