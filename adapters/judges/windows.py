"""An inquiry that is too long for one request, as several that fit, and their answers as one."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

from hindgate.adapters.chat.prompts import line
from hindgate.adapters.judges import question_text
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Inquiry, Question, Roles, ThreeWay

T = TypeVar("T")
Answer = float | ThreeWay | Roles
_OVERLAP = 500  # characters, so that a sentence on the edge of a piece is whole in the next


def _size(value: object) -> int:
    return len(str(value).encode(errors="replace"))


def fits(inquiry: Inquiry, most: int) -> bool:
    """Whether all that the questions are about goes into one request."""
    return _size(question_text.state(inquiry)) <= most


def split(inquiry: Inquiry, most: int, most_questions: int) -> Iterator[tuple[Inquiry, list[int]]]:
    """Inquiries whose state and whose questions each have about `most` bytes, with the places of their questions.

    None has more than `most_questions`. Every piece of evidence is in some window. The shortest are in all, since a
    claim often needs one beside a record.
    """
    known = {item.id for item in inquiry.evidence}
    for number, window in enumerate(_windows(inquiry, most)):
        here = {item.id for item in window.evidence}
        asked = [
            (place, question.model_copy(update={"evidence": tuple(filter(here.__contains__, question.evidence))}))
            for place, question in enumerate(inquiry.questions)
            if here.intersection(question.evidence)
            or question.kind == "choice"
            or (number == 0 and known.isdisjoint(question.evidence))
        ]
        sizes = [_size((question_text.instructions(each), question_text.options(each, inquiry))) for _, each in asked]
        for batch in _packed(asked, sizes, most, most_questions):
            yield window.model_copy(update={"questions": tuple(each for _, each in batch)}), [n for n, _ in batch]


def _windows(inquiry: Inquiry, most: int) -> list[Inquiry]:
    if fits(inquiry, most):
        return [inquiry]
    latest_first = inquiry.dialogue[::-1]
    lately = next(_packed(latest_first, [_size(turn.text) for turn in latest_first], most // 8), [])
    bare = inquiry.model_copy(update={"dialogue": tuple(reversed(lately)), "evidence": ()})
    room = max(most - _size(question_text.state(bare)), most // 4)
    pieces = [piece for item in inquiry.evidence for piece in _pieces(item, room // 2)]
    sizes = [_size(line(piece)) for piece in pieces]
    by_size = sorted(range(len(pieces)), key=sizes.__getitem__)
    everywhere = next(_packed(by_size, sorted(sizes), room // 4), [])
    rest = sorted(by_size[len(everywhere) :])
    groups = list(_packed(rest, [sizes[n] for n in rest], room - sum(sizes[n] for n in everywhere))) or [[]]
    return [bare.model_copy(update={"evidence": tuple(pieces[n] for n in sorted(everywhere + g))}) for g in groups]


def _pieces(item: Evidence, most: int) -> list[Evidence]:
    if _size(item.text) <= most or len(item.text) <= 4 * _OVERLAP:
        return [item]
    middle = len(item.text) // 2
    halves = (item.text[: middle + _OVERLAP], item.text[middle:])
    return [piece for half in halves for piece in _pieces(item.model_copy(update={"text": half}), most)]


def _packed(items: Sequence[T], sizes: Sequence[int], most: int, most_items: float = math.inf) -> Iterator[list[T]]:
    """Group the items in order: at least one to a group, and as many as fit in `most` bytes and `most_items`."""
    start, total = 0, 0
    for end, size in enumerate(sizes):
        is_full = total + size > most or end - start >= most_items
        if is_full and end > start:
            yield list(items[start:end])
            start, total = end, 0
        total += size
    if items:
        yield list(items[start:])


def joined(question: Question, answers: Sequence[Answer]) -> Answer:
    """Support or a contradiction counts wherever it was found. Leave to go ahead must be given by every window."""

    def yes(answer: Answer) -> float:
        if isinstance(answer, ThreeWay):
            return answer.probabilities.get("proceed", 0)
        return answer if isinstance(answer, float) else 0

    return min(answers, key=yes) if question.kind in ("choice", "holds", "requested") else max(answers, key=yes)
