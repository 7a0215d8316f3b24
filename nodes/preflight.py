"""Ask the judge whether the worker should try, and which memories disagree."""

from hindgate.core.case import Case
from hindgate.core.evidence import Ruling
from hindgate.core.judging import Decision
from hindgate.core.state import State, case_of
from hindgate.nodes.shared.consulting import consult
from hindgate.nodes.shared.recording import record_gate
from hindgate.nodes.shared.run import Judging, Parts, Run
from hindgate.policies import routes
from hindgate.policies.answers import focus, gate, precedence
from hindgate.policies.answers.judged import Answers


def preflight(state: State, run: Run, parts: Parts) -> State:
    if not state["request"].judge:
        return {}
    decision, rulings = assess_question(case_of(state), run, parts)
    update: State = {"decisions": [*state["decisions"], decision], "rulings": rulings}
    record_gate(state | update, routes.after_preflight(update), run, parts)
    return update


def assess_question(case: Case, run: Run, parts: Judging) -> tuple[Decision, list[Ruling]]:
    evidence, policy = focus.on(case.request.message, precedence.evidence(case)), parts.policy
    thresholds = policy.thresholds(parts.judge().name)
    questions = Answers().lacking(lambda blank: gate.preflight(case, evidence, blank, policy, thresholds))
    consulted = consult("preflight", questions, focus.lately(case.request), evidence, run, parts)
    decision, rulings = gate.preflight(case, evidence, consulted.answers, policy, thresholds)
    return consulted.sign(decision), rulings
