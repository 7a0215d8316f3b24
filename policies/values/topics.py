"""Ranks values of the evidence by the words that they share with a draft."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from hindgate.core.text.sentences import terms
from hindgate.policies.values.known import Known
from hindgate.policies.values.sources import Held

_LATEST_ASKED = 4
# What a shared word counts for, beside 1 in the value's own sentence.
_IN_DRAFT, _ASKED = 0.4, 0.25


class Topics:
    """A word counts for more when few of the evidence's numbers stand by it."""

    def __init__(self, draft: str, known: Known) -> None:
        self._known = known
        self._draft = terms(draft)
        self._asked = terms(" ".join(known.lately_asked(_LATEST_ASKED)))

    @cached_property
    def _spread(self) -> Counter[str]:
        return Counter(word for words in {each.words for each in self._known.by_kind["number"]} for word in words)

    def score(self, held: Held, sentence: str = "") -> float:
        """Zero for a value whose sentence, table row or field nobody has taken up."""
        heard = ((terms(sentence), 1.0), (self._draft, _IN_DRAFT), (self._asked, _ASKED))
        return math.fsum(
            weight / max(1, self._spread[word]) for words, weight in heard for word in held.words & words
        ) / math.sqrt(math.sqrt(len(held.words) or 1))

    def best(self, among: Iterable[Held], sentence: str, most: int) -> list[Held]:
        """The current values that the sentence is likeliest to be about: each once, and none far behind the first."""
        scored = [(self.score(each, sentence), each) for each in among if each in self._known.live]
        scored.sort(key=lambda pair: -pair[0])
        found: dict[object, Held] = {}
        for score, each in scored:
            if score > scored[0][0] / 4:
                found.setdefault((each.value.key, each.value.units if not each.amount_like else None), each)
        return list(found.values())[:most]
