"""The two judged stages. Each is a pure function of the case and what the judge made of it."""

from collections.abc import Sequence

from hindgate.core.case import Case
from hindgate.core.evidence import Evidence, Ruling
from hindgate.core.findings import Findings
from hindgate.core.judging import Choice, Claim, Decision, Question, ThreeWay
from hindgate.policies.conversation import focus, speech
from hindgate.policies.evidence import precedence
from hindgate.policies.policy import Policy, Thresholds
from hindgate.policies.replies import verification
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.judge_answers import THREE_WAY, Answers

_CONTENT = {"statement", "advice"}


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


def _two_way(chance: float, threshold: float, otherwise: Choice) -> ThreeWay:
    choice = "proceed" if chance >= threshold else otherwise
    probabilities: dict[Choice, float] = {"proceed": chance, otherwise: 1 - chance}
    return ThreeWay(choice=choice, confidence=probabilities[choice], probabilities=probabilities)


def by_three_way(stage: str, answers: Answers, threshold: float, policy: Policy) -> Decision:
    """The baseline's decision, from its one question."""
    return _decide(stage, answers.three_way(), threshold, policy)


def _disagreements(case: Case) -> list[tuple[Question, Ruling]]:
    """For each pair of memories that may disagree, the question that tells, and the ruling if they do."""
    facts, message = case.evidence.facts, case.request.message
    rivals = [
        (Question(kind="contradicts", text=other.text, evidence=(one.id,)), precedence.rule(one, other))
        for one, other in precedence.rivals(facts, message)
    ]
    successions = [
        (precedence.replaces(*pair), precedence.rule(*pair, announced=True))
        for pair in precedence.successions(facts, message)
    ]
    return rivals + successions


def _needs_no_answer(case: Case, policy: Policy) -> str | None:
    """The reason, if the worker may try whatever memory holds."""
    if speech.intent(case.request.message) != "fact":
        return "NEEDS_NO_STORED_ANSWER"
    return "TOOLS_MAY_ANSWER" if policy.tools or case.request.results else None


def _answerable(case: Case, evidence: Sequence[Evidence]) -> list[Question]:
    ids = tuple(item.id for item in focus.may_answer(case.request.message, evidence))
    return [Question(kind="answerable", evidence=ids)] if ids else []


def preflight_questions(case: Case, evidence: Sequence[Evidence], policy: Policy) -> list[Question]:
    """What `preflight` needs the judge to answer."""
    if policy.gate.questions == "three_way":
        return [THREE_WAY]
    asked = [question for question, _ in _disagreements(case)]
    return asked if _needs_no_answer(case, policy) else [*asked, *_answerable(case, evidence)]


def preflight(
    case: Case, evidence: Sequence[Evidence], answers: Answers, policy: Policy, thresholds: Thresholds
) -> tuple[Decision, list[Ruling]]:
    """Is it worth letting the worker try? Also gives the rulings on the memories that disagree."""
    if policy.gate.questions == "three_way":
        return by_three_way("preflight", answers, thresholds.preflight, policy), []
    found = [ruling for question, ruling in _disagreements(case) if answers.yes(question) >= thresholds.conflict]
    rulings = list({frozenset(ruling.between): ruling for ruling in found}.values())
    chance, reason = 1.0, _needs_no_answer(case, policy)
    if reason is None:
        chance = max(map(answers.yes, _answerable(case, evidence)), default=0.0)
        reason = "ANSWERABLE" if chance >= 0.5 else "NOT_ANSWERABLE"
    return _decide("preflight", _two_way(chance, 0.5, "clarify"), thresholds.preflight, policy, reason), rulings


def review(draft: Draft, findings: Findings, policy: Policy) -> Decision:
    """May the draft go out? It is as sound as its weakest claim, once code has verified the findings."""
    return weigh(verification.claims(draft, findings), findings.on_topic, draft.thresholds.review, policy)


def weigh(found: Sequence[Claim], on_topic: float | None, threshold: float, policy: Policy) -> Decision:
    """The verdict on scored claims. `on_topic` is None unless the draft has to answer a question of fact."""
    score = min((claim.score for claim in found), default=0.0)
    reasons = [_reason(claim.problem, number) for number, claim in enumerate(found, 1) if claim.problem]
    kinds = {claim.kind for claim in found}
    on_point = bool(kinds & _CONTENT) if on_topic is None else on_topic >= threshold
    # A reply that admits not knowing, asks something, or states nothing, does not pretend to be an answer.
    asks_back = bool(kinds & {"admission", "question"}) or (on_topic is not None and not kinds & _CONTENT)
    if on_topic is not None and not asks_back:
        score = min(score, on_topic)
        reasons += [] if on_point else ["DOES_NOT_ANSWER"]

    if reasons:
        answer = _two_way(score, 2.0, "review")
    elif asks_back and not on_point and ("admission" in kinds or "statement" not in kinds):
        answer, reasons = ThreeWay.likeliest({"clarify": 1.0}), ["ASKS_THE_USER"]
    else:
        answer = _two_way(score, threshold, "review")
    decision = _decide("review", answer, threshold, policy, *dict.fromkeys(reasons))
    return decision.model_copy(update={"claims": tuple(found)})


def _reason(problem: str, sentence: int) -> str:
    """ACTION_NOT_RUN reads the same whether review or the invariants found it."""
    return problem if problem == "ACTION_NOT_RUN" else f"{problem}:{sentence}"
