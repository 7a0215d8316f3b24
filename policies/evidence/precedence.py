"""Decides which memory wins when two disagree, and gives the evidence with the losers marked."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from hindgate.core.case import Case
from hindgate.core.evidence import Evidence, Fact, Ruling
from hindgate.core.judging import Question
from hindgate.core.text.sentences import terms
from hindgate.policies.conversation import speech
from hindgate.policies.evidence import items

_MAX_PAIRS = 4
_MIN_SHARED_TERMS = 2
_MIN_OVERLAP = 0.5
_MIN_OVERLAP_WITH_A_DECISION = 0.25
_ANNOUNCES_APPROVAL = re.compile(r"(?<!not )\b(?:approved|decided|decision)\b", re.IGNORECASE)

Pair = tuple[Fact, Fact]


def gather_evidence(case: Case) -> tuple[Evidence, ...]:
    """Return all the evidence of a case, as the worker and the judge read it.

    In order, it has the memories, the instructions, today's date, the tool results and the user's
    words. A memory is marked if another supersedes it or conflicts with it.
    """
    request = case.request
    superseded_by = _find_superseded_memories(case)
    conflicts_with = _find_open_conflicts(case.rulings, superseded_by)
    memories = [
        items.memory_item(fact, request.today, superseded_by.get(fact.id), conflicts_with.get(fact.id))
        for fact in case.evidence.facts
    ]
    return (
        *memories,
        *items.instruction_and_date_items(request),
        *items.result_items(case),
        *items.user_items(request),
    )


def _find_superseded_memories(case: Case) -> dict[str, str]:
    """Map the id of each memory that was superseded, or has lost a ruling, to the id of the winner.

    A successor that was not recalled has no id such as "m2", so its document's id is given.
    """
    facts = case.evidence.facts
    first_id_by_document = {fact.document_id: fact.id for fact in reversed(facts)}
    superseded_by = {}
    for fact in facts:
        if document_id := fact.superseded_by:
            superseded_by[fact.id] = first_id_by_document.get(document_id, document_id)
    for ruling in case.rulings:
        for id in ruling.between:
            if ruling.winner and id != ruling.winner:
                superseded_by[id] = ruling.winner
    return superseded_by


def _find_open_conflicts(rulings: Sequence[Ruling], superseded_by: Mapping[str, str]) -> dict[str, str]:
    """Map each memory's id to that of one that disagrees, where neither wins or is superseded."""
    conflicts_with = {}
    for ruling in rulings:
        one, other = ruling.between
        if not ruling.winner and one not in superseded_by and other not in superseded_by:
            conflicts_with[one] = other
            conflicts_with[other] = one
    return conflicts_with


def winner(one: Fact, other: Fact, reports_change: bool = False) -> Fact | None:
    """Return the one of two disagreeing memories that a draft may rely on, or None if neither wins.

    A mere proposal loses. A customer's word outdates only their own, and gives way to a decision
    and to shared knowledge. Otherwise being later is not enough: the later memory must be a
    decision, or report a change to one that is not.

    Args:
        reports_change: Whether the later memory says that the earlier one has changed.
    """
    if (one.status == "proposed") != (other.status == "proposed"):
        return other if one.status == "proposed" else one
    trusted = [fact for fact in (one, other) if not fact.is_hearsay]
    if len(trusted) == 1 and (trusted[0].knowledge or _counts_as_decision(trusted[0])):
        return trusted[0]
    pair = _order_by_time(one, other)
    if pair is None:
        return None
    earlier, later = pair
    if not trusted:
        return later
    if later.is_hearsay:
        return None
    if _counts_as_decision(later) or (reports_change and not _counts_as_decision(earlier)):
        return later
    return None


def make_ruling(one: Fact, other: Fact, reports_change: bool = False) -> Ruling:
    """Return the ruling on two memories that disagree: their ids, and the winner's if one wins."""
    winning_fact = winner(one, other, reports_change)
    return Ruling(between=(one.id, other.id), winner=winning_fact.id if winning_fact else None)


def replacement_question(earlier: Fact, later: Fact) -> Question:
    """Return the question whether the later note says that the earlier changed or was wrong."""
    return Question(kind="replaces", text=later.text, evidence=(earlier.id,))


def _counts_as_decision(fact: Fact) -> bool:
    """Return whether a memory has the weight of a decision.

    It has if its kind is not `fact`, it is approved, or it has a word such as "decided". A proposal
    or a customer's word never has.
    """
    if fact.status == "proposed" or fact.is_hearsay:
        return False
    return fact.kind != "fact" or fact.status == "approved" or bool(_ANNOUNCES_APPROVAL.search(fact.text))


