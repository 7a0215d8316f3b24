"""Check the draft in code."""

from hindgate.core.state import State, case_of
from hindgate.nodes.parts import Parts, Run
from hindgate.nodes.recording import record_gate
from hindgate.policies import precedence, routes
from hindgate.policies.invariants import check, own_checks


def invariants(state: State, run: Run, parts: Parts) -> State:
    case = case_of(state)
    decision = check(case, precedence.evidence(case), run.scope, parts.policy, own_checks(case, parts.checks))
    update: State = {"decisions": [*case.decisions, decision]}
    record_gate(state | update, routes.after_invariants(state | update, parts.policy), run, parts)
    return update
