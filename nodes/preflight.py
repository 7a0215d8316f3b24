"""Ask the judge whether the worker should try, and which memories disagree."""

from hindgate.core.state import State, case_of
from hindgate.nodes.consulting import consult
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import gate, precedence


def preflight(state: State, run: Run, parts: Parts) -> State:
    if not state["request"].judge:
        return {}
    case, policy = case_of(state), parts.policy
    evidence, bars = precedence.evidence(case), policy.thresholds(parts.judge().name)
    questions = gate.questions(lambda blank: gate.preflight(case, evidence, blank, policy, bars))
    heard = consult("preflight", questions, case.request, evidence, run, parts)
    decision, rulings = gate.preflight(case, evidence, heard.sheet, policy, bars)
    return {"decisions": [*case.decisions, heard.sign(decision)], "rulings": rulings}
