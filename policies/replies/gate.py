"""Decides the two judged stages, preflight and review, from the case and the judge's answers."""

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

_EVEN_CHANCE = 0.5


def outcome(choice: Choice, confidence: float, threshold: float, unsure: Choice) -> Choice:
    """Return `choice` if the judge's confidence reaches the threshold, or else `unsure`."""
    return unsure if confidence < threshold else choice


def strictest_outcome(decisions: Sequence[Decision]) -> Choice:
    """Return the strictest outcome of the decisions: `review`, then `clarify`, then `proceed`."""
    outcomes = {decision.outcome for decision in decisions}
    if "review" in outcomes:
        return "review"
    if "clarify" in outcomes:
        return "clarify"
    return "proceed"


def decide_three_way(stage: str, answers: Answers, threshold: float, policy: Policy) -> Decision:
    """Return a stage's decision from the baseline's one question: proceed, clarify or review?"""
    return _decide(stage, answers.three_way(), threshold, policy)


def preflight_questions(case: Case, evidence: Sequence[Evidence], policy: Policy) -> list[Question]:
    """Return the questions for the judge whose answers `preflight` needs.

    They ask which memories disagree and, for a question of fact that no tool could answer, whether
    the evidence does. A `three_way` policy has only its one question.
    """
    if policy.gate.questions == "three_way":
        return [THREE_WAY]
    questions = [question for question, _ruling in _possible_conflicts(case)]
    if not _why_no_answer_is_needed(case, policy):
        questions += _answerable_questions(case, evidence)
    return questions


def asks_only_whether_answerable(case: Case, policy: Policy) -> bool:
    """Return whether the preflight may ask if the evidence answers the message, and will rule on no memories."""
    return not _why_no_answer_is_needed(case, policy) and not _possible_conflicts(case)


def preflight(
    case: Case, evidence: Sequence[Evidence], answers: Answers, policy: Policy, thresholds: Thresholds
) -> tuple[Decision, list[Ruling]]:
    """Return the decision on whether the worker should try, and rulings on memories that disagree.

    `answers` are the judge's answers to `preflight_questions`.
    """
    if policy.gate.questions == "three_way":
        return decide_three_way("preflight", answers, thresholds.preflight, policy), []

    rulings_by_pair = {}
    for question, ruling in _possible_conflicts(case):
        if answers.chance_of_yes(question) >= thresholds.conflict:
            rulings_by_pair[frozenset(ruling.between)] = ruling

    if reason := _why_no_answer_is_needed(case, policy):
        chance = 1.0
    else:
        chance = max(map(answers.chance_of_yes, _answerable_questions(case, evidence)), default=0.0)
        reason = "ANSWERABLE" if chance >= _EVEN_CHANCE else "NOT_ANSWERABLE"
    answer = _two_way_answer(chance, proceeds=chance >= _EVEN_CHANCE, otherwise="clarify")
    decision = _decide("preflight", answer, thresholds.preflight, policy, [reason])
    return decision, list(rulings_by_pair.values())


def _possible_conflicts(case: Case) -> list[tuple[Question, Ruling]]:
    """Return a question and a ruling for each pair of the case's memories that may disagree.

    The ruling applies only if the judge answers the question with yes.
    """
    facts = case.evidence.facts
    message = case.request.message
    conflicts = []
    for one, other in precedence.find_rivals(facts, message):
        question = Question(kind="contradicts", text=other.text, evidence=(one.id,))
        conflicts.append((question, precedence.make_ruling(one, other)))
    for earlier, later in precedence.find_successions(facts, message):
        question = precedence.replacement_question(earlier, later)
        conflicts.append((question, precedence.make_ruling(earlier, later, reports_change=True)))
    return conflicts


def _why_no_answer_is_needed(case: Case, policy: Policy) -> str | None:
    """Return the reason code for letting the worker try, even if the evidence has no answer.

    None means that the message is a question of fact, and that no tool could answer it.
    """
    if speech.intent(case.request.message) != "fact":
        return "NEEDS_NO_STORED_ANSWER"
    if policy.tools or case.request.results:
        return "TOOLS_MAY_ANSWER"
    return None


