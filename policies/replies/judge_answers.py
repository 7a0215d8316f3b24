"""Looks up a judge's answers by their questions."""

from collections.abc import Iterable

from hindgate.core.judging import Answer, Grounds, Question, Roles, ThreeWay

THREE_WAY = Question(kind="choice")
"""The baseline's one question: proceed, clarify or review?"""


class Answers:
    """A judge's answers. Each method raises KeyError for a question that was not asked."""

    def __init__(self, answers: Iterable[Answer] = ()) -> None:
        self.by_question = {answer.question: answer for answer in answers}

    def chance_of_yes(self, question: Question) -> float:
        """Return the judge's probability that the answer to a yes-or-no question is yes."""
        answer = self.by_question[question].answer
        assert not isinstance(answer, ThreeWay | Roles)
        return answer

    def three_way(self) -> ThreeWay:
        """Return the judge's choice among proceed, clarify and review, with its confidence."""
        answer = self.by_question[THREE_WAY].answer
        assert isinstance(answer, ThreeWay)
        return answer

    def roles(self, question: Question) -> Roles:
        """Return the judge's chance of each role for the sentence in a `role` question."""
        answer = self.by_question[question].answer
        assert isinstance(answer, Roles)
        return answer

    def grounds(self, question: Question) -> Grounds | None:
        """Return the judge's reason and quotation for its answer, or None if it gave none."""
        return self.by_question[question].grounds
