"""Check the draft in code."""

from collections.abc import Sequence

from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Claim, Decision
from hindgate.core.runtime.waiting import in_pool
from hindgate.nodes.audit_log import record_gate
from hindgate.nodes.judge import consult
from hindgate.nodes.run import Changes, Judging, Parts, Run, changed
from hindgate.policies import routes
from hindgate.policies.evidence import precedence
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.invariants import check, own_checks
from hindgate.policies.replies.narrow import NarrowReviewer


async def invariants(case: Case, run: Run, parts: Parts) -> Changes:
    found = await parts.capacity["records"].run(lambda: own_checks(case, parts.checks)) if parts.checks else ()
    changes: Changes = {"decisions": (*case.decisions, await check_draft(case, run, parts, found))}
    route = routes.after_invariants(case := changed(case, changes), parts.policy)
    await record_gate(case, route, run, parts)
    return changes | {"route": route}


async def check_draft(case: Case, run: Run, parts: Judging, found: Sequence[Claim] = ()) -> Decision:
    """Where no judge enforces a review by claim, the word judge still stops a report of an action that never ran."""
    evidence, policy = precedence.evidence(case), parts.policy
    if not (case.request.judge and policy.gate.questions == "claims" and policy.gate.judge_mode == "enforce"):
        found = [*found, *await _unrun(case, evidence, run, parts.by_words())]
    return await in_pool("compute", lambda: check(case, evidence, run.scope, policy, found))


async def _unrun(case: Case, evidence: Sequence[Evidence], run: Run, words: Judging) -> list[Claim]:
    reviewer = NarrowReviewer(Draft.of(case, evidence, words.policy.thresholds(words.word_judge.name)))
    request, shown = case.request, reviewer.draft.attributed
    roles = await consult("review", reviewer.role_questions, request, shown, run, words)
    questions = reviewer.questions_on_actions(roles.answers)
    return reviewer.unrun((await consult("review", questions, request, shown, run, words, earlier=roles)).answers)
