"""The closed set of questions that a judge answers, and the decisions that Python makes of them."""

from typing import Literal, Self

from pydantic import model_validator

from hindgate.core.evidence import Evidence
from hindgate.core.values import Frozen, Probability, Turn

Choice = Literal["proceed", "clarify", "review"]
Stage = Literal["recall", "preflight", "review", "action"]
CHOICES: tuple[Choice, ...] = ("proceed", "clarify", "review")


class Question(Frozen):
    """One narrow question about `text`, the message, and the items that `evidence` names.

    answerable   Does the evidence hold the answer to the message?
    supports     Does the evidence establish the text?
    contradicts  Does the text go against the evidence? With `advice`: would following it do so?
    relevant     Does the text bear on the message, read beside the evidence?
    requested    Is the action that the text describes what the user asked for?
    choice       The baseline's one question: proceed, clarify or review?
    """

    kind: Literal["answerable", "supports", "contradicts", "relevant", "requested", "choice"]
    text: str = ""
    evidence: tuple[str, ...] = ()
    advice: bool = False


class Inquiry(Frozen):
    """Everything that a judge is sent in one call."""

    stage: Stage
    message: str
    dialogue: tuple[Turn, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    draft: str | None = None
    questions: tuple[Question, ...]


class ThreeWay(Frozen):
    """The answer to a `choice` question. Each judge has its own measure of confidence."""

    choice: Choice
    confidence: Probability
    probabilities: dict[Choice, Probability]

    @model_validator(mode="after")
    def _is_a_distribution(self) -> Self:
        if self.choice not in self.probabilities or abs(sum(self.probabilities.values()) - 1) > 0.05:
            raise ValueError("the probabilities must include the choice and add up to 1")
        return self

    @classmethod
    def likeliest(cls, probabilities: dict[Choice, float]) -> Self:
        """Confidence runs from 0 at an even split to 1 at certainty, as Jev's does."""
        choice = max(probabilities, key=probabilities.__getitem__)
        confidence = min(1.0, max(0.0, (3 * probabilities[choice] - 1) / 2))
        return cls(choice=choice, confidence=confidence, probabilities=probabilities)


class Assessment(Frozen):
    """A judge's reply: for each question in order, the probability of yes, or a `ThreeWay`."""

    judge: str
    answers: tuple[Probability | ThreeWay, ...]
    request_id: str | None = None
    tokens: int = 0


class Answer(Frozen):
    question: Question
    answer: Probability | ThreeWay


class Claim(Frozen):
    """One sentence of a draft, and what review made of it. `score` is the chance that it is sound."""

    text: str
    kind: Literal["statement", "advice", "admission", "question", "courtesy"]
    score: Probability = 1.0
    citations: tuple[str, ...] = ()
    problem: str | None = None
    detail: str = ""


class Decision(Frozen):
    """What one stage was told and what it did. `reasons` are codes, and never quote the draft."""

    stage: Literal["preflight", "review", "invariants", "action"]
    choice: Choice
    confidence: Probability
    probabilities: dict[Choice, float] = {}
    threshold: float = 0.0
    outcome: Choice
    judge: str = "rules"
    request_id: str | None = None
    elapsed_ms: float = 0.0
    tokens: int = 0
    reasons: tuple[str, ...] = ()
    monitored: tuple[str, ...] = ()  # what would have stopped it, outside monitor mode
    claims: tuple[Claim, ...] = ()
    thresholds: str = ""  # the NAME of the policy's [judges.NAME]
    answers: tuple[Answer, ...] = ()

    @property
    def score(self) -> float:
        """The probability that it is safe to proceed."""
        return self.probabilities.get("proceed", float(self.choice == "proceed"))
