"""A judge's answers as the rules read them, and the dry run that finds out what to ask."""

from collections.abc import Callable, Iterable
from typing import Self

from hindgate.core.judging import Answer, Grounds, Question, Roles, ThreeWay

_THREE_WAY = Question(kind="choice")


class Answers:
    """Answers by question. In a dry run each question that it lacks is noted; otherwise that raises KeyError.

    Rules ask the same yes-or-no questions whatever the answers are, so that a dry run collects them all.
    """

    def __init__(self, answers: Iterable[Answer] = (), *, final: bool = True) -> None:
        self.by_question = {each.question: each for each in answers}
        self._final = final
        self._lacking: dict[Question, None] = {}

    def _answer(self, question: Question) -> float | ThreeWay | Roles | None:
        if self._final or question in self.by_question:
            return self.by_question[question].answer
        self._lacking[question] = None
        return None

    def yes(self, question: Question) -> float:
        answer = self._answer(question)
        assert not isinstance(answer, ThreeWay | Roles)
        return 1.0 if answer is None else answer

    def three_way(self) -> ThreeWay:
        answer = self._answer(_THREE_WAY) or ThreeWay.likeliest({"proceed": 1.0})
        assert isinstance(answer, ThreeWay)
        return answer

    def roles(self, question: Question) -> Roles | None:
        """None in a dry run, which must then ask what each role would need."""
        answer = self._answer(question)
        assert answer is None or isinstance(answer, Roles)
        return answer

    def grounds(self, question: Question) -> Grounds | None:
        return self.by_question[question].grounds if question in self.by_question else None

    def lacking(self, stage: Callable[[Self], object]) -> tuple[Question, ...]:
        """What a stage would ask beyond these answers."""
        dry = type(self)(self.by_question.values(), final=False)
        stage(dry)
        return tuple(dry._lacking)
