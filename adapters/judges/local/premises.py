"""Chooses the few lines of evidence that the trained checker reads beside a sentence of a draft.

Training builds its examples with these functions, so a change here calls for training again.
"""

import functools
import operator
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from hindgate.adapters.judges.local import evidence_lines, fields, phrasing
from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.judging import Question
from hindgate.core.text import json_records
from hindgate.core.text.sentences import closest, terms

Embed = Callable[[Sequence[str]], Sequence[Sequence[float]]]
"""From texts to their embeddings."""

Pair = tuple[str, str]
"""A premise, and the sentence to be checked against it."""

_RULE_CHARS = 480
_RECORD_CHARS = 260
_CALL_CHARS = 280
_MOST_EMBEDDED = 500
_MOST_CANDIDATES = 12
_MOST_PASSAGES = 5
_MOST_RECORD_LINES = 8
_WORD_BONUSES = (0.15, 0.08, 0.04)  # for the three passages that are closest in words
_REPEAT_LIKENESS = 0.6
_LOOKUP = re.compile(r"\b(?:get|find|search|list|look ?up|read|fetch|check|calculate|think)\b")


class Premise(NamedTuple):
    """The evidence chosen for one sentence.

    Attributes:
        pair: What the checker reads, with ids and amounts masked.
        lines: The evidence unmasked, to be quoted in a reason.
    """

    pair: Pair
    lines: str


def of_rule(question: Question, evidence: Sequence[Evidence], embed: Embed) -> Premise:
    """Return the premise for a sentence that states a rule or makes a promise.

    It has the passages nearest in meaning and in words, and a field that bears on the case.
    """
    sentence = question.text
    passages = _nearest_passages(sentence, list(dict.fromkeys(_usable_prose(evidence))), embed)
    field_lines = _closest_related_line(sentence, list(evidence_lines.of_fields(evidence)))
    lines = [*passages[:2], *field_lines, *passages[2:]]
    premise = _fit_premise(lines, _RULE_CHARS, sentence, mask_amounts=False)
    quotes = [textwrap.shorten(line, evidence_lines.PASSAGE_CHARS).rstrip(".") for line in passages[:2]]
    return Premise(premise.pair, ". ".join(quotes))


def of_states(question: Question, draft: str, evidence: Sequence[Evidence]) -> list[Premise]:
    """Return a premise for each group of fields, or result line, that may refute a sentence."""
    sentence = question.text
    line_groups = []
    for group in fields.at_issue(sentence, question.context, draft, evidence):
        lines = [str(field) for field in group]
        if write := _last_write_since(group, evidence):
            lines.append(f"Since then: {evidence_lines.of_call(write, sentence)}")
        line_groups.append(lines)
    results = [item for item in evidence if item.origin == "tool"]
    if result_lines := _closest_related_line(sentence, _usable_prose(results)):
        line_groups.append(result_lines)
    return [_fit_premise(lines, _RECORD_CHARS, sentence) for lines in line_groups]


def of_record(question: Question, evidence: Sequence[Evidence]) -> Premise:
    """Return the premise for a statement of fact: the fields, sentences and calls closest to it."""
    sentence = question.text
    unmasked_fields = evidence_lines.of_fields(evidence)
    candidates = list(unmasked_fields)
    candidates += [line for item in evidence for line in evidence_lines.of_prose(item)]
    candidates += [evidence_lines.of_call(item) for item in evidence if item.call]

    def covered_words(lines: Sequence[str]) -> int:
        return _count_shared_words(" ".join(lines), sentence)

    chosen: list[str] = []
    for index in closest(sentence, candidates, _MOST_RECORD_LINES):
        candidate = candidates[index]
        if len(chosen) < 2 or covered_words([*chosen, candidate]) > covered_words(chosen):
            chosen.append(candidate)
    return _fit_premise((unmasked_fields.get(line, line) for line in chosen), _RECORD_CHARS, sentence)


def of_report(question: Question, evidence: Sequence[Evidence]) -> Premise:
    """Return the premise for a sentence that reports an action: a line for each tool called.

    The tool that was called last comes first, and then those nearest to the sentence.
    """
    sentence = question.text
    shared_words = functools.partial(_count_shared_words, sentence=sentence)
    lines_by_tool: dict[str, list[str]] = {}
    for item in reversed(evidence):
        if item.call:
            lines_by_tool.setdefault(item.call.name, []).append(evidence_lines.of_call(item, sentence))
    best_lines = [max(lines, key=shared_words) for lines in lines_by_tool.values()]
    nearest_first = sorted(best_lines[1:], key=shared_words, reverse=True)
    return _fit_premise([*best_lines[:1], *nearest_first], _CALL_CHARS, sentence)


