"""Check the draft in code."""

from hindgate.core.state import State, case_of
from hindgate.nodes.parts import Parts, Run
from hindgate.nodes.recording import record_gate
from hindgate.policies import precedence, routes
from hindgate.policies.invariants import check


def invariants(state: State, run: Run, parts: Parts) -> State:
    case = case_of(state)
    update: State = {"decisions": [*case.decisions, check(case, precedence.evidence(case), run.scope, parts.policy)]}
    record_gate(state | update, routes.after_invariants(state | update, parts.policy), run, parts)
    return update
