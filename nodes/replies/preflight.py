"""Ask the judge whether the worker should try, and which memories disagree."""

from hindgate.core.case import Case
from hindgate.core.evidence import Ruling
from hindgate.core.judging import Decision
from hindgate.nodes.audit_log import record_gate
from hindgate.nodes.judge import consult
from hindgate.nodes.run import Changes, Judging, Parts, Run, changed
from hindgate.policies import routes
from hindgate.policies.conversation import focus
from hindgate.policies.evidence import precedence
from hindgate.policies.replies import gate


async def preflight(case: Case, run: Run, parts: Parts) -> Changes:
    if not case.request.judge:
        return {}
    decision, rulings = await assess_question(case, run, parts)
    changes: Changes = {"decisions": (*case.decisions, decision), "rulings": tuple(rulings)}
    route = routes.after_preflight(case := changed(case, changes))
    await record_gate(case, route, run, parts)
    return changes | {"route": route}


async def assess_question(case: Case, run: Run, parts: Judging) -> tuple[Decision, list[Ruling]]:
    evidence, policy = focus.on(case.request.message, precedence.evidence(case)), parts.policy
    thresholds = policy.thresholds((await run.provider(parts.judge)).name)
    questions = gate.preflight_questions(case, evidence, policy)
    consulted = await consult("preflight", questions, focus.lately(case.request), evidence, run, parts)
    decision, rulings = gate.preflight(case, evidence, consulted.answers, policy, thresholds)
    return consulted.sign(decision), rulings
