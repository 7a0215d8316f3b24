"""Check the draft in code."""

from collections.abc import Sequence

from hindgate.core.case import Case
from hindgate.core.judging import Claim, Decision
from hindgate.core.state import State, case_of
from hindgate.nodes.shared.consulting import consult
from hindgate.nodes.shared.recording import record_gate
from hindgate.nodes.shared.run import Judging, Parts, Run
from hindgate.policies import routes
from hindgate.policies.answers import claims, precedence
from hindgate.policies.answers.invariants import check, own_checks


def invariants(state: State, run: Run, parts: Parts) -> State:
    case = case_of(state)
    decision = check_draft(case, run, parts, own_checks(case, parts.checks))
    update: State = {"decisions": [*case.decisions, decision]}
    record_gate(state | update, routes.after_invariants(state | update, parts.policy), run, parts)
    return update


def check_draft(case: Case, run: Run, parts: Judging, found: Sequence[Claim] = ()) -> Decision:
    """Where no judge enforces a review by claim, the word judge still stops a report of an action that never ran."""
    evidence, policy = precedence.evidence(case), parts.policy
    if not (case.request.judge and policy.gate.questions == "claims" and policy.gate.judge_mode == "enforce"):
        words = Judging(policy, lambda: parts.word_judge, parts.word_judge)
        draft = claims.Draft(case.draft or "", case.request.message, evidence, policy.thresholds(parts.word_judge.name))
        consulted = consult("review", claims.role_questions(draft.text), case.request, evidence, run, words)
        consulted = consult(
            "review", consulted.answers.lacking(draft.unrun), case.request, evidence, run, words, earlier=consulted
        )
        found = [*found, *draft.unrun(consulted.answers)]
    return check(case, evidence, run.scope, policy, found)