def is_novel(sentence: str, evidence: Sequence[Evidence]) -> bool:
    """Return whether much of a sentence is in words that the evidence lacks.

    Much is half of its words, or a third if that makes two. Instructions and the customer's
    questions do not count as evidence here. Only such a statement of fact has to be read by the
    checker.
    """
    known_terms: set[str] = set()
    for item in evidence:
        if item.origin != "instructions":
            call_line = evidence_lines.of_call(item) if item.call else ""
            known_terms |= terms(f"{json_records.name_as_words(without_questions(item).text)} {call_line}")
    words = {term for term in terms(sentence) if term.isalpha()}
    if not words:
        return False
    new_count = len(words - known_terms)
    return new_count >= len(words) / 2 or (new_count >= 2 and new_count >= len(words) / 3)


def likeness(one: Sequence[float], other: Sequence[float]) -> float:
    """Return the cosine between two embeddings of unit length."""
    return float(sum(map(operator.mul, one, other)))


def _fit_premise(lines: Iterable[str], most_chars: int, sentence: str, *, mask_amounts: bool = True) -> Premise:
    """Return a premise for the sentence, of as many lines as fit. Give the best lines first."""
    originals: dict[str, str] = {}  # by their masked form
    used_chars = 0
    for line in lines:
        masked = phrasing.masked(line, amounts=mask_amounts)
        masked = textwrap.shorten(masked, most_chars, placeholder="").rstrip(".")
        if masked and masked not in originals and used_chars + len(masked) <= most_chars:
            originals[masked] = textwrap.shorten(line, most_chars).rstrip(".")
            used_chars += len(masked)
    masked_lines = ". ".join(originals or ["Nothing is known"]) + "."
    masked_sentence = phrasing.masked(sentence, amounts=mask_amounts)
    return Premise((masked_lines, masked_sentence), ". ".join(originals.values()))


def _usable_prose(evidence: Sequence[Evidence]) -> list[str]:
    """Return the sentences of all evidence but that whose status is failed or unknown."""
    usable = [item for item in evidence if item.status not in ("failed", "unknown")]
    return [line for item in usable for line in evidence_lines.of_prose(item)]


def _nearest_passages(sentence: str, passages: list[str], embed: Embed) -> list[str]:
    """Return up to five passages that are near the sentence in meaning and words, best first.

    A passage much like one already chosen adds little, so it is marked down.
    """
    if len(passages) > _MOST_EMBEDDED:
        passages = [passages[index] for index in closest(sentence, passages, _MOST_EMBEDDED // 10)]
    sentence_vector, *vectors = embed([sentence, *passages])
    nearness = [likeness(sentence_vector, vector) for vector in vectors]
    for index, bonus in zip(closest(sentence, passages, len(_WORD_BONUSES)), _WORD_BONUSES, strict=False):
        nearness[index] += bonus
    chosen: list[int] = []

    def worth(index: int) -> float:
        repetition = max((likeness(vectors[index], vectors[other]) for other in chosen), default=0)
        return nearness[index] - max(0, repetition - _REPEAT_LIKENESS) / 2

    candidates = sorted(range(len(vectors)), key=nearness.__getitem__, reverse=True)[:_MOST_CANDIDATES]
    while candidates and len(chosen) < _MOST_PASSAGES:
        best = max(candidates, key=worth)
        chosen.append(best)
        candidates.remove(best)
    return [passages[index] for index in chosen]


def _closest_related_line(sentence: str, lines: Sequence[str]) -> list[str]:
    """Return a list of the one line closest to the sentence, or [] if it shares under two words."""
    nearest = [lines[index] for index in closest(sentence, lines, 1)]
    return [line for line in nearest if _count_shared_words(line, sentence) > 1]


def _count_shared_words(line: str, sentence: str) -> int:
    """Return how many terms the two texts have in common, not counting numbers and ids."""
    return sum(term.isalpha() for term in terms(line) & terms(sentence))


def _last_write_since(read_fields: Sequence[fields.Field], evidence: Sequence[Evidence]) -> Evidence | None:
    """Return the result of the last call that may have changed these fields after they were read.

    None means that there is no such call. A call that gave the fields anew counts as their reading.
    """
    source_ids = {field.evidence_id for field in read_fields}
    for item in reversed(evidence):
        if item.id in source_ids:
            break
        if may_have_written(item):
            return item
    return None


def may_have_written(item: Evidence) -> bool:
    """Return whether an item is the result of a write that ran.

    Where no policy says which tools write, any tool does that is not named like a lookup.
    """
    if not item.call or item.status != "executed":
        return False
    if item.write is not None:
        return item.write
    return not _LOOKUP.search(json_records.name_as_words(item.call.name))
