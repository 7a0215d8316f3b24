"""Ranks the values of the evidence by the words that they share with a draft."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from hindgate.core.text.sentences import terms
from hindgate.policies.values.evidence.entries import Entry
from hindgate.policies.values.evidence.index import EvidenceIndex

_LATEST_REQUESTS = 4
# What a shared word counts for, by where it stands.
_SENTENCE_WEIGHT = 1.0
_DRAFT_WEIGHT = 0.4
_REQUEST_WEIGHT = 0.25


class Relevance:
    """Scores how likely a draft is to be about each entry of the evidence."""

    def __init__(self, draft: str, index: EvidenceIndex) -> None:
        self._index = index
        self._draft_words = terms(draft)
        self._request_words = terms(" ".join(index.latest_requests(_LATEST_REQUESTS)))

    @cached_property
    def _word_counts(self) -> Counter[str]:
        """For each word, how many of the sentences, rows or fields with a number have it."""
        word_sets = {entry.words for entry in self._index.by_kind["number"]}
        return Counter(word for words in word_sets for word in words)

    def score(self, entry: Entry, sentence: str = "") -> float:
        """Return how much an entry's words overlap the sentence, the draft and the latest requests.

        Rare words count for more, and a long entry for less. Zero means that no word is shared.
        """
        weighted_words = (
            (terms(sentence), _SENTENCE_WEIGHT),
            (self._draft_words, _DRAFT_WEIGHT),
            (self._request_words, _REQUEST_WEIGHT),
        )
        overlap = math.fsum(
            weight / max(1, self._word_counts[word]) for words, weight in weighted_words for word in entry.words & words
        )
        return overlap / math.sqrt(math.sqrt(len(entry.words) or 1))

    def best(self, entries: Iterable[Entry], sentence: str, limit: int) -> list[Entry]:
        """Return the current entries that a sentence is likeliest to be about, best first.

        Each value comes once, and must score more than a quarter of the best score.
        """
        scored = [(self.score(entry, sentence), entry) for entry in entries if entry in self._index.current]
        if not scored:
            return []
        scored.sort(key=lambda pair: -pair[0])
        best_score, _ = scored[0]
        entry_by_value: dict[object, Entry] = {}
        for score, entry in scored:
            if score > best_score / 4:
                units = None if entry.may_be_money else entry.value.units
                entry_by_value.setdefault((entry.value.key, units), entry)
        return list(entry_by_value.values())[:limit]
