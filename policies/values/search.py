"""Proposes how a figure was worked out, for a judge that gives no workings. Its words are English."""

import itertools
import re
from collections.abc import Sequence
from decimal import Decimal

from hindgate.core.text.markdown import Unit
from hindgate.policies.values import sums
from hindgate.policies.values.claimed import Claimed, since_last_amount
from hindgate.policies.values.known import Known
from hindgate.policies.values.operands import Chooser
from hindgate.policies.values.reading import values
from hindgate.policies.values.topics import Topics
from hindgate.policies.values.value import Value

_ADDS = re.compile(
    r"\b(?:(?:al)?together|total\w*|sum|combined|both|plus|in all|add(?:s|ing|ed)?|on top|comes? to)\b", re.IGNORECASE
)
_SUBTRACTS = re.compile(
    r"\b(?:differ|less|minus|remain|left|leav|after|without|instead|refund|back|discount|off|sav|credit|deduct|remov"
    r"|cancel|drop|cheap|lower|more|extra|additional|than|balance|due|owe|new|chang|(?:up|down)grad|exchang|net\b)",
    re.IGNORECASE,
)
_IS_A_DIFFERENCE = re.compile(r"\b(?:difference|minus|(?:deduct|subtract)\w*|off|discount\w*)\b", re.IGNORECASE)
_CHANGE = re.compile(r"\bfrom (?P<old>.{1,30}?) to (?P<new>.{1,30})|(?P<now>\S+) instead of (?P<was>\S+)")
_MOST_COMPARED = 3


class Search:
    """The search for the figures of one draft."""

    def __init__(self, units: Sequence[Unit], known: Known, topics: Topics) -> None:
        self._units, self._known, self._topics = units, known, topics
        self._chooser = Chooser([unit.text for unit in units], known, topics)
        self._may_subtract = bool(_SUBTRACTS.search(" ".join(unit.text for unit in units)))

    def finds(
        self, claim: Claimed, before: Sequence[Value], after: Sequence[Value], rival: Value | None, is_stale: bool
    ) -> bool:
        """Whether the figure follows from the draft's established numbers, nearest first, and the evidence's.

        `rival` is the amount of the record that the sentence names, when the figure is another record's.
        """
        value = claim.value
        if "%" in value.units and self._is_a_ratio(claim, [*before[:2], *after[:2]]):
            return True
        if self._mistakes_the_operation(claim):
            return False
        around = [claim.text, since_last_amount(claim, self._units), *self._units[claim.index].under[:1]]
        operands = self._chooser.choose(value, around, before, after)
        if rival:
            return sums.builds_on(value, rival, operands)
        if is_stale:
            operands = operands.without(sums.cents(value.amount))
        only_adds = bool(_ADDS.search(claim.text)) and not self._may_subtract
        return sums.derivable(value, operands, subtracting=not only_adds)

    def _mistakes_the_operation(self, claim: Claimed) -> bool:
        """Whether the sentence says that it adds its two amounts and gives their difference, or the other way round."""
        value = claim.value
        earlier = [each for each in values(claim.text) if each.start < value.start]
        others = [each.size for each in earlier if each.units & value.units]
        if len(others) == 1:  # a percentage of the one amount stands for the second
            others += [others[0] * each.size / 100 for each in earlier if "%" in each.units]
        if len(others) != 2:
            return False
        if _ADDS.search(claim.text):
            return value.size == abs(others[0] - others[1]) and not _SUBTRACTS.search(claim.text)
        return value.size == sum(others) and bool(_IS_A_DIFFERENCE.search(claim.text))

    def _is_a_ratio(self, claim: Claimed, shown: Sequence[Value]) -> bool:
        """Whether a percentage is one amount's share of another, or the change from one to the other."""
        if change := _CHANGE.search(claim.text):
            old, new = (values(change[a] or change[b])[:1] for a, b in (("old", "was"), ("new", "now")))
            if old and new and old[0].size and "%" not in old[0].units:
                return _rounds_to(claim.value, abs(100 * new[0].size / old[0].size - 100))
        amounts = [each for each in shown if "%" not in each.units]
        if len(amounts) < 2:
            held = [each for each in self._known.by_kind["number"] if "%" not in each.value.units]
            best = self._topics.best(held, claim.text, _MOST_COMPARED)
            beside = [each for each in held if best and each.record and each.record is best[0].record]
            amounts += [each.value for each in dict.fromkeys([*best, *beside])]
        for part, whole in itertools.permutations(amounts[:_MOST_COMPARED], 2):
            if whole.size and part.size != whole.size and (part.units == whole.units or part.units & whole.units):
                share = 100 * part.size / whole.size
                if any(_rounds_to(claim.value, each) for each in (share, abs(share - 100))):
                    return True
        return False


def _rounds_to(value: Value, exact: Decimal) -> bool:
    return abs(exact - value.size) <= value.step / 2 or sums.is_near(value, exact)