def _order_by_time(one: Fact, other: Fact) -> Pair | None:
    """Return two facts with the earlier first, or None if their times are equal or unknown."""
    if one.at is None or other.at is None or one.at == other.at:
        return None
    return (one, other) if one.at < other.at else (other, one)


class _Similarity(NamedTuple):
    """What the words of two memories have in common.

    Attributes:
        shared_terms: The terms that are in both.
        asked_terms: Those of the shared terms that the user's message has too.
        overlap: The share of the shorter memory's terms that the other has, from 0 to 1.
    """

    shared_terms: frozenset[str]
    asked_terms: frozenset[str]
    overlap: float

    @property
    def score(self) -> float:
        """Return the pair's rank: higher if it shares more words, above all with the message."""
        return len(self.asked_terms) + self.overlap


def _compare_terms(one: Fact, other: Fact, message_terms: frozenset[str]) -> _Similarity:
    """Return which terms two memories share, with each other and with the user's message."""
    one_terms = terms(one.text)
    other_terms = terms(other.text)
    shared_terms = one_terms & other_terms
    overlap = len(shared_terms) / max(1, min(len(one_terms), len(other_terms)))
    return _Similarity(shared_terms, shared_terms & message_terms, overlap)


def find_rivals(facts: Sequence[Fact], message: str) -> list[Pair]:
    """Return up to four pairs of memories that speak of the same thing, and so might disagree.

    Those that bear most on the user's message come first.
    """
    message_terms = terms(message)
    scored_pairs = []
    for one, other in _comparable_pairs(facts):
        similarity = _compare_terms(one, other, message_terms)
        if _counts_as_decision(one) or _counts_as_decision(other):
            overlaps_enough = similarity.overlap >= _MIN_OVERLAP_WITH_A_DECISION
        else:
            # Memories that the message tells apart ("staging", "production") are about two things.
            differing_terms = terms(one.text) ^ terms(other.text)
            overlaps_enough = similarity.overlap >= _MIN_OVERLAP and not differing_terms & message_terms
        has_same_subject = overlaps_enough and len(similarity.shared_terms) >= _MIN_SHARED_TERMS

        # A decision seldom repeats the words of the memo that it overturns, beyond the subject.
        winning_fact = winner(one, other)
        decision_wins = winning_fact is not None and winning_fact.kind == "decision"
        if has_same_subject or (decision_wins and similarity.asked_terms):
            scored_pairs.append((similarity.score, (one, other)))
    return _best_pairs(scored_pairs)


def find_successions(facts: Sequence[Fact], message: str) -> list[Pair]:
    """Return up to four pairs of short notes, the earlier first, where the later might replace it.

    News of a change repeats little of what it outdates. So besides pairs that share half their
    words, one shared word is enough, if the user's message has it too or the earlier note is a
    customer's word.
    """
    message_terms = terms(message)
    notes = [fact for fact in facts if speech.is_note(fact.text)]
    scored_pairs = []
    for one, other in _comparable_pairs(notes):
        pair = _order_by_time(one, other)
        if pair is None:
            continue
        earlier, later = pair
        if winner(earlier, later, reports_change=True) is not later:
            continue
        similarity = _compare_terms(earlier, later, message_terms)
        may_replace_hearsay = earlier.is_hearsay and bool(similarity.shared_terms)
        if similarity.asked_terms or similarity.overlap >= _MIN_OVERLAP or may_replace_hearsay:
            scored_pairs.append((similarity.score, pair))
    return _best_pairs(scored_pairs)


def _comparable_pairs(facts: Sequence[Fact]) -> Iterator[Pair]:
    """Yield each pair of current, dated memories from different documents that ought to agree.

    Outcomes and instructions to the assistant are left out. Memories from different sets of
    knowledge are paired only if one is a customer's word, since what an operator has noted of one
    customer may rightly differ from the handbook.
    """
    current = [fact for fact in facts if fact.at and not fact.superseded_by]
    statements = [fact for fact in current if fact.kind != "outcome" and not speech.instructs(fact.text)]
    for one, other in itertools.combinations(statements, 2):
        ought_to_agree = one.knowledge == other.knowledge or one.is_hearsay or other.is_hearsay
        if ought_to_agree and one.document_id != other.document_id:
            yield one, other


def _best_pairs(scored_pairs: Sequence[tuple[float, Pair]]) -> list[Pair]:
    """Return the four pairs with the highest scores, best first, from a list of (score, pair)."""
    ranked = sorted(scored_pairs, key=lambda scored_pair: scored_pair[0], reverse=True)
    return [pair for _score, pair in ranked[:_MAX_PAIRS]]
