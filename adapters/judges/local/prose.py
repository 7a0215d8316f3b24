"""How the local judge reads notes and documents: with plain NLI, a few sentences at a time."""

import math
import re
from collections.abc import Callable, Sequence

from hindgate.adapters.judges.local import phrasing
from hindgate.core.evidence import Evidence
from hindgate.core.text.sentences import closest, terms

Nli = Callable[[str, str, str], float]
"""From a premise, a hypothesis and a label to that label's probability."""

_SUMMARY_TERMS = 9
_SHORT_CLAIM_TERMS = 5
_CLAUSE_TERMS = 7
_JOINS = re.compile(r"\b(?:and|but|while)\b|[,;]")


def sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-max(-50, min(50, logit))))


def _logit(chance: float) -> float:
    chance = min(1 - 1e-6, max(1e-6, chance))
    return math.log(chance / (1 - chance))


def supports(claim: str, evidence: Sequence[Evidence], nli: Nli) -> float:
    texts = [phrasing.said_back(phrasing.readable(item), claim) for item in evidence]
    if not texts or _splices(claim, [item for item in evidence if item.origin == "memory"]):
        return 0.0
    return min(_supports(part, texts, nli) for part in phrasing.parts(claim))


def _supports(claim: str, texts: Sequence[str], nli: Nli) -> float:
    premise = phrasing.excerpt(claim, texts)
    support = nli(premise, claim, "entailment")
    if sum(map(len, texts)) <= phrasing.EXCERPT_CHARS:
        return support
    # An excerpt may lack the rest of what a sentence joins, or the context of a passage. There "neutral" is weak
    # evidence, and counts as support so far as the source has the claim's terms.
    source = phrasing.sole_source(claim, texts)
    if max(map(len, texts)) > phrasing.EXCERPT_CHARS:
        # The sentences of a document seem to contradict one another ("Click Save."). So a contradiction counts only
        # against a short claim, or when the one sentence that the claim restates bears it out.
        against = nli(premise, claim, "contradiction")
        if source:
            against = min(against, nli(source, claim, "contradiction"))
        elif len(terms(claim)) >= _SHORT_CLAIM_TERMS:
            against = 0.0
        support = max(support, min(1 - against, _familiarity(claim, texts)))
    elif len(terms(claim)) >= _SUMMARY_TERMS:
        present = min(1.0, max(0.0, (phrasing.coverage(claim, texts) - 0.3) / 0.4))
        support += present * nli(premise, claim, "neutral")
    return min(1.0, max(support, nli(source, claim, "entailment") if source else 0.0))


def _familiarity(claim: str, texts: Sequence[str]) -> float:
    """1 when the texts have every term of the claim. It falls below a half with four new terms that are two fifths
    of it, or with most of a short one."""
    count = max(1, len(terms(claim)))
    new = count * (1 - phrasing.coverage(claim, texts))
    return max(0.0, 1 - 0.51 * new / min(0.6 * count, max(4, 0.4 * count)))


def breaks(advice: str, constraint: str, first: Nli, second: Nli) -> float:
    """Whether following the advice goes against the constraint. Two models, each with its own wording, err apart."""
    chances = []
    for part in phrasing.parts(advice):
        premise, (wish, liking) = phrasing.excerpt(part, [constraint]), phrasing.as_wishes(part)
        logits = _logit(first(premise, wish, "contradiction")) + _logit(second(premise, liking, "contradiction"))
        chances.append(sigmoid(logits / 2))
    return max(chances)


def _splices(claim: str, notes: Sequence[Evidence]) -> bool:
    """Whether one short clause takes its subject from one note and its value from another that nothing links to it.

    "The shop runs on Node 20" and "The admin app deploys weekly" do not say what the admin app runs on, though every
    NLI model that we use finds that they do.
    """
    said = terms(claim)
    near = [terms(notes[index].text) for index in closest(claim, [note.text for note in notes], 2)]
    if len(near) < 2 or len(said) > _CLAUSE_TERMS or _JOINS.search(claim):
        return False
    one, other = near
    linked = any(one & terms(note.text) and other & terms(note.text) for note in notes)
    return not linked and bool(said & other - one)
