"""The two judged stages. Each is a pure function of the case and the judge's answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from hindgate.core.case import Case
from hindgate.core.evidence import Evidence, Ruling
from hindgate.core.judging import Choice, Claim, Decision, Question, ThreeWay
from hindgate.policies import claims, focus, precedence, speech
from hindgate.policies.policy import Policy, Thresholds

Answers = Mapping[Question, float | ThreeWay]
_THREE_WAY = Question(kind="choice")


@dataclass(frozen=True)
class Sheet:
    """A judge's answers, looked up by question. Without answers, it notes what is asked."""

    answers: Answers | None
    asked: dict[Question, None]

    def yes(self, question: Question) -> float:
        self.asked[question] = None
        answer = 1.0 if self.answers is None else self.answers[question]
        assert not isinstance(answer, ThreeWay)
        return answer

    def three_way(self) -> ThreeWay:
        self.asked[_THREE_WAY] = None
        answer = ThreeWay.likeliest({"proceed": 1.0}) if self.answers is None else self.answers[_THREE_WAY]
        assert isinstance(answer, ThreeWay)
        return answer


def questions(stage: Callable[[Sheet], object]) -> tuple[Question, ...]:
    """What a stage will ask, found by a dry run, so that the judge is called once."""
    blank = Sheet(None, {})
    stage(blank)
    return tuple(blank.asked)


def outcome(choice: Choice, confidence: float, threshold: float, unsure: Choice) -> Choice:
    """The threshold first, then the choice."""
    return unsure if confidence < threshold else choice


def together(decisions: Sequence[Decision]) -> Choice:
    outcomes = {decision.outcome for decision in decisions}
    return "review" if "review" in outcomes else "clarify" if "clarify" in outcomes else "proceed"


def _decide(stage: str, answer: ThreeWay, threshold: float, policy: Policy, *reasons: str) -> Decision:
    unsure = policy.gate.unsure_preflight if stage == "preflight" else "review"
    if not reasons and answer.confidence < threshold:
        reasons = ("LOW_CONFIDENCE",)
    elif not reasons and answer.choice != "proceed":
        reasons = (f"JUDGE_CHOSE_{answer.choice.upper()}",)
    decided = {"outcome": outcome(answer.choice, answer.confidence, threshold, unsure), "reasons": reasons}
    if policy.gate.judge_mode == "monitor" and decided["outcome"] != "proceed":
        decided = {"outcome": "proceed", "monitored": reasons}
    return Decision.model_validate({**dict(answer), "stage": stage, "threshold": threshold, **decided})


def _two_way(chance: float, bar: float, otherwise: Choice) -> ThreeWay:
    choice = "proceed" if chance >= bar else otherwise
    probabilities: dict[Choice, float] = {"proceed": chance, otherwise: 1 - chance}
    return ThreeWay(choice=choice, confidence=probabilities[choice], probabilities=probabilities)


def preflight(
    case: Case, evidence: Sequence[Evidence], sheet: Sheet, policy: Policy, bars: Thresholds
) -> tuple[Decision, list[Ruling]]:
    """Is it worth letting the worker try? Also finds the memories that disagree."""
    if policy.gate.questions == "three_way":
        return _decide("preflight", sheet.three_way(), bars.preflight, policy), []

    message = case.request.message
    rulings = [
        precedence.rule(one, other)
        for one, other in precedence.rivals(case.evidence.facts, message)
        if sheet.yes(Question(kind="contradicts", text=other.text, evidence=(one.id,))) >= bars.conflict
    ]
    if speech.intent(message) != "fact":
        chance, reason = 1.0, "NEEDS_NO_STORED_ANSWER"
    elif policy.tools:
        chance, reason = 1.0, "TOOLS_MAY_ANSWER"
    else:
        ids = tuple(item.id for item in focus.may_answer(message, evidence))
        chance = sheet.yes(Question(kind="answerable", evidence=ids)) if ids else 0.0
        reason = "ANSWERABLE" if chance >= 0.5 else "NOT_ANSWERABLE"
    return _decide("preflight", _two_way(chance, 0.5, "clarify"), bars.preflight, policy, reason), rulings


def review(case: Case, evidence: Sequence[Evidence], sheet: Sheet, policy: Policy, bars: Thresholds) -> Decision:
    """May the draft go out? It is as sound as its weakest claim."""
    if policy.gate.questions == "three_way":
        return _decide("review", sheet.three_way(), bars.review, policy)

    message = case.request.message
    found = [
        claims.assess(claim, message, evidence, sheet.yes, bars.review)
        for claim in claims.split(case.draft or "", message)
    ]
    content = [claim for claim in found if claim.kind in ("statement", "advice")]
    score = min((claim.score for claim in found), default=0.0)
    reasons = [f"{claim.problem}:{number}" for number, claim in enumerate(found, 1) if claim.problem]
    answers = bool(content)
    if speech.intent(message) == "fact":
        stated = " ".join(claim.text for claim in content if claim.kind == "statement")
        on_topic = sheet.yes(Question(kind="relevant", text=stated)) if stated else 0.0
        answers = on_topic >= bars.review
        if not _asks_back(found):
            score = min(score, on_topic)
            reasons += [] if answers else ["DOES_NOT_ANSWER"]

    if reasons:
        answer = _two_way(score, 2.0, "review")
    elif not answers and _asks_back(found):
        answer, reasons = ThreeWay.likeliest({"clarify": 1.0}), ["ASKS_THE_USER"]
    else:
        answer = _two_way(score, bars.review, "review")
    decision = _decide("review", answer, bars.review, policy, *reasons)
    return decision.model_copy(update={"claims": tuple(found)})


def _asks_back(found: Sequence[Claim]) -> bool:
    """An admission of not knowing, or a question with no answer before it."""
    kinds = {claim.kind for claim in found}
    return "admission" in kinds or ("question" in kinds and "statement" not in kinds)
