"""The `invariants` node: check the draft in code."""

from collections.abc import Sequence

from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Claim, Decision
from hindgate.core.runtime.waiting import in_pool
from hindgate.nodes import audit_log
from hindgate.nodes.judge import consult
from hindgate.nodes.node import Changes, with_changes
from hindgate.nodes.parts import Judging, Parts
from hindgate.nodes.run import Run
from hindgate.policies import routes
from hindgate.policies.evidence import precedence
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.invariants import check, run_custom_checks
from hindgate.policies.replies.narrow import NarrowReviewer


async def invariants(case: Case, run: Run, parts: Parts) -> Changes:
    """Run our checks and the user's on the draft, and add the decision to the case and the audit log."""
    faults: Sequence[Claim] = ()
    if parts.checks:
        faults = await parts.capacity["records"].run(lambda: run_custom_checks(case, parts.checks))
    changes: Changes = {"decisions": (*case.decisions, await check_draft(case, run, parts, faults))}
    decided = with_changes(case, changes)
    await audit_log.add_gate_decision(decided, routes.after_invariants(decided, parts.policy), run, parts)
    return changes


async def check_draft(case: Case, run: Run, parts: Judging, faults: Sequence[Claim] = ()) -> Decision:
    """Return the decision of the checks in code on the case's draft. `faults` were found by the user's checks.

    Where no judge enforces a review by claim, the word judge still stops a report of an action that never ran.
    """
    evidence = precedence.gather_evidence(case)
    settings = parts.policy.gate
    judge_checks_claims = case.request.judge and settings.questions == "claims" and settings.judge_mode == "enforce"
    if not judge_checks_claims:
        faults = [*faults, *await _false_action_reports(case, evidence, run, parts.with_word_judge())]
    return await in_pool("compute", lambda: check(case, evidence, run.scope, parts.policy, faults))


async def _false_action_reports(case: Case, evidence: Sequence[Evidence], run: Run, parts: Judging) -> list[Claim]:
    """Return the draft's sentences which, as the word judge reads them, report an action that did not run."""
    thresholds = parts.policy.thresholds(parts.word_judge.name)
    reviewer = NarrowReviewer(Draft.from_case(case, evidence, thresholds))
    shown = reviewer.draft.attributed_evidence
    roles = await consult("review", reviewer.role_questions, case.request, shown, run, parts)
    questions = reviewer.questions_on_actions(roles.answers)
    consultation = await consult("review", questions, case.request, shown, run, parts, earlier=roles)
    return reviewer.find_unrun_actions(consultation.answers)
