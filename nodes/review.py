"""Ask the judge about the draft, on the same evidence that the worker saw."""

from hindgate.core.case import Case
from hindgate.core.judging import Decision
from hindgate.core.state import State, case_of
from hindgate.nodes.shared.consulting import consult
from hindgate.nodes.shared.run import Judging, Parts, Run
from hindgate.policies.answers import claims, gate, precedence


def review(state: State, run: Run, parts: Parts) -> State:
    if not state["request"].judge:
        return {}
    return {"decisions": [*state["decisions"], assess_draft(case_of(state), run, parts)]}


def assess_draft(case: Case, run: Run, parts: Judging) -> Decision:
    """A `stepwise` judge gives each sentence's role first, and is then asked only what that role calls for."""
    evidence, policy, judge = precedence.evidence(case), parts.policy, parts.judge()
    draft = claims.Draft(case.draft or "", case.request.message, evidence, policy.thresholds(judge.name))
    stepwise = getattr(judge, "stepwise", False) and policy.gate.questions == "claims"
    first = claims.role_questions(draft.text) if stepwise else []
    consulted = consult("review", first, case.request, evidence, run, parts, case.draft)
    questions = consulted.answers.lacking(lambda answers: gate.review(draft, answers, policy))
    consulted = consult("review", questions, case.request, evidence, run, parts, case.draft, consulted)
    return consulted.sign(gate.review(draft, consulted.answers, policy))
