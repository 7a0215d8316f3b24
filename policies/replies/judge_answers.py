"""A judge's answers as the rules read them."""

from collections.abc import Iterable

from hindgate.core.judging import Answer, Grounds, Question, Roles, ThreeWay

THREE_WAY = Question(kind="choice")


class Answers:
    """Answers by question. Reading one that was not asked raises KeyError."""

    def __init__(self, answers: Iterable[Answer] = ()) -> None:
        self.by_question = {each.question: each for each in answers}

    def yes(self, question: Question) -> float:
        answer = self.by_question[question].answer
        assert not isinstance(answer, ThreeWay | Roles)
        return answer

    def three_way(self) -> ThreeWay:
        answer = self.by_question[THREE_WAY].answer
        assert isinstance(answer, ThreeWay)
        return answer

    def roles(self, question: Question) -> Roles:
        answer = self.by_question[question].answer
        assert isinstance(answer, Roles)
        return answer

    def grounds(self, question: Question) -> Grounds | None:
        return self.by_question[question].grounds
