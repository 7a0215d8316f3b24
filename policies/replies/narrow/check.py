"""What every check of one sentence has: questions for the judge, and a finding from the answers."""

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

MAX_SOURCES = 2


class Check(Protocol):
    """The check of one sentence of a draft."""

    @property
    def questions(self) -> Sequence[Question]:
        """Return the questions that the judge must answer for this check. There may be none."""
        ...

    def finding(self, answers: Answers) -> Finding:
        """Return the finding on the sentence, given the judge's answers to `questions`."""
        ...


@dataclass(frozen=True)
class SettledCheck:
    """A check whose finding is known without asking the judge."""

    known_finding: Finding
    questions: Sequence[Question] = ()

    def finding(self, answers: Answers) -> Finding:
        """Return the finding that was settled in advance, whatever the judge has answered."""
        return self.known_finding


@dataclass(frozen=True)
class SentenceCheck:
    """The base of the checks that ask the judge about one sentence.

    Attributes:
        unit: The sentence, list line or table row to check.
        reads_all: Whether the judge reads all the evidence for each question, so one is enough.
    """

    draft: Draft
    unit: Unit
    role: Role
    reads_all: bool = False

    @property
    def context(self) -> tuple[str, ...]:
        """Return the lines above the sentence that may name its subject, nearest first."""
        return self.draft.contexts[self.unit]

    def passes(self, score: float) -> bool:
        """Return whether a score reaches the policy's threshold for review."""
        return score >= self.draft.thresholds.review

    def finding_with_problem(
        self, question: Question, score: float, problem: str, default_reason: str, answers: Answers
    ) -> Finding:
        """Return a finding with this score and problem, and the judge's reason if it gave one.

        The problem fails the sentence only if the score is under the threshold.
        """
        grounds = answers.grounds(question)
        if grounds is None:
            return Finding(role=self.role, score=score, problem=problem, reason=default_reason)
        reason = grounds.reason or default_reason
        return Finding(role=self.role, score=score, problem=problem, reason=reason, quote=grounds.quote)

    def likely_sources(self, text: str, evidence: Sequence[Evidence]) -> list[Evidence]:
        """Return up to two items closest in words to the text, then any that the sentence cites.

        The second must share a word with the text that the first does not, or be a memory that
        shares the same ones.
        """
        indexes = closest(text, [item.text for item in evidence], MAX_SOURCES)
        nearest = [evidence[index] for index in indexes]
        sources = nearest[:1]
        for item in nearest[1:]:
            first_terms = terms(nearest[0].text) & terms(text)
            item_terms = terms(item.text) & terms(text)
            if item_terms - first_terms or (item_terms == first_terms and item.origin == "memory"):
                sources.append(item)
        cited = [item for item in evidence if item.id in self.unit.citations and item not in sources]
        return sources + cited


def evidence_ids(evidence: Sequence[Evidence]) -> tuple[str, ...]:
    return tuple(item.id for item in evidence)
