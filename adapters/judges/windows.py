"""Splits an inquiry that is too long for one request into several, and combines their answers.

A window is a copy of the inquiry with as much of the evidence as fits in one request.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from hindgate.adapters.chat.prompts import evidence_line
from hindgate.adapters.judges import question_text
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Inquiry, Question, Roles, ThreeWay

T = TypeVar("T")
Answer = float | ThreeWay | Roles
_OVERLAP_CHARS = 500  # so that a sentence on the edge of a piece is whole in the next


class Part(NamedTuple):
    """An inquiry that fits in one request, and its questions' positions in the whole inquiry."""

    inquiry: Inquiry
    positions: list[int]


def _size_in_bytes(value: object) -> int:
    return len(str(value).encode(errors="replace"))


def fits(inquiry: Inquiry, most_bytes: int) -> bool:
    """Return whether an inquiry's dialogue, message, evidence and draft fit in `most_bytes`."""
    return _size_in_bytes(question_text.state(inquiry)) <= most_bytes


def split(inquiry: Inquiry, most_bytes: int, most_questions: int) -> Iterator[Part]:
    """Yield the parts in which to send an inquiry. One that is small enough is its only part.

    A part has about `most_bytes` of state, as much again of questions, and up to `most_questions`.
    A question is asked in each window that has some of its evidence, or in the first if it has no
    evidence. A `choice` is asked in all.
    """
    all_ids = {item.id for item in inquiry.evidence}
    for window_index, window in enumerate(_split_evidence(inquiry, most_bytes)):
        window_ids = {item.id for item in window.evidence}
        questions: dict[int, Question] = {}  # by position in the inquiry
        for position, question in enumerate(inquiry.questions):
            ids_here = tuple(id for id in question.evidence if id in window_ids)
            falls_to_first_window = window_index == 0 and all_ids.isdisjoint(question.evidence)
            if ids_here or question.kind == "choice" or falls_to_first_window:
                questions[position] = question.model_copy(update={"evidence": ids_here})
        sizes = [_question_bytes(question, inquiry) for question in questions.values()]
        for positions in _group_by_size(list(questions), sizes, most_bytes, most_questions):
            batch = tuple(questions[position] for position in positions)
            yield Part(window.model_copy(update={"questions": batch}), positions)


def _question_bytes(question: Question, inquiry: Inquiry) -> int:
    """Return the size of a question's wording and options."""
    return _size_in_bytes((question_text.instructions(question), question_text.options(question, inquiry)))


def _split_evidence(inquiry: Inquiry, most_bytes: int) -> list[Inquiry]:
    """Return copies of an inquiry, of about `most_bytes` each, that share out its evidence.

    Each has only the latest turns of the dialogue. The shortest items are in all of them, since a
    claim often needs one beside a record. An inquiry that fits is returned alone, unchanged.
    """
    if fits(inquiry, most_bytes):
        return [inquiry]
    latest_first = inquiry.dialogue[::-1]
    turn_sizes = [_size_in_bytes(turn.text) for turn in latest_first]
    latest_turns = _first_group(latest_first, turn_sizes, most_bytes // 8)
    frame = inquiry.model_copy(update={"dialogue": tuple(reversed(latest_turns)), "evidence": ()})
    room = max(most_bytes - _size_in_bytes(question_text.state(frame)), most_bytes // 4)

    pieces = [piece for item in inquiry.evidence for piece in _split_item(item, room // 2)]
    sizes = [_size_in_bytes(evidence_line(piece)) for piece in pieces]
    shortest_first = sorted(range(len(pieces)), key=sizes.__getitem__)
    common_indexes = _first_group(shortest_first, sorted(sizes), room // 4)
    other_indexes = sorted(shortest_first[len(common_indexes) :])
    room_left = room - sum(sizes[index] for index in common_indexes)
    groups = list(_group_by_size(other_indexes, [sizes[index] for index in other_indexes], room_left))

    windows = []
    for group in groups or [[]]:
        evidence = tuple(pieces[index] for index in sorted(common_indexes + group))
        windows.append(frame.model_copy(update={"evidence": evidence}))
    return windows


def _split_item(item: Evidence, most_bytes: int) -> list[Evidence]:
    """Halve an item's text until each piece fits, or is too short to halve. The pieces overlap.

    That lets one long item of evidence be spread over several requests to the judge.
    """
    if _size_in_bytes(item.text) <= most_bytes or len(item.text) <= 4 * _OVERLAP_CHARS:
        return [item]
    middle = len(item.text) // 2
    first_half = item.model_copy(update={"text": item.text[: middle + _OVERLAP_CHARS]})
    second_half = item.model_copy(update={"text": item.text[middle:]})
    return _split_item(first_half, most_bytes) + _split_item(second_half, most_bytes)


def _group_by_size(
    items: Sequence[T], sizes: Sequence[int], most_bytes: int, most_items: float = math.inf
) -> Iterator[list[T]]:
    """Yield the items in order, in groups of as many as fit both limits, and of at least one."""
    start = 0
    group_bytes = 0
    for end, size in enumerate(sizes):
        is_full = group_bytes + size > most_bytes or end - start >= most_items
        if is_full and end > start:
            yield list(items[start:end])
            start = end
            group_bytes = 0
        group_bytes += size
    if items:
        yield list(items[start:])


def _first_group(items: Sequence[T], sizes: Sequence[int], most_bytes: int) -> list[T]:
    """Return as many of the first items as fit in `most_bytes`, and at least one if any."""
    return next(_group_by_size(items, sizes, most_bytes), [])


def combine_answers(question: Question, answers: Sequence[Answer]) -> Answer:
    """Return the answer that counts, of those that a question got in several windows.

    Leave to go ahead must be given by every window, so there the lowest counts. Anything else, such
    as support or a contradiction, counts wherever it was found.
    """
    if question.kind in ("choice", "holds", "requested"):
        return min(answers, key=_chance_of_yes)
    return max(answers, key=_chance_of_yes)


def _chance_of_yes(answer: Answer) -> float:
    """Return an answer's chance of yes. For a choice that is "proceed", and for roles it is 0."""
    if isinstance(answer, ThreeWay):
        return answer.probabilities.get("proceed", 0)
    return answer if isinstance(answer, float) else 0
