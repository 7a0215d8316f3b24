"""The questions for a judge, its answers, and the decisions that the gate makes of them."""

from collections.abc import Iterable
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from hindgate.core.evidence import Evidence
from hindgate.core.findings import Findings, Objection
from hindgate.core.roles import Role
from hindgate.core.values import Frozen, Probability, Turn

Choice = Literal["proceed", "clarify", "review"]
Stage = Literal["recall", "preflight", "review", "action"]
CHOICES: tuple[Choice, ...] = ("proceed", "clarify", "review")

ClaimKind = Literal["statement", "advice", "admission", "question", "courtesy"]
ReviewerKind = Literal["whole", "narrow", "brief"]
"""How a draft was reviewed: in one call, by narrow questions, or by one question a sentence."""

QuestionKind = Literal[
    "answerable",
    "supports",
    "contradicts",
    "relevant",
    "requested",
    "choice",
    "role",
    "permits",
    "performed",
    "consents",
    "holds",
    "lasts",
    "forgets",
    "replaces",
]
QUESTION_KINDS: tuple[QuestionKind, ...] = get_args(QuestionKind)

_ROUNDING_SLACK = 0.05


class Question(Frozen):
    """One narrow question for a judge, about a text, the user's message and some evidence.

    Attributes:
        kind: What is asked. Every judge is asked the first six, and the others only if its `kinds`
            lists them.
            `answerable`: Does the evidence hold the answer to the message?
            `supports`: Does the evidence establish the text?
            `contradicts`: Does the text go against the evidence?
            `relevant`: Does the text bear on the message, read beside the evidence?
            `requested`: Is the action that the text describes what the user asked for?
            `choice`: Proceed, clarify or review? It is the baseline's one question.
            `role`: What does the text, one sentence of the draft, do?
            `permits`: Is the rule or promise in the text one that the evidence lays down or allows?
            `performed`: Does the evidence show that what the text reports was done?
            `consents`: Does the message agree to the action in the text, as it stands and now?
            `holds`: The text is a policy's own question about the conversation. Is the answer yes?
            `lasts`: Does the text, a customer's sentence, tell something lasting about them, and
                claim no entitlement?
            `forgets`: Does the text, a customer's, ask to forget the evidence? With no evidence:
                to forget anything?
            `replaces`: Does the text, a later note, say that the evidence has changed or was wrong?
        evidence: The ids of the items to go by.
        advice: For `contradicts`, ask whether following the text would go against the evidence.
        context: The lines that the text stands under in the draft, nearest first, which may name
            its subject. For `consents`, the action's arguments and the records that they name.
    """

    kind: QuestionKind
    text: str = ""
    evidence: tuple[str, ...] = ()
    advice: bool = False
    context: tuple[str, ...] = ()


class Inquiry(Frozen):
    """Everything that a judge is sent in one call.

    Attributes:
        message: The user's message.
        dialogue: What was said before it.
        questions: What the judge is to answer.
    """

    stage: Stage
    message: str
    dialogue: tuple[Turn, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    draft: str | None = None
    questions: tuple[Question, ...]

    def evidence_for(self, question: Question) -> list[Evidence]:
        """Return the items of the evidence that a question names, in its order."""
        by_id = {item.id: item for item in self.evidence}
        return [by_id[id] for id in question.evidence if id in by_id]


def _adds_up_to_one(chances: Iterable[float]) -> bool:
    return abs(sum(chances) - 1) <= _ROUNDING_SLACK


class ThreeWay(Frozen):
    """The answer to a `choice` question. Each judge has its own measure of confidence."""

    choice: Choice
    confidence: Probability
    probabilities: dict[Choice, Probability]

    @model_validator(mode="after")
    def _is_a_distribution(self) -> Self:
        """Raise `ValueError` unless the probabilities include the choice and add up to about 1."""
        if self.choice not in self.probabilities or not _adds_up_to_one(self.probabilities.values()):
            raise ValueError("the probabilities must include the choice and add up to 1")
        return self

    @classmethod
    def likeliest(cls, probabilities: dict[Choice, float]) -> Self:
        """Return the answer that takes the likeliest choice.

        Its confidence runs from 0 at an even split to 1 at certainty, as Jev's does.
        """
        choice = max(probabilities, key=probabilities.__getitem__)
        confidence = min(1.0, max(0.0, (3 * probabilities[choice] - 1) / 2))
        return cls(choice=choice, confidence=confidence, probabilities=probabilities)


class Roles(Frozen):
    """The answer to a `role` question. A role that is left out has no chance."""

    chances: dict[Role, Probability]

    @model_validator(mode="after")
    def _is_a_distribution(self) -> Self:
        if not _adds_up_to_one(self.chances.values()):
            raise ValueError("the chances must add up to 1")
        return self

    def of(self, *roles: Role) -> float:
        """Return the chance that the sentence has one of these roles."""
        return sum(self.chances.get(role, 0.0) for role in roles)


class Grounds(Frozen):
    """Why a judge answered as it did, and the words of the evidence that it went by."""

    reason: str = ""
    quote: str = ""


class Assessment(Frozen):
    """A judge's reply to an `Inquiry`.

    Attributes:
        judge: The name of the judge.
        answers: For each question in order, the probability of yes, a `ThreeWay` or `Roles`.
        grounds: The reasons for some of the answers, by their index. The worker is told those of
            the claims that failed, when it revises.
    """

    judge: str
    answers: tuple[Probability | ThreeWay | Roles, ...]
    request_id: str | None = None
    tokens: int = 0
    grounds: dict[int, Grounds] = {}


class Answer(Frozen):
    """One question that a judge was asked, with its answer and any grounds."""

    question: Question
    answer: Probability | ThreeWay | Roles
    grounds: Grounds | None = None


class Claim(Frozen):
    """One sentence of a draft, and what review made of it.

    Attributes:
        kind: Its `role`, more coarsely.
        score: The chance that it is sound.
        citations: The ids of the evidence that bears it out.
        problem: The reason code of its fault, or None if it has none.
        detail: That fault in words.
        role: What it was checked as.
    """

    text: str
    kind: ClaimKind
    score: Probability = 1.0
    citations: tuple[str, ...] = ()
    problem: str | None = None
    detail: str = ""
    role: Role | None = None


class Decision(Frozen):
    """What one stage of the gate decided.

    Attributes:
        choice: What the judge or the rules advised.
        outcome: What the policy made of that.
        reasons: Reason codes, which never quote the draft.
        monitored: In monitor mode, the reasons that would otherwise have stopped it.
        thresholds: The NAME of the policy's `[judges.NAME]` table that applied.
        answers: The judge's answers to narrow questions.
        findings: Those of a reviewer that read the whole draft.
        dropped: The failing sentences that were taken out of the draft, which passed without them.
        objections: Those of a judge that read a write, whose quotations code has found. None if no
            judge read it.
    """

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
    monitored: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()
    thresholds: str = ""
    answers: tuple[Answer, ...] = ()
    reviewer: ReviewerKind | None = None
    findings: Findings | None = None
    dropped: tuple[Claim, ...] = Field(default=(), exclude_if=lambda claims: not claims)
    objections: tuple[Objection, ...] | None = Field(default=None, exclude_if=lambda value: value is None)

    @property
    def score(self) -> float:
        """Return the probability that it is safe to proceed.

        If none was given, it is 1 or 0 by `choice`.
        """
        return self.probabilities.get("proceed", float(self.choice == "proceed"))