def _answerable_questions(case: Case, evidence: Sequence[Evidence]) -> list[Question]:
    """Return the one question "does the evidence answer the message?", or none if no item could."""
    candidates = focus.select_possible_answers(case.request.message, evidence)
    if not candidates:
        return []
    return [Question(kind="answerable", evidence=tuple(item.id for item in candidates))]


def review(draft: Draft, findings: Findings, policy: Policy) -> Decision:
    """Verify a reviewer's findings in code, and decide whether the draft may go out."""
    claims = verification.verify_findings(draft, findings)
    return decide_on_claims(claims, findings.on_topic, draft.thresholds.review, policy)


def decide_on_claims(claims: Sequence[Claim], on_topic: float | None, threshold: float, policy: Policy) -> Decision:
    """Return review's decision on a draft, which gets the score of its weakest claim.

    The outcome is `review` for a fault or a low score, `clarify` for a draft that only asks or
    admits not knowing, and otherwise `proceed`. With the judge in monitor mode it is always
    `proceed`.

    Args:
        on_topic: The chance that the draft answers a question of fact. None if it need not.
    """
    score = min((claim.score for claim in claims), default=0.0)
    reasons = [_reason_code(claim.problem, number) for number, claim in enumerate(claims, 1) if claim.problem]
    kinds = {claim.kind for claim in claims}
    has_content = "statement" in kinds or "advice" in kinds
    is_an_answer = has_content if on_topic is None else on_topic >= threshold

    # A reply that admits not knowing, asks something, or states nothing makes no claim to answer.
    asks_back = "admission" in kinds or "question" in kinds
    if on_topic is not None and not has_content:
        asks_back = True
    if on_topic is not None and not asks_back:
        score = min(score, on_topic)
        if not is_an_answer:
            reasons.append("DOES_NOT_ANSWER")

    admits_or_states_nothing = "admission" in kinds or "statement" not in kinds
    if reasons:
        answer = _two_way_answer(score, proceeds=False, otherwise="review")
    elif asks_back and not is_an_answer and admits_or_states_nothing:
        answer = ThreeWay.likeliest({"clarify": 1.0})
        reasons = ["ASKS_THE_USER"]
    else:
        answer = _two_way_answer(score, proceeds=score >= threshold, otherwise="review")
    decision = _decide("review", answer, threshold, policy, list(dict.fromkeys(reasons)))
    return decision.model_copy(update={"claims": tuple(claims)})


def _reason_code(problem: str, sentence_number: int) -> str:
    """Return the code for a problem in one sentence of a draft, such as "UNSUPPORTED:2"."""
    if problem == "ACTION_NOT_RUN":  # it reads the same whether review or the invariants found it
        return problem
    return f"{problem}:{sentence_number}"


def _two_way_answer(chance: float, *, proceeds: bool, otherwise: Choice) -> ThreeWay:
    """Return an answer that gives `chance` to `proceed`, and the rest to the choice `otherwise`.

    Its choice is `proceed` if `proceeds`, whatever the chance.
    """
    choice: Choice = "proceed" if proceeds else otherwise
    probabilities: dict[Choice, float] = {"proceed": chance, otherwise: 1 - chance}
    return ThreeWay(choice=choice, confidence=probabilities[choice], probabilities=probabilities)


def _decide(stage: str, answer: ThreeWay, threshold: float, policy: Policy, reasons: Sequence[str] = ()) -> Decision:
    """Return a stage's decision, by applying the threshold and the policy to the judge's answer.

    Without `reasons`, an unsure or negative answer gets a general code. In monitor mode the outcome
    is always `proceed`, and the reasons for stopping are recorded under `monitored`.
    """
    if not reasons:
        if answer.confidence < threshold:
            reasons = ["LOW_CONFIDENCE"]
        elif answer.choice != "proceed":
            reasons = [f"JUDGE_CHOSE_{answer.choice.upper()}"]
    when_unsure: Choice = policy.gate.unsure_preflight if stage == "preflight" else "review"
    enforced_outcome = outcome(answer.choice, answer.confidence, threshold, when_unsure)

    fields = {**dict(answer), "stage": stage, "threshold": threshold}
    if policy.gate.judge_mode == "monitor" and enforced_outcome != "proceed":
        return Decision.model_validate({**fields, "outcome": "proceed", "monitored": tuple(reasons)})
    return Decision.model_validate({**fields, "outcome": enforced_outcome, "reasons": tuple(reasons)})
