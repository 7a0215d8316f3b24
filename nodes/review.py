"""Ask the judge about the draft, on the same evidence that the worker saw."""

from hindgate.core.state import State, case_of
from hindgate.nodes.consulting import consult
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import gate, precedence


def review(state: State, run: Run, parts: Parts) -> State:
    if not state["request"].judge:
        return {}
    case, policy = case_of(state), parts.policy
    evidence, bars = precedence.evidence(case), policy.thresholds(parts.judge().name)
    questions = gate.questions(lambda blank: gate.review(case, evidence, blank, policy, bars))
    heard = consult("review", questions, case.request, evidence, run, parts, case.draft)
    decision = gate.review(case, evidence, heard.sheet, policy, bars)
    return {"decisions": [*case.decisions, heard.sign(decision)]}
