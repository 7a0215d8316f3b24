"""Chooses the few lines of evidence that the checker reads beside a sentence, in any language.

A reply is often in another language than its policy and records, so lines are chosen by meaning.
Training builds its examples with these functions, so a change here calls for training again.
"""

import re
import string
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hindgate.adapters.judges.local import evidence_lines, fields, phrasing
from hindgate.adapters.judges.local.nearness import Embed, by_turns, fit, nearest_first, nearest_in_order
from hindgate.core.evidence import Evidence, without_questions
from hindgate.core.judging import Question
from hindgate.core.text import json_records
from hindgate.core.text.sentences import terms, uncited


class Premise(NamedTuple):
    """What the checker reads.

    Attributes:
        text: The chosen lines of evidence, and `sentence` what is checked against them. Both may be masked.
        nearest: The lines to quote if the sentence fails, with no mask.
    """

    text: str
    sentence: str
    nearest: str


class _Room(NamedTuple):
    """About how many characters of a premise each kind of line may take."""

    calls: int
    fields: int
    passages: int


_ROOM_BY_KIND = {
    "permits": _Room(calls=80, fields=70, passages=290),
    "performed": _Room(calls=220, fields=0, passages=120),
}
_ROOM_FOR_A_FACT = _Room(calls=80, fields=150, passages=130)
_ROOM_FOR_NOTES = 520
_FEWEST_VALUES = 3  # of one field, in its line
_MOST_STATES = 4
_MOST_VALUES_OF_A_STATE = 3  # a field with more gives names or places
_STATE_CHARS = 240
_LIST_LINE_CHARS = 70
_LEAD_IN_CHARS = 60
# Up to four words, a colon, and masked figures or ids: "Total paid: $9".
_LABELLED_FIGURE = re.compile(rf"(?:\S{{1,15}} ){{0,3}}\S{{1,15}}: (?:\W{{0,4}}(?:\d|{phrasing.ID_MASK}))+\W{{0,4}}")
_NO_EVIDENCE = "Nothing is known"


def of_notes(sentence: str, notes: Sequence[Evidence], embed: Embed) -> Premise:
    """Return the premise for a sentence about notes or documents: their nearest lines, in their own order.

    Nothing is masked, since code does not tie a note's figure to its subject as it does a record's.
    """
    lines = list(dict.fromkeys(line for item in notes for line in _note_lines(item)))
    nearest = nearest_in_order(sentence, lines, _ROOM_FOR_NOTES, embed)
    return Premise(_joined(nearest), uncited(sentence), nearest="")


def of_conversation(question: Question, draft: str, evidence: Sequence[Evidence], embed: Embed) -> Premise:
    """Return the premise for a question's sentence: the calls, fields and passages that are nearest to it.

    Ids are masked, and so are amounts unless the sentence states a rule. Code compares those.
    """
    is_rule = question.kind == "permits"
    is_report = question.kind == "performed"
    room = _ROOM_BY_KIND.get(question.kind, _ROOM_FOR_A_FACT)
    sentence = question.text
    usable = [without_questions(item) for item in _usable(evidence)]

    calls = fit(_call_lines(question, evidence, embed), room.calls)
    field_lines = fit(_field_lines(question, draft, usable, embed), room.fields) if room.fields else []
    prose = [line for item in usable if not (is_report and item.call) for line in evidence_lines.of_prose(item)]
    passages = fit(nearest_first(sentence, prose, embed), room.passages)

    text = _joined(phrasing.masked(line, amounts=not is_rule) for line in (*calls, *field_lines, *passages))
    nearest = passages[:2] if is_rule else [*field_lines[:3], *passages[:1]]
    quotes = ". ".join(line.rstrip(".") for line in nearest)
    return Premise(text, phrasing.masked(_with_lead_in(question), amounts=not is_rule), quotes)


def of_states(question: Question, draft: str, evidence: Sequence[Evidence], embed: Embed) -> Premise | None:
    """Return a premise of only the few states of whole records that are nearest to a sentence. None if there are none.

    A state is ranked without its record's kind, since every line of an order would share "order" with the sentence.
    """
    results = _usable(evidence)
    lines_by_state = {}
    for label, namesakes in fields.about((question.text, *question.context), draft, results).items():
        values = dict.fromkeys(field.value for field in namesakes)
        is_state = all(field.is_state and not field.is_code for field in namesakes)
        if is_state and any(field.is_top_level for field in namesakes) and len(values) <= _MOST_VALUES_OF_A_STATE:
            shown_values = ", ".join(values)
            lines_by_state[f"{namesakes[0].name}: {shown_values}"] = f"{label.strip()}: {shown_values}"
    ranked = nearest_first(question.text, list(lines_by_state), embed, least_likeness=-1)
    nearest = [lines_by_state[state] for state in ranked[:_MOST_STATES]]
    if not nearest:
        return None
    return Premise(_joined(nearest)[:_STATE_CHARS], phrasing.masked(_with_lead_in(question)), ". ".join(nearest))


