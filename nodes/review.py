"""Ask the judge about the draft, on the same evidence that the worker saw."""

from hindgate.core.case import Case
from hindgate.core.judging import Decision
from hindgate.core.state import State, case_of
from hindgate.nodes.consulting import consult
from hindgate.nodes.parts import Judging, Parts, Run
from hindgate.policies import gate, precedence


def review(state: State, run: Run, parts: Parts) -> State:
    if not state["request"].judge:
        return {}
    return {"decisions": [*state["decisions"], assess_draft(case_of(state), run, parts)]}


def assess_draft(case: Case, run: Run, parts: Judging) -> Decision:
    evidence, policy = precedence.evidence(case), parts.policy
    bars = policy.thresholds(parts.judge().name)
    questions = gate.questions(lambda blank: gate.review(case, evidence, blank, policy, bars))
    heard = consult("review", questions, case.request, evidence, run, parts, case.draft)
    return heard.sign(gate.review(case, evidence, heard.sheet, policy, bars))
