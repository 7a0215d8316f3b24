"""Checks a claim against long documents in English, by plain NLI on the sentences that share its words."""

from collections.abc import Callable, Sequence

from hindgate.adapters.judges.local import phrasing
from hindgate.core.text.sentences import terms

Nli = Callable[[str, str, str], float]
"""From a premise, a hypothesis and a label to that label's probability."""

_SUMMARY_TERMS = 9
_SHORT_CLAIM_TERMS = 5
_SHARE_IN_ONE_LANGUAGE = 1 / 3


def are_documents(texts: Sequence[str]) -> bool:
    """Return whether the texts are too long to read whole, and are passages rather than many short notes."""
    return sum(map(len, texts)) > phrasing.EXCERPT_CHARS and max(map(len, texts)) > phrasing.PASSAGE_CHARS


def can_find_words(claim: str, texts: Sequence[str]) -> bool:
    """Return whether the texts have enough of the claim's words to be searched by them."""
    known_terms = frozenset().union(*map(terms, texts))
    return len(terms(claim) & known_terms) >= _SHARE_IN_ONE_LANGUAGE * len(terms(claim))


def chance_supported(claim: str, texts: Sequence[str], nli: Nli) -> float:
    """Return the chance that the texts support a claim, or a long claim's weakest piece.

    The model reads only the 700 characters or so that are nearest to the claim.
    """
    return min(_support_from_texts(piece, texts, nli) for piece in phrasing.pieces(claim))


def _support_from_texts(claim: str, texts: Sequence[str], nli: Nli) -> float:
    """Return the chance that the texts support a claim that is short enough for the model.

    Long texts are read in an excerpt, which may lack the rest of what the claim joins, or the
    context of a passage. There "neutral" is weak evidence, and counts as support so far as the
    texts have the claim's terms.
    """
    premise = phrasing.excerpt(claim, texts)
    support = nli(premise, claim, "entailment")
    if sum(map(len, texts)) <= phrasing.EXCERPT_CHARS:
        return support

    source = phrasing.sole_source(claim, texts)
    has_document = max(map(len, texts)) > phrasing.EXCERPT_CHARS
    if has_document:
        # The sentences of a document seem to contradict one another ("Click Save."). So a
        # contradiction counts only against a short claim, or when the one sentence that the claim
        # restates bears it out.
        contradiction = nli(premise, claim, "contradiction")
        if source:
            contradiction = min(contradiction, nli(source, claim, "contradiction"))
        elif len(terms(claim)) >= _SHORT_CLAIM_TERMS:
            contradiction = 0.0
        support = max(support, min(1 - contradiction, _familiarity(claim, texts)))
    elif len(terms(claim)) >= _SUMMARY_TERMS:
        # This rises from 0 to 1 as the texts go from having 30% of the claim's terms to 70%.
        neutral_weight = min(1.0, max(0.0, (phrasing.coverage(claim, texts) - 0.3) / 0.4))
        support += neutral_weight * nli(premise, claim, "neutral")
    if source:
        support = max(support, nli(source, claim, "entailment"))
    return min(1.0, support)


def _familiarity(claim: str, texts: Sequence[str]) -> float:
    """Return a score from 0 to 1 for how few of the claim's terms are new to the texts.

    It is 1 with no new term. It falls below a half with four new terms that are two fifths of the
    claim, or with most of a short one. It stands in for support where a document is too long for
    the NLI model to read whole.
    """
    term_count = max(1, len(terms(claim)))
    new_count = term_count * (1 - phrasing.coverage(claim, texts))
    too_many = min(0.6 * term_count, max(4, 0.4 * term_count))
    return max(0.0, 1 - 0.51 * new_count / too_many)
