"""Looks for how a figure was worked out, for a judge that gives no workings. English only."""

import itertools
import re
from collections.abc import Sequence
from decimal import Decimal

from hindgate.core.text.markdown import Unit
from hindgate.policies.values.draft.draft_values import DraftValue
from hindgate.policies.values.draft.surroundings import text_since_last_amount
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.evidence.relevance import Relevance
from hindgate.policies.values.parsers.text_values import values
from hindgate.policies.values.rounding import rounds_to
from hindgate.policies.values.search import sums
from hindgate.policies.values.search.operands import OperandChooser
from hindgate.policies.values.value import Value

_ADDS = re.compile(
    r"\b(?:(?:al)?together|total\w*|sum|combined|both|plus|in all|add(?:s|ing|ed)?|on top|comes? to)\b", re.IGNORECASE
)
_MAY_SUBTRACT = re.compile(
    r"\b(?:differ|less|minus|remain|left|leav|after|without|instead|refund|back|discount|off|sav|credit|deduct|remov"
    r"|cancel|drop|cheap|lower|more|extra|additional|than|balance|due|owe|new|chang|(?:up|down)grad|exchang|net\b)",
    re.IGNORECASE,
)
_SURELY_SUBTRACTS = re.compile(r"\b(?:difference|minus|(?:deduct|subtract)\w*|off|discount\w*)\b", re.IGNORECASE)
# "from $40 to $50", or "$50 instead of $40"
_CHANGE = re.compile(r"\bfrom (?P<old>.{1,30}?) to (?P<new>.{1,30})|(?P<now>\S+) instead of (?P<was>\S+)")
_MOST_COMPARED = 3


def _is_result_of_wrong_operation(figure: Value, sentence: str) -> bool:
    """Return whether a sentence says that it adds its two amounts, but gives their difference.

    It is True for the reverse too. A percentage of a single amount counts as the second amount.
    """
    earlier = [value for value in values(sentence) if value.start < figure.start]
    sizes = [value.size for value in earlier if value.units & figure.units]
    if len(sizes) == 1:
        sizes += [sizes[0] * value.size / 100 for value in earlier if value.is_percentage]
    if len(sizes) != 2:
        return False
    first, second = sizes
    if _ADDS.search(sentence):
        return figure.size == abs(first - second) and not _MAY_SUBTRACT.search(sentence)
    return figure.size == first + second and bool(_SURELY_SUBTRACTS.search(sentence))


def _find_percent_change(sentence: str) -> Decimal | None:
    """Return the size of a change in percent: 25 for "from $40 to $50". None if none is written."""
    change = _CHANGE.search(sentence)
    if not change:
        return None
    old_values = values(change["old"] or change["was"])
    new_values = values(change["new"] or change["now"])
    if not old_values or not new_values:
        return None
    old = old_values[0]
    if not old.size or old.is_percentage:
        return None
    return abs(100 * new_values[0].size / old.size - 100)


class FigureSearch:
    """The search for the arithmetic behind the figures of one draft."""

    def __init__(self, units: Sequence[Unit], index: EvidenceIndex, relevance: Relevance) -> None:
        self._units = units
        self._index = index
        self._relevance = relevance
        unit_texts = [unit.text for unit in units]
        self._operand_chooser = OperandChooser(unit_texts, index, relevance)
        self._draft_may_subtract = bool(_MAY_SUBTRACT.search(" ".join(unit_texts)))

    def can_work_out(
        self,
        draft_value: DraftValue,
        before: Sequence[Value],
        after: Sequence[Value],
        rival: Value | None,
        is_stale: bool,
    ) -> bool:
        """Return whether a figure of the draft follows from its other numbers and the evidence's.

        Args:
            before: The draft's verified numbers before the figure, nearest first.
            after: The draft's verified numbers after the figure, nearest first.
            rival: If the figure is another record's, the amount of the record that the draft names.
            is_stale: Whether the evidence has the figure as an outdated value, which is no operand.
        """
        figure = draft_value.value
        sentence = draft_value.text
        if figure.is_percentage and self._is_ratio(figure, sentence, [*before[:2], *after[:2]]):
            return True
        if _is_result_of_wrong_operation(figure, sentence):
            return False

        lead_in = self._units[draft_value.unit_position].under[:1]
        texts = [sentence, text_since_last_amount(draft_value, self._units), *lead_in]
        operands = self._operand_chooser.choose(figure, texts, before, after)
        if rival:
            return sums.follows_from_named_record(figure, rival, operands)
        if is_stale:
            operands = operands.without(sums.cents(figure.amount))
        may_subtract = self._draft_may_subtract or not _ADDS.search(sentence)
        return sums.can_derive(figure, operands, may_subtract=may_subtract)

    def _is_ratio(self, percentage: Value, sentence: str, nearest_numbers: Sequence[Value]) -> bool:
        """Return whether a percentage is one amount's share of another, or a change in one."""
        percent_change = _find_percent_change(sentence)
        if percent_change is not None:
            return rounds_to(percent_change, percentage)
        amounts = [number for number in nearest_numbers if not number.is_percentage]
        if len(amounts) < 2:
            amounts += self._find_related_amounts(sentence)
        for part, whole in itertools.permutations(amounts[:_MOST_COMPARED], 2):
            have_same_unit = part.units == whole.units or part.units & whole.units
            if have_same_unit and whole.size and part.size != whole.size:
                share = 100 * part.size / whole.size
                if rounds_to(share, percentage) or rounds_to(abs(share - 100), percentage):
                    return True
        return False

    def _find_related_amounts(self, sentence: str) -> list[Value]:
        """Return the numbers that a sentence is about, then the others in the best one's record.

        Percentages are left out.
        """
        numbers = [entry for entry in self._index.by_kind["number"] if not entry.value.is_percentage]
        related = self._relevance.best(numbers, sentence, _MOST_COMPARED)
        if related and related[0].record:
            related += [entry for entry in numbers if entry.record is related[0].record]
        return [entry.value for entry in dict.fromkeys(related)]
