"""One check of one sentence: the questions that it puts, and the finding that their answers give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from hindgate.core.evidence import Evidence
from hindgate.core.findings import Finding
from hindgate.core.judging import Question
from hindgate.core.roles import Role
from hindgate.core.text.markdown import Unit
from hindgate.core.text.sentences import closest, terms
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.judge_answers import Answers

MOST_SOURCES = 2


class Check(Protocol):
    @property
    def questions(self) -> Sequence[Question]: ...

    def finding(self, answers: Answers) -> Finding: ...


@dataclass(frozen=True)
class Settled:
    """A check that needs no judge."""

    found: Finding
    questions: Sequence[Question] = ()

    def finding(self, answers: Answers) -> Finding:
        return self.found


@dataclass(frozen=True)
class Sentence:
    """One sentence with its role. A judge that `reads_all` the evidence for each question needs only one."""

    draft: Draft
    unit: Unit
    role: Role
    reads_all: bool = False

    @property
    def context(self) -> tuple[str, ...]:
        return self.draft.contexts[self.unit]

    def passes(self, score: float) -> bool:
        return score >= self.draft.thresholds.review

    def failed(self, question: Question, score: float, problem: str, reason: str, answers: Answers) -> Finding:
        """A finding against it, in the judge's own words if it gave any."""
        grounds = answers.grounds(question)
        told = {"reason": grounds.reason or reason, "quote": grounds.quote} if grounds else {"reason": reason}
        return Finding.model_validate({"role": self.role, "score": score, "problem": problem, **told})

    def likely_sources(self, text: str, evidence: Sequence[Evidence]) -> list[Evidence]:
        """The items nearest in words, and those that it cites. A second must add something to the first."""
        near = [evidence[index] for index in closest(text, [item.text for item in evidence], MOST_SOURCES)]
        first, *others = [terms(item.text) & terms(text) for item in near] or [frozenset()]
        near = near[:1] + [
            item
            for item, shared in zip(near[1:], others, strict=True)
            if shared - first or (shared == first and item.origin == "memory")
        ]
        return near + [item for item in evidence if item.id in self.unit.citations and item not in near]


def ids(evidence: Sequence[Evidence]) -> tuple[str, ...]:
    return tuple(item.id for item in evidence)
