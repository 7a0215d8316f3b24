"""Chooses what a number in a draft may have been worked out from, likeliest first."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.index import EvidenceIndex
from hindgate.policies.values.evidence.record_names import find_phrases, normalize_name
from hindgate.policies.values.evidence.relevance import Relevance
from hindgate.policies.values.measures import CURRENCIES, Units, unit_seconds
from hindgate.policies.values.parsers.languages import read_number_words
from hindgate.policies.values.parsers.readings import seems_english
from hindgate.policies.values.search.likely_amounts import LikelyAmounts
from hindgate.policies.values.search.likely_quantities import suggest_quantities
from hindgate.policies.values.search.sums import MOST_OPERANDS, Operands, cents
from hindgate.policies.values.value import Value

_CENT = Decimal("0.01")
_NEAREST_AMOUNTS = 8
_LONGEST_ADDED_LIST = 12
_LARGEST_FACTOR = 60
_LARGEST_COUNT = 20
_MOST_FACTORS = 8
_MOST_SHARES = 3
_MOST_LISTS = 60
_LATEST_REQUESTS = 24
# How a number ranks, beside 1 for a name that only its record has and that the draft says.
_REQUEST_WEIGHT = 0.4
_FIELD_WEIGHT = 0.5
_PROSE_WEIGHT = 0.8
_TOTAL_BONUS = 0.1
_WORD = re.compile(r"[^\W\d_]+")
_WORDS_BEFORE_CHARS = 80
_PORTUGUESE = re.compile(r"[ãõç]|R\$|\bé\b")


def _distinct_nonzero(numbers: Iterable[int]) -> list[int]:
    return [number for number in dict.fromkeys(numbers) if number]


def _amounts_in_unit_of(value: Value, numbers: Sequence[Value]) -> list[int]:
    """Return, in hundredths, the numbers that are in the value's unit.

    A bare number counts if the value is bare too, or is money and the number has two decimals.
    """
    amounts = []
    for number in numbers:
        may_be_same_currency = value.is_money and number.step == _CENT
        is_bare_match = not number.units and (not value.units or may_be_same_currency)
        if number.units & value.units or is_bare_match:
            amounts.append(cents(number.amount))
    return amounts


def _total_cents(entries: Iterable[Entry]) -> int:
    """Return the size of the entries' sum in hundredths. Negative entries are taken off."""
    total = 0
    for entry in entries:
        sign = -1 if entry.value.amount < 0 else 1
        total += sign * cents(entry.value.amount)
    return abs(total)


def _can_be_operand(entry: Entry, value: Value) -> bool:
    """Return whether a value may be worked out from this number of the evidence, by their units."""
    if value.is_money:
        is_count = not entry.value.units and entry.value.size <= _LARGEST_COUNT and entry.value.step == 1
        return entry.fits_units_of(value) and not is_count
    # A rule's "30 days" is no operand until the draft shows it, or other terms would follow.
    if not entry.record and unit_seconds(value.units):
        return False
    return not value.units.isdisjoint(entry.value.units)


def _multipliers(numbers: Iterable[Value]) -> list[float]:
    """Return the sizes of the numbers that may multiply an amount: no money or percentage."""
    return [float(number.size) for number in numbers if not number.is_money and not number.is_percentage]


def _find_foreign_counts(value: Value, sentence: str) -> list[Value]:
    """Return the small counts that another language spells out before a value: "dez" or "zwei"."""
    if sentence.isascii() or seems_english(sentence):  # "once" and "Sept" are numbers elsewhere
        return []
    words = _WORD.findall(sentence, max(0, value.start - _WORDS_BEFORE_CHARS), value.start)
    if _PORTUGUESE.search(sentence):  # where "dos" is "of the"
        words = [word for word in words if word.lower() != "dos"]
    counts = filter(None, map(read_number_words, reversed(words)))
    return [Value("number", str(count), amount=Decimal(count)) for count in counts if count <= _LARGEST_COUNT]


def _is_short_list(entries: Sequence[Entry]) -> bool:
    """Return whether there are enough entries to add up, and few enough that a writer would."""
    return 1 < len(entries) <= _LONGEST_ADDED_LIST


