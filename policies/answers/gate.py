"""The two judged stages. Each is a pure function of the case and the judge's answers."""

from collections.abc import Sequence

from hindgate.core.case import Case
from hindgate.core.evidence import Evidence, Ruling
from hindgate.core.judging import Choice, Claim, Decision, Question, ThreeWay
from hindgate.policies.answers import focus, precedence, speech
from hindgate.policies.answers.claims import Draft
from hindgate.policies.answers.judged import Answers
from hindgate.policies.policy import Policy, Thresholds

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


def _rulings(case: Case, answers: Answers, threshold: float) -> list[Ruling]:
    """A later note replaces an earlier one, conflicts with it, or adds to it. The last needs no ruling."""
    facts, message = case.evidence.facts, case.request.message
    found = [
        precedence.rule(one, other)
        for one, other in precedence.rivals(facts, message)
        if answers.yes(Question(kind="contradicts", text=other.text, evidence=(one.id,))) >= threshold
    ]
    found += [
        precedence.rule(*pair, announced=True)
        for pair in precedence.successions(facts, message)
        if answers.yes(precedence.replaces(*pair)) >= threshold
    ]
    return list({frozenset(ruling.between): ruling for ruling in found}.values())


def preflight(
    case: Case, evidence: Sequence[Evidence], answers: Answers, policy: Policy, thresholds: Thresholds
) -> tuple[Decision, list[Ruling]]:
    """Is it worth letting the worker try? Also finds the memories that disagree."""
    if policy.gate.questions == "three_way":
        return _decide("preflight", answers.three_way(), thresholds.preflight, policy), []

    message, rulings = case.request.message, _rulings(case, answers, thresholds.conflict)
    if speech.intent(message) != "fact":
        chance, reason = 1.0, "NEEDS_NO_STORED_ANSWER"
    elif policy.tools or case.request.results:
        chance, reason = 1.0, "TOOLS_MAY_ANSWER"
    else:
        ids = tuple(item.id for item in focus.may_answer(message, evidence))
        chance = answers.yes(Question(kind="answerable", evidence=ids)) if ids else 0.0
        reason = "ANSWERABLE" if chance >= 0.5 else "NOT_ANSWERABLE"
    return _decide("preflight", _two_way(chance, 0.5, "clarify"), thresholds.preflight, policy, reason), rulings


def review(draft: Draft, answers: Answers, policy: Policy) -> Decision:
    """May the draft go out? It is as sound as its weakest claim."""
    if policy.gate.questions == "three_way":
        return _decide("review", answers.three_way(), draft.thresholds.review, policy)
    found, on_topic = draft.claims(answers), None
    # With tools at work, a reply may rightly be about the next step, and not about the question.
    if speech.intent(draft.message) == "fact" and not any(item.origin == "tool" for item in draft.evidence):
        said = Question(kind="relevant", text=" ".join(claim.text for claim in found))
        on_topic = answers.yes(said) if any(claim.kind in _CONTENT for claim in found) else 0.0
    return weigh(found, on_topic, draft.thresholds.review, policy)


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
