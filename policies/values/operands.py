"""Chooses what a number in a draft may have been worked out from, likeliest first."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from hindgate.policies.values.binding import phrases
from hindgate.policies.values.sources import Held, Known, fits, tokens
from hindgate.policies.values.sums import Operands, cents
from hindgate.policies.values.value import Value

_NEAREST = 8
_LONGEST_ADDED = 12
_LARGEST_COUNT = 60
_MOST_FACTORS = 8
_LATEST_ASKED = 6


def _distinct(numbers: Iterable[int]) -> list[int]:
    return [number for number in dict.fromkeys(numbers) if number]


class Chooser:
    """Ranks the evidence's numbers by how clearly the draft, the user and the calls name their records."""

    def __init__(self, draft: Sequence[str], known: Known) -> None:
        self._draft, self._known = draft, known

    @cached_property
    def _said(self) -> frozenset[str]:
        return frozenset().union(*map(phrases, self._draft))

    @cached_property
    def _scores(self) -> dict[Held, float]:
        """A name counts for more when few records have it, and when it is the draft that says it."""
        numbers = self._known.by_kind["number"]
        groups = {each.names for each in numbers}
        spread = Counter(name for names in groups for name in names)
        asked = frozenset().union(*(phrases(each.text[:2000]) for each in self._known.asked[: _LATEST_ASKED * 4]))
        weight = {
            name: ((name in self._said) + 0.4 * (name in asked)) / math.sqrt(count) for name, count in spread.items()
        }
        score = {names: math.fsum(map(weight.__getitem__, names)) for names in groups}
        labels = {each.label: " ".join(tokens(each.label)) for each in numbers if each.record}
        bonus = {label: 0.5 * (words in self._said) + 0.2 * (words in asked) for label, words in labels.items()}
        return {each: score[each.names] + bonus[each.label] if each.record else 0.8 for each in numbers}

    def _recorded(self, value: Value) -> list[int]:
        """Amounts in the value's unit, and the totals of short lists of them."""

        def usable(held: Held) -> bool:
            if value.money:
                is_count = not held.value.units and held.value.size < 21 and not held.value.size % 1
                return fits(value, held) and not is_count and held in self._known.live
            return bool(value.units & held.value.units) and held in self._known.live

        scores = self._scores
        ranked = [(scores[each], cents(each.value.amount)) for each in scores if usable(each)]
        for _, source in self._known.sources:
            for group in source.groups:
                members = [each for each in group if each in scores and usable(each)]
                if 1 < len(members) <= _LONGEST_ADDED:
                    mean = sum(scores[each] for each in members) / len(members)
                    least = min(scores[each] for each in members)
                    ranked.append(
                        ((mean + least) / 2 + 0.01, cents(sum(each.value.amount for each in members) or value.step * 0))
                    )
        return _distinct(amount for _, amount in sorted(ranked, key=lambda pair: -pair[0]))

    def choose(
        self, value: Value, before: Sequence[Value], after: Sequence[Value], counts: Sequence[Value]
    ) -> Operands:
        """`before` and `after` are the draft's established numbers, and `counts` all its others, nearest first."""

        def alike(shown: Sequence[Value]) -> list[int]:
            return [cents(each.amount) for each in shown if each.units & value.units or each.units == value.units]

        earlier, later = alike(before), alike(after)
        shown = _distinct([*earlier[:2], *later[:1], *earlier[2:6], *later[1:4], *earlier, *later])
        recorded = self._recorded(value) if value.units else []
        said = [each.value for source in self._known.asked for each in source.held if not each.record]
        said = [each for each in said if each.kind == "number" and not each.money]
        factors = [float(each.size) for each in counts if "%" not in each.units and each.size <= _LARGEST_COUNT]
        factors = [*factors[:3], *sorted(count for count in self._known.counts if count < 6)[:4], *factors[3:]]
        factors += [float(each.size) for each in said if each.size <= _LARGEST_COUNT]
        percentages = [*before, *after, *(each.value for each in self._known.by_kind["number"])]
        shares = [float(each.size) / 100 for each in percentages if "%" in each.units]
        return Operands(
            amounts=_distinct([*shown[:_NEAREST], *recorded[:4], *shown[_NEAREST : 2 * _NEAREST], *recorded, *shown]),
            runs=[earlier, later, earlier[1:], earlier[2:], earlier[::2], earlier[1::2]],
            factors=[factor for factor in dict.fromkeys(factors) if factor not in (0, 1)][:_MOST_FACTORS],
            shares=list(dict.fromkeys(shares))[:3] if value.units else (),
        )
