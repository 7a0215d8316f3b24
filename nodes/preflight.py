"""Ask the judge whether the worker should try, and which memories disagree."""

from hindgate.core.case import Case
from hindgate.core.evidence import Ruling
from hindgate.core.judging import Decision
from hindgate.core.state import State, case_of
from hindgate.nodes.consulting import consult
from hindgate.nodes.parts import Judging, Parts, Run
from hindgate.nodes.recording import record_gate
from hindgate.policies import focus, gate, precedence, routes
from hindgate.policies.sheet import Sheet


def preflight(state: State, run: Run, parts: Parts) -> State:
    if not state["request"].judge:
        return {}
    decision, rulings = assess_question(case_of(state), run, parts)
    update: State = {"decisions": [*state["decisions"], decision], "rulings": rulings}
    record_gate(state | update, routes.after_preflight(update), run, parts)
    return update


def assess_question(case: Case, run: Run, parts: Judging) -> tuple[Decision, list[Ruling]]:
    evidence, policy = focus.on(case.request.message, precedence.evidence(case)), parts.policy
    bars = policy.thresholds(parts.judge().name)
    questions = Sheet().lacking(lambda blank: gate.preflight(case, evidence, blank, policy, bars))
    heard = consult("preflight", questions, focus.lately(case.request), evidence, run, parts)
    decision, rulings = gate.preflight(case, evidence, heard.sheet, policy, bars)
    return heard.sign(decision), rulings
