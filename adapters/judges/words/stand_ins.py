"""Completes a user's own judge: the word judge answers the kinds of question that it does not."""

import inspect
from collections.abc import Awaitable, Collection

from hindgate.adapters.judges.local.phrasing import as_statement
from hindgate.adapters.judges.words.judge import Answer, WordJudge
from hindgate.core.judging import QUESTION_KINDS, Assessment, Inquiry, Question
from hindgate.core.protocols import Judge

# The kinds of question that the word judge answers for another judge: alone, or as a second check.
_BY_WORDS_ALONE = ("role", "lasts", "forgets")
_BY_WORDS = (*_BY_WORDS_ALONE, "performed", "consents", "replaces")


class WithStandIns:
    """A judge that knows only some kinds of question, made to answer them all.

    It is called at most once for each inquiry, with the six basic kinds and those in `listed` as
    they are. Of the rest, the word judge gives the roles and says what to keep and forget.
    `consents` is put to it as `requested`, `replaces` as `contradicts`, and the other kinds as
    `supports`. A report, a consent and a replacement then also have to pass the word judge.
    """

    kinds = QUESTION_KINDS

    def __init__(self, judge: Judge, listed: Collection[str] = ()) -> None:
        self._judge = judge
        self._listed_kinds = listed
        self._word_judge = WordJudge()

    @property
    def name(self) -> str:
        return self._judge.name

    def assess(self, inquiry: Inquiry) -> Assessment | Awaitable[Assessment]:
        """Answer every question, by the wrapped judge, the word judge or both.

        The result is awaitable if the wrapped judge's is.
        """
        # Both are keyed by the question's position in the inquiry.
        word_answers: dict[int, Answer] = {}
        for_judge: dict[int, Question] = {}
        for position, question in enumerate(inquiry.questions):
            if question.kind in self._listed_kinds:
                for_judge[position] = question
                continue
            if question.kind in _BY_WORDS:
                word_answers[position] = self._word_judge.answer(question, inquiry)
            if not _is_settled_by_words(question, word_answers.get(position)):
                for_judge[position] = _as_basic_kind(question)
        if not for_judge:
            return Assessment(judge=self._word_judge.name, answers=tuple(word_answers.values()))
        reply = self._judge.assess(inquiry.model_copy(update={"questions": tuple(for_judge.values())}))
        if inspect.isawaitable(reply):
            return _await_and_merge(reply, list(for_judge), word_answers)
        return _merge_answers(reply, list(for_judge), word_answers)


def _merge_answers(judge_reply: Assessment, positions: list[int], word_answers: dict[int, Answer]) -> Assessment:
    """Return a judge's reply with the word judge's answers put in, in the inquiry's order.

    Where both gave a chance, the lower one counts. A reply with the wrong number of answers comes
    back with none, so that the caller still refuses it.

    Args:
        positions: Where in the inquiry the questions stand that the judge was asked.
        word_answers: The word judge's answers, by position in the inquiry.
    """
    reply = Assessment.model_validate(dict(judge_reply))
    if len(reply.answers) != len(positions):
        return reply.model_copy(update={"answers": ()})
    answers = dict(word_answers)
    grounds = {}
    for index, position in enumerate(positions):
        answer = reply.answers[index]
        word_answer = word_answers.get(position)
        if isinstance(answer, float) and isinstance(word_answer, float):
            answer = min(answer, word_answer)
        answers[position] = answer
        if index in reply.grounds:
            grounds[position] = reply.grounds[index]
    in_order = tuple(answers[position] for position in sorted(answers))
    return reply.model_copy(update={"answers": in_order, "grounds": grounds})


async def _await_and_merge(
    judge_reply: Awaitable[Assessment], positions: list[int], word_answers: dict[int, Answer]
) -> Assessment:
    """Wait for an async judge's reply, and return it with the word judge's answers put in."""
    return _merge_answers(await judge_reply, positions, word_answers)


def _is_settled_by_words(question: Question, word_answer: Answer | None) -> bool:
    """Return whether the word judge's answer is final, so that no other judge need be asked."""
    if question.kind in _BY_WORDS_ALONE:
        return True
    is_no = isinstance(word_answer, float) and word_answer < 0.5
    return is_no and question.kind in ("consents", "replaces")


def _as_basic_kind(question: Question) -> Question:
    """Return the question as one of the six basic kinds, which every judge knows."""
    if question.kind == "consents":
        return Question(kind="requested", text=question.text, evidence=question.evidence)
    if question.kind == "replaces":
        return question.model_copy(update={"kind": "contradicts"})
    if question.kind == "holds":
        return Question(kind="supports", text=as_statement(question.text), evidence=question.evidence)
    if question.kind in ("permits", "performed"):
        return question.model_copy(update={"kind": "supports"})
    return question
