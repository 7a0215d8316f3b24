"""Check the draft in code."""

from hindgate.core.state import State, case_of
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import precedence
from hindgate.policies.invariants import check


def invariants(state: State, run: Run, parts: Parts) -> State:
    case = case_of(state)
    return {"decisions": [*case.decisions, check(case, precedence.evidence(case), run.scope, parts.policy)]}
