"""Chooses the evidence that the multilingual checker reads beside a sentence, in any language.

A reply is often in another language than its policy and records, so lines are chosen by meaning.
Training builds its examples with `premise`, so a change here calls for training again.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hindgate.adapters.judges.local import evidence_lines, fields, phrasing
from hindgate.adapters.judges.local.premises import Embed, Pair, Premise, likeness, may_have_written
from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.judging import Question
from hindgate.core.text.sentences import closest


class _Room(NamedTuple):
    """How many characters of a premise each kind of line may take."""

    calls: int
    fields: int
    passages: int


_ROOM_BY_KIND = {
    "permits": _Room(calls=70, fields=100, passages=380),
    "performed": _Room(calls=280, fields=0, passages=120),
}
_ROOM_FOR_A_FACT = _Room(calls=70, fields=230, passages=200)
_MOST_EMBEDDED = 300  # lines of one kind
_MOST_BY_WORDS = 3
_LONGEST_FIELD = 120


def premise(question: Question, evidence: Sequence[Evidence], embed: Embed) -> Premise:
    """Return the calls, fields and passages of the evidence that are nearest to a question's sentence.

    Ids are masked, and so are amounts unless the sentence states a rule. Code compares those.
    """
    is_rule = question.kind == "permits"
    is_report = question.kind == "performed"
    room = _ROOM_BY_KIND.get(question.kind, _ROOM_FOR_A_FACT)
    usable = _usable(evidence)
    calls = [item for item in reversed(usable) if may_have_written(item)]
    if is_report:
        calls += [item for item in reversed(usable) if item.call and item not in calls]
    texts = [item for item in usable if not (is_report and item.call)]

    def best(lines: Iterable[str], most_chars: int) -> list[str]:
        return _fit(_nearest_first(question, list(lines), embed), most_chars, mask_amounts=not is_rule)

    call_lines = [evidence_lines.of_call(item, question.text) for item in calls]
    passages = best((line for item in texts for line in evidence_lines.of_prose(item)), room.passages)
    field_lines = best(_field_lines(usable), room.fields) if room.fields else []
    lines = [*_fit(call_lines, room.calls, mask_amounts=not is_rule), *field_lines, *passages]

    masked_lines = [phrasing.masked(line, amounts=not is_rule) for line in lines] or ["Nothing is known"]
    pair = (". ".join(masked_lines) + ".", phrasing.masked(question.text, amounts=not is_rule))
    nearest = passages[:2] if is_rule else [*field_lines[:2], *passages[:1]]
    return Premise(pair, ". ".join(nearest))


def nearest_passage(question: Question, evidence: Sequence[Evidence], embed: Embed) -> Pair | None:
    """Return the one passage nearest to a question's sentence, paired with it as in `premise`, or None."""
    lines = [line for item in _usable(evidence) for line in evidence_lines.of_prose(item)]
    nearest_first = _nearest_first(question, lines, embed)
    if not nearest_first:
        return None
    amounts = question.kind != "permits"
    passage = phrasing.masked(_shortened(nearest_first[0]), amounts=amounts)
    return f"{passage}.", phrasing.masked(question.text, amounts=amounts)


def _shortened(line: str) -> str:
    """Return a line cut to the length of a passage, with no full stop."""
    return line[: evidence_lines.PASSAGE_CHARS].rstrip(".")


def _usable(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Return the evidence without the customer's questions, and the results of calls that may not have run."""
    return [without_questions(item) for item in evidence if item.status not in ("failed", "unknown")]


def _field_lines(evidence: Sequence[Evidence]) -> list[str]:
    """Return a line such as "order status: pending" for each short, current field, the latest first."""
    current = [field for field in fields.of_evidence(evidence) if field.is_current]
    return [str(field).strip() for field in reversed(current) if len(field.value) <= _LONGEST_FIELD]


def _nearest_first(question: Question, lines: list[str], embed: Embed) -> list[str]:
    """Return the lines by their nearness to a question's sentence, in meaning and in words by turns.

    Words find the names and figures, which read the same in every language.
    """
    lines = list(dict.fromkeys(lines))
    if len(lines) < 2:
        return lines
    by_words = [lines[index] for index in closest(question.text, lines, _MOST_BY_WORDS)]
    if len(lines) > _MOST_EMBEDDED:
        sharing_words = [lines[index] for index in closest(question.text, lines, _MOST_EMBEDDED // 10)]
        lines = list(dict.fromkeys([*sharing_words, *lines]))[:_MOST_EMBEDDED]
    sentence_vector, *vectors = embed([phrasing.masked(text) for text in (question.text, *lines)])
    nearness = {line: likeness(sentence_vector, vector) for line, vector in zip(lines, vectors, strict=True)}
    by_meaning = sorted(lines, key=nearness.__getitem__, reverse=True)
    by_turns = itertools.chain.from_iterable(itertools.zip_longest(by_meaning, by_words))
    return [line for line in dict.fromkeys(by_turns) if line]


def _fit(lines: Sequence[str], most_chars: int, *, mask_amounts: bool) -> list[str]:
    """Return the first lines that differ once masked, until they fill about `most_chars`.

    A line is taken if half of it fits, and the first always is.
    """
    chosen: dict[str, str] = {}  # by their masked form
    used_chars = 0
    for line in map(_shortened, lines):
        masked = phrasing.masked(line, amounts=mask_amounts)
        if masked in chosen:
            continue
        if chosen and used_chars + len(masked) / 2 > most_chars:
            break
        chosen[masked] = line
        used_chars += len(masked)
    return list(chosen.values())
