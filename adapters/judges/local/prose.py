"""Checks claims and advice against notes and documents, by plain NLI on a few sentences."""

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
    """Return the probability for a logit, which is clamped so that `exp` cannot overflow."""
    return 1 / (1 + math.exp(-max(-50, min(50, logit))))


def _logit(chance: float) -> float:
    """Return the log-odds of a probability, which is kept just short of 0 and 1."""
    chance = min(1 - 1e-6, max(1e-6, chance))
    return math.log(chance / (1 - chance))


def chance_supported(claim: str, evidence: Sequence[Evidence], nli: Nli) -> float:
    """Return the chance that the evidence supports a claim, or a long claim's weakest piece.

    Of long evidence, the model reads only the 700 characters or so that are nearest to the claim.
    A note's "I" is turned into "you" if the claim says "you".
    """
    texts = [phrasing.in_second_person(phrasing.readable(item), claim) for item in evidence]
    notes = [item for item in evidence if item.origin == "memory"]
    if not texts or _splices_two_notes(claim, notes):
        return 0.0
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


def chance_of_breaking(advice: str, constraint: str, first_nli: Nli, second_nli: Nli) -> float:
    """Return the chance that following the advice goes against the constraint.

    Two models are averaged, each with its own wording, since they make different mistakes.
    """
    chances = []
    for piece in phrasing.pieces(advice):
        premise = phrasing.excerpt(piece, [constraint])
        first_wish, second_wish = phrasing.as_wishes(piece)
        first_logit = _logit(first_nli(premise, first_wish, "contradiction"))
        second_logit = _logit(second_nli(premise, second_wish, "contradiction"))
        chances.append(sigmoid((first_logit + second_logit) / 2))
    return max(chances)


def _splices_two_notes(claim: str, notes: Sequence[Evidence]) -> bool:
    """Return whether a short claim joins the subject of one note to the value of an unlinked one.

    "The shop runs on Node 20" and "The admin app deploys weekly" do not say what the admin app
    runs on, though every NLI model that we use finds that they do.
    """
    claim_terms = terms(claim)
    note_texts = [note.text for note in notes]
    nearest = closest(claim, note_texts, 2)
    if len(nearest) < 2 or len(claim_terms) > _CLAUSE_TERMS or _JOINS.search(claim):
        return False
    first_terms, second_terms = (terms(note_texts[index]) for index in nearest)
    are_linked = any(first_terms & terms(text) and second_terms & terms(text) for text in note_texts)
    needs_second_note = bool(claim_terms & (second_terms - first_terms))
    return needs_second_note and not are_linked
