"""The few lines of a conversation's evidence that the trained checker reads beside a sentence.

Training builds its examples with these functions, so a change here calls for training again.
"""

import functools
import itertools
import json
import operator
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from hindgate.adapters.judges.local import fields, phrasing
from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.judging import Question
from hindgate.core.runtime.caching import recent
from hindgate.core.text import json_records
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import closest, sentences, terms

Embed = Callable[[Sequence[str]], Sequence[Sequence[float]]]
Pair = tuple[str, str]


class Premise(NamedTuple):
    """`pair` is what the checker reads, with ids and amounts masked. `lines` are the same evidence, unmasked."""

    pair: Pair
    lines: str


_RULE_CHARS, _RECORD_CHARS, _CALL_CHARS = 480, 260, 280
_PASSAGE_CHARS = 330
_MOST_EMBEDDED = 500
_LOOKUP = re.compile(r"\b(?:get|find|search|list|look ?up|read|fetch|check|calculate|think)\b")


def _premise(lines: Iterable[str], budget: int, sentence: str, *, amounts: bool = True) -> Premise:
    """As many of the lines as fit, best first."""
    kept: dict[str, str] = {}
    for line in lines:
        masked = textwrap.shorten(phrasing.masked(line, amounts=amounts), budget, placeholder="").rstrip(".")
        if masked and masked not in kept and sum(map(len, [*kept, masked])) <= budget:
            kept[masked] = textwrap.shorten(line, budget).rstrip(".")
    pair = ". ".join(kept or ["Nothing is known"]) + ".", phrasing.masked(sentence, amounts=amounts)
    return Premise(pair, ". ".join(kept.values()))


@recent
def _passages(text: str) -> tuple[str, ...]:
    """A policy's sentences, each after its heading. A short list stays whole, since "any of these" needs them all."""
    found: list[str] = []
    every = units(text)
    for (_, under), group in itertools.groupby(every, lambda unit: (unit.block, unit.under)):
        lines = [unit.text for unit in group if not unit.text.endswith(":")]
        lead = under[0] if under and under[0].endswith(":") else ""
        headings = [
            line for line in under if len(line) < 40 and not line.endswith((":", ".")) and line != every[0].text
        ]
        title = "".join(f"{heading}: " for heading in headings[:1])
        whole = f"{lead} {'; '.join(line.rstrip('.') for line in lines)}"
        if lead and lines and len(lead.split()) > 3 and len(whole) <= _PASSAGE_CHARS:
            found.append(whole)
        else:
            found += [
                f"{lead} {line}" if lead else title + line
                for line in lines
                if lead or len(line.split()) > 3 or line.endswith(".")
            ]
    return tuple(found or [text])


def _call(item: Evidence, sentence: str = "") -> str:
    """A call's name, with the words among its arguments, and the states in its result that say most."""
    assert item.call
    if item.status == "failed":
        return f"Failed to {json_records.words(item.call.name)}"
    given, states = (
        [f"{field.name}: {field.value}" for field in fields.of_text(text) if field.on_top and field.is_state]
        for text in (json.dumps(item.call.args), item.text)
    )
    states.sort(key=lambda state: len(state.partition(": ")[2]) <= 3)  # codes and flags say least
    # Then the fields, however deep, that the sentence speaks of.
    inner = [str(field) for field in fields.of_text(item.text) if len(field.value) < 40]
    inner = [
        line for line in inner if terms(line) & terms(sentence) - terms(f"id {json_records.words(item.call.name)}")
    ]
    states[1:1] = [
        inner[index] for index in closest(sentence, inner, 2) if not inner[index].endswith(tuple(states[:1]))
    ]
    details = dict.fromkeys([*given[:2], *(states[:3] if json_records.read(item.text) else [item.text[:90]])])
    return textwrap.shorten(f"Called {json_records.words(item.call.name)} ({', '.join(details)})", 150, placeholder=")")


def _texts(item: Evidence) -> list[str]:
    """The running text of an item, in sentences: of JSON, that is its long strings."""
    if item.origin == "instructions":
        return list(_passages(item.text))
    if json_records.read(item.text):
        return [s for f in fields.of_text(item.text) if len(f.value.split()) > 4 for s in sentences(str(f))]
    if item.origin == "user":
        return [f"Customer: {sentence}" for sentence in sentences(item.text)]
    return sentences(item.text)


def _lines(evidence: Sequence[Evidence]) -> dict[str, str]:
    """From each current field, masked, to the first that reads so."""
    lines: dict[str, str] = {}
    for field in fields.of_evidence(evidence):
        if field.current and len(field.value) < 60:
            lines.setdefault(phrasing.masked(str(field)), str(field))
    return lines


def likeness(one: Sequence[float], other: Sequence[float]) -> float:
    """The cosine between two embeddings."""
    return float(sum(map(operator.mul, one, other)))