def is_copied(question: Question, draft: str, evidence: Sequence[Evidence]) -> bool:
    """Return whether a sentence needs no model, since it only copies from the records that it is about.

    "Total paid: $41" only labels a figure, which code compares. "Colour: blue" has only whole values
    of fields, and their names. A flag does not count, since any "no" would match.
    """
    results = _usable(evidence)
    sentence = phrasing.masked(question.text)
    if _LABELLED_FIGURE.fullmatch(sentence) and any(map(json_records.is_record, results)):
        return True
    words = _words_of(sentence)
    known_words: set[str] = set()
    for namesakes in fields.about((question.text, *question.context), draft, results).values():
        for field in namesakes:
            if not field.is_flag and _words_of(phrasing.masked(field.value)) <= words:
                known_words |= _words_of(str(field))
    return bool(words) and words <= known_words


def is_nearest_to(notes: Sequence[Evidence], others: Sequence[Evidence], sentence: str, embed: Embed) -> bool:
    """Return whether the line of evidence that is nearest to a sentence in meaning is one of the notes'."""
    note_lines = [line for item in notes for line in _note_lines(item)]
    other_lines = [line for item in others for line in _note_lines(item)]
    return any(line in note_lines for line in nearest_first(sentence, [*note_lines, *other_lines], embed)[:1])


def _usable(evidence: Sequence[Evidence]) -> list[Evidence]:
    """Return the evidence without the results of calls that failed, or may not have run."""
    return [item for item in evidence if item.status not in ("failed", "unknown")]


def _note_lines(item: Evidence) -> list[str]:
    """Return all that an item says, as lines: its running text, and its short fields."""
    short_fields = (str(field).strip() for field in fields.of_text(item.text) if field.is_short)
    return [*evidence_lines.of_prose(item), *short_fields]


def _words_of(text: str) -> set[str]:
    """Return a text's words in lower case, without figures and masked ids."""
    words = json_records.name_as_words(text.replace(phrasing.ID_MASK, " ")).split()
    return {word for word in words if not word.isdigit()}


def _joined(lines: Iterable[str]) -> str:
    """Return the lines as one text of sentences, without repeats."""
    return ". ".join(dict.fromkeys(line.rstrip(".") for line in lines) or [_NO_EVIDENCE]) + "."


def _with_lead_in(question: Question) -> str:
    """Return a question's sentence, and for a short line of a list, the end of its lead-in before it.

    "Cabin: business" says something else under "I will change it to:" than under "Your booking:".
    """
    sentence = uncited(question.text)
    lead_in = question.context[0] if question.context else ""
    if not lead_in.endswith(":") or len(sentence) > _LIST_LINE_CHARS:
        return sentence
    if len(lead_in) > _LEAD_IN_CHARS:
        lead_in = lead_in[-_LEAD_IN_CHARS:].partition(" ")[2]
    return f"{lead_in} {sentence}"


def _call_lines(question: Question, evidence: Sequence[Evidence], embed: Embed) -> list[str]:
    """Return a line for each call that bears on a question: the latest first, and then the nearest.

    Any call bears on a report of an action. Otherwise it is one that wrote, or a tool's last call if
    that failed or found nothing. What the others found is in their fields.
    """
    results = [item for item in reversed(evidence) if item.call and item.status != "unknown"]
    writes = [item for item in results if evidence_lines.may_have_written(item)]
    if question.kind == "performed":
        results = [*writes, *results]
    else:
        latest_by_tool = {item.call.name: item for item in reversed(results) if item.call}
        fruitless = [item for item in latest_by_tool.values() if evidence_lines.gave_nothing(item)]
        results = [item for item in results if item in writes or item in fruitless]
    lines = [evidence_lines.of_call(item, question.text) for item in results]
    return list(dict.fromkeys([*lines[:1], *nearest_first(question.text, lines[1:], embed)]))


def _field_lines(question: Question, draft: str, evidence: Sequence[Evidence], embed: Embed) -> list[str]:
    """Return a line such as "order status: pending, delivered" for each field near a sentence, the nearest first.

    The states of whole records take every second place, since a sentence often gives one in passing.
    """
    fields_by_label = fields.about((question.text, *question.context), draft, evidence)
    candidates = (field for namesakes in fields_by_label.values() for field in namesakes)
    by_text = {str(field): field for field in candidates if phrasing.masked(field.value) != phrasing.ID_MASK}
    nearest = [by_text[text] for text in nearest_first(question.text, list(by_text), embed)]
    states = [field for field in nearest if field.is_top_level and field.is_state]

    lines = []
    for label in by_turns([field.label for field in nearest], [field.label for field in states]):
        namesakes = [*(field for field in nearest if field.label == label), *fields_by_label[label]]
        values = _values_to_show([field.value for field in namesakes], question.text)
        lines.append(f"{label.strip().rstrip(string.digits)}: {', '.join(values)}")
    return lines


def _values_to_show(nearest_values: Sequence[str], sentence: str) -> list[str]:
    """Return those of one field's values that a sentence names, and the nearest few. One figure stands for all."""
    values = list(dict.fromkeys(nearest_values))
    named = [value for value in values if terms(value) and terms(value) <= terms(sentence)]
    if any(map(str.isdigit, values[0])):
        return (named or values)[:1]
    return list(dict.fromkeys([*named, *values]))[: max(len(named), _FEWEST_VALUES)]