class OperandChooser:
    """Ranks the evidence's numbers by how clearly the conversation names their records."""

    def __init__(self, unit_texts: Sequence[str], index: EvidenceIndex, relevance: Relevance) -> None:
        self._unit_texts = unit_texts
        self._index = index
        self._relevance = relevance
        self._likely_amounts = LikelyAmounts(" ".join(unit_texts), index, relevance)
        self._ranked_amounts_by_units: dict[Units, list[int]] = {}

    def choose(self, value: Value, texts: Sequence[str], before: Sequence[Value], after: Sequence[Value]) -> Operands:
        """Return the operands from which a search should try to work out a number of the draft.

        Args:
            texts: The number's sentence, then the lines around it that may name its records.
            before: The draft's verified numbers before it, nearest first.
            after: The draft's verified numbers after it, nearest first.
        """
        if not value.units and value.step == _CENT:  # an amount without its sign of currency
            value = replace(value, units=CURRENCIES)
        sentence = texts[0]
        earlier = _amounts_in_unit_of(value, before)
        later = _amounts_in_unit_of(value, after)
        shown = _distinct_nonzero([*earlier[:2], *later[:1], *earlier[2:6], *later[1:4], *earlier, *later])
        recorded = self._ranked_amounts(value) if value.units else []
        # The evidence's best four come between the draft's nearest amounts and its next nearest.
        amounts = [*shown[:_NEAREST_AMOUNTS], *recorded[:4], *shown[: 2 * _NEAREST_AMOUNTS], *recorded, *shown]
        named_lists = [entries for text in texts for entries in self._find_named_lists(value, find_phrases(text))]
        nearest_numbers = [*before[:6], *after[:3], *before[6:], *after[3:]]
        if value.is_money:
            nearest_numbers = [*_find_foreign_counts(value, sentence), *nearest_numbers]
            likely_results = self._likely_amounts.suggest(value, sentence, shown, nearest_numbers)
        else:
            likely_results = list(suggest_quantities(value, sentence, self._index))
        return Operands(
            amounts=_distinct_nonzero(amounts),
            earlier=earlier,
            later=later,
            totals=[_total_cents(entries) for entries in named_lists],
            factors=self._find_factors(value, nearest_numbers),
            shares=self._find_shares([*before, *after]) if value.units else (),
            likely_results=likely_results,
            seems_misquoted=value.is_money and self._likely_amounts.seems_misquoted(value, sentence),
        )

    @cached_property
    def _draft_phrases(self) -> frozenset[str]:
        return frozenset().union(*map(find_phrases, self._unit_texts))

    @cached_property
    def _phrases_by_request(self) -> list[frozenset[str]]:
        """The phrases of each of the latest user messages and calls."""
        return [find_phrases(text) for text in self._index.latest_requests(_LATEST_REQUESTS)]

    @cached_property
    def _scores(self) -> dict[Entry, float]:
        """How likely each current number of the evidence is to be an operand.

        A record scores by its names that are mentioned. A name counts for more when few records
        have it, and when the draft says it. A number in prose scores by the words that it shares.
        """
        numbers = [entry for entry in self._index.by_kind["number"] if entry in self._index.current]
        request_phrases = frozenset().union(*self._phrases_by_request)

        def mention_weight(name: str) -> float:
            draft_weight = 1.0 if name in self._draft_phrases else 0.0
            return draft_weight + (_REQUEST_WEIGHT if name in request_phrases else 0.0)

        name_sets = {entry.names for entry in numbers}
        record_counts = Counter(name for names in name_sets for name in names)
        score_by_names = {
            names: math.fsum(mention_weight(name) / math.sqrt(record_counts[name]) for name in names)
            for names in name_sets
        }
        scores = {}
        for entry in numbers:
            if entry.record:
                field_score = _FIELD_WEIGHT * mention_weight(normalize_name(entry.label))
                scores[entry] = score_by_names[entry.names] + field_score
            else:
                scores[entry] = _PROSE_WEIGHT * min(1.0, 0.5 + self._relevance.score(entry))
        return scores

    @cached_property
    def _numbers_by_title(self) -> dict[str, list[Entry]]:
        """The evidence's current numbers, under each of their two nearest titles, normalized."""
        numbers_by_title = defaultdict(list)
        for entry in self._scores:
            for title in {normalize_name(title) for title in entry.titles[:2]}:
                numbers_by_title[title].append(entry)
        return numbers_by_title

    def _find_named_lists(self, value: Value, phrases: Iterable[str]) -> list[list[Entry]]:
        """Return, for each field, its amounts in the several records that the phrases name.

        Only amounts in the value's unit count, and the latest reading of each. A title that fits
        more than one record names none.
        """
        entries_by_field: dict[str, dict[str, Entry]] = defaultdict(dict)
        for title in sorted(self._numbers_by_title.keys() & phrases):
            entries = [entry for entry in self._numbers_by_title[title] if _can_be_operand(entry, value)]
            names_one_record = len({entry.titles[0] for entry in entries}) == 1
            if names_one_record:
                for entry in entries:
                    entries_by_field[entry.label].setdefault(entry.titles[0], entry)
        lists = [list(entry_by_record.values()) for entry_by_record in entries_by_field.values()]
        return [entries for entries in lists if _is_short_list(entries)]

    def _find_addable_lists(self, value: Value) -> Iterator[list[Entry]]:
        """Yield the short lists of amounts in the value's unit whose totals a draft may give.

        The evidence's own lists come first, best first. Then come the amounts of the records that
        the draft, a request, or one of those lists names together.
        """
        scores = self._scores
        lists = []
        for _, source in self._index.sources:
            for amount_list in source.amount_lists:
                entries = [entry for entry in amount_list if entry in scores and _can_be_operand(entry, value)]
                if _is_short_list(entries):
                    lists.append(entries)
        lists.sort(key=lambda entries: -min(scores[entry] for entry in entries))
        yield from lists

        titles_by_list = [
            frozenset(normalize_name(entry.titles[0]) for entry in entries if entry.titles)
            for entries in lists[:_MOST_LISTS]
        ]
        for phrases in dict.fromkeys([self._draft_phrases, *self._phrases_by_request, *titles_by_list]):
            yield from self._find_named_lists(value, phrases)

    def _ranked_amounts(self, value: Value) -> list[int]:
        """Return the evidence's amounts and totals in the value's unit, as cents, best first."""
        if value.units in self._ranked_amounts_by_units:
            return self._ranked_amounts_by_units[value.units]
        scores = self._scores
        usable = [entry for entry in scores if _can_be_operand(entry, value)]
        usable.sort(key=lambda entry: -scores[entry])
        scored_amounts = [(scores[entry], cents(entry.value.amount)) for entry in usable[: 4 * MOST_OPERANDS]]
        for entries in self._find_addable_lists(value):
            member_scores = [scores[entry] for entry in entries]
            total_score = min(member_scores) / 2 + max(member_scores) / 2 + _TOTAL_BONUS
            scored_amounts.append((total_score, _total_cents(entries)))
        scored_amounts.sort(key=lambda pair: -pair[0])
        amounts = _distinct_nonzero(amount for _, amount in scored_amounts)
        self._ranked_amounts_by_units[value.units] = amounts
        return amounts

    def _find_factors(self, value: Value, nearest_numbers: Sequence[Value]) -> list[float]:
        """Return the counts that an amount may have been multiplied by to give the value.

        They are the draft's small `nearest_numbers`, likeliest first. For money, the lengths of the
        evidence's lists and the counts in the user's messages and in calls are added.
        """
        factors = _multipliers(nearest_numbers)
        if value.is_money:
            request_values = [entry.value for request in self._index.requests for entry in request.entries]
            requested_counts = _multipliers(other for other in request_values if other.kind == "number")
            list_lengths = sorted(self._index.object_list_lengths)[:4]
            factors = [*factors[:3], *list_lengths, *factors[3:], *requested_counts]
        usable = [factor for factor in dict.fromkeys(factors) if factor not in (0, 1) and factor <= _LARGEST_FACTOR]
        return usable[:_MOST_FACTORS]

    def _find_shares(self, draft_numbers: Sequence[Value]) -> list[float]:
        """Return the first few percentages of the draft, then of the evidence, as fractions."""
        numbers = [*draft_numbers, *(entry.value for entry in self._index.by_kind["number"])]
        shares = [float(number.size) / 100 for number in numbers if number.is_percentage]
        return list(dict.fromkeys(shares))[:_MOST_SHARES]