def _shared(line: str, sentence: str) -> int:
    return sum(term.isalpha() for term in terms(line) & terms(sentence))


def of_rule(question: Question, evidence: Sequence[Evidence], embed: Embed) -> Premise:
    """The passages nearest in meaning and in words, and a call or field that bears on the case."""
    text = question.text
    pool = list(
        dict.fromkeys(line for item in evidence if item.status not in ("failed", "unknown") for line in _texts(item))
    )
    if len(pool) > _MOST_EMBEDDED:
        pool = [pool[index] for index in closest(text, pool, _MOST_EMBEDDED // 10)]
    target, *vectors = embed([text, *pool])
    bonus = dict(zip(closest(text, pool, 3), (0.15, 0.08, 0.04), strict=False))
    nearness = {index: likeness(target, vector) + bonus.get(index, 0) for index, vector in enumerate(vectors)}
    chosen: list[int] = []
    nearest = sorted(nearness, key=nearness.__getitem__, reverse=True)[:12]
    while nearest and len(chosen) < 5:  # a passage much like one already chosen adds little
        repeats = {index: max((likeness(vectors[index], vectors[c]) for c in chosen), default=0) for index in nearest}
        chosen.append(max(nearest, key=lambda index: nearness[index] - max(0, repeats[index] - 0.6) / 2))
        nearest.remove(chosen[-1])
    best = [pool[index] for index in chosen]
    facts = list(_lines(evidence))
    facts = [facts[index] for index in closest(text, facts, 1) if _shared(facts[index], text) > 1]
    read = _premise([*best[:2], *facts, *best[2:]], _RULE_CHARS, text, amounts=False)
    return Premise(read.pair, ". ".join(textwrap.shorten(line, _PASSAGE_CHARS).rstrip(".") for line in best[:2]))


def _since(at_issue: Sequence[fields.Field], sentence: str, evidence: Sequence[Evidence]) -> list[str]:
    """The last call that may have changed these fields after they were read, and that did not give them anew."""
    read = {field.source for field in at_issue}
    later = itertools.takewhile(lambda item: item.id not in read, reversed(evidence)) if read else ()
    for item in later:
        changes = item.call and item.status == "executed" and item.write is not False
        if item.call and changes and (item.write or not _LOOKUP.search(json_records.words(item.call.name))):
            return [f"Since then: {_call(item, sentence)}"]
    return []


def of_states(question: Question, draft: str, evidence: Sequence[Evidence]) -> list[Premise]:
    """The fields, and the line of a result's text, that the sentence may go against."""
    text = question.text
    groups = fields.at_issue(text, question.context, draft, evidence)
    premises = [[*map(str, group), *_since(group, text, evidence)] for group in groups]
    prose = [
        line
        for item in evidence
        if item.origin == "tool" and item.status not in ("failed", "unknown")
        for line in _texts(item)
    ]
    premises += [[prose[index]] for index in closest(text, prose, 1) if _shared(prose[index], text) > 1]
    return [_premise(lines, _RECORD_CHARS, text) for lines in premises]


def of_record(question: Question, evidence: Sequence[Evidence]) -> Premise:
    """The fields and sentences that share the most with the sentence."""
    unmasked = _lines(evidence)
    pool = [*unmasked, *(line for item in evidence for line in _texts(item))]
    pool += [_call(item) for item in evidence if item.call]
    lines: list[str] = []
    for index in closest(question.text, pool, 8):
        if len(lines) < 2 or _shared(" ".join([*lines, pool[index]]), question.text) > _shared(
            " ".join(lines), question.text
        ):
            lines.append(pool[index])
    return _premise((unmasked.get(line, line) for line in lines), _RECORD_CHARS, question.text)


def of_report(question: Question, evidence: Sequence[Evidence]) -> Premise:
    """One line for each tool that was called: the latest first, then those nearest to the sentence."""
    shared = functools.partial(_shared, sentence=question.text)
    by_tool: dict[str, list[str]] = {}
    for item in reversed(evidence):
        if item.call:
            by_tool.setdefault(item.call.name, []).append(_call(item, question.text))
    latest, *others = [max(lines, key=shared) for lines in by_tool.values()] or [""]
    return _premise([latest, *sorted(others, key=shared, reverse=True)], _CALL_CHARS, question.text)


def is_novel(text: str, evidence: Sequence[Evidence]) -> bool:
    """Whether much of a sentence is in words that no record and no message of the customer's has."""
    sources = [without_questions(item) for item in evidence if item.origin != "instructions"]
    known = frozenset().union(*(terms(f"{json_records.words(i.text)} {_call(i) if i.call else ''}") for i in sources))
    said = {term for term in terms(text) if term.isalpha()}
    new = len(said - known)
    return new >= len(said) / 2 > 0 or (new >= 2 and new >= len(said) / 3)
