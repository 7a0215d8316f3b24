"""Ask the judge about the draft, on the same evidence that the worker saw."""

import functools

from hindgate.core.case import Case
from hindgate.core.judging import Decision
from hindgate.core.waiting import in_pool
from hindgate.nodes.shared.consulting import consult
from hindgate.nodes.shared.run import Changes, Judging, Parts, Run
from hindgate.policies.answers import claims, gate, precedence


async def review(case: Case, run: Run, parts: Parts) -> Changes:
    if not case.request.judge:
        return {}
    return {"decisions": (*case.decisions, await assess_draft(case, run, parts))}


async def assess_draft(case: Case, run: Run, parts: Judging) -> Decision:
    """A `stepwise` judge gives each sentence's role first, and is then asked only what that role calls for."""
    evidence, policy, judge = precedence.evidence(case), parts.policy, await run.provider(parts.judge)
    draft = claims.Draft.of(case, evidence, policy.thresholds(judge.name))
    stepwise = getattr(judge, "stepwise", False) and policy.gate.questions == "claims"
    first = draft.role_questions() if stepwise else []
    consulted = await consult("review", first, case.request, evidence, run, parts, case.draft)
    weigh = functools.partial(gate.review, draft, policy=policy)
    questions = await in_pool("compute", lambda: consulted.answers.lacking(weigh))
    consulted = await consult("review", questions, case.request, evidence, run, parts, case.draft, consulted)
    return consulted.sign(await in_pool("compute", lambda: weigh(consulted.answers)))
