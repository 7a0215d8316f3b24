"""Have the draft reviewed, on the same evidence that the worker saw."""

import time

from hindgate.core.case import Case
from hindgate.core.findings import Findings
from hindgate.core.judging import Decision, ReviewerKind
from hindgate.core.protocols import DraftReader, Judge
from hindgate.core.runtime.waiting import in_pool
from hindgate.nodes.judge import Consultation, consult, inquiry_of
from hindgate.nodes.run import Changes, Judging, Parts, Run
from hindgate.policies.evidence import precedence
from hindgate.policies.replies import gate, submission
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.judge_answers import THREE_WAY
from hindgate.policies.replies.narrow import NarrowReviewer


async def review(case: Case, run: Run, parts: Parts) -> Changes:
    if not case.request.judge:
        return {}
    return {"decisions": (*case.decisions, await assess_draft(case, run, parts))}


async def assess_draft(case: Case, run: Run, parts: Judging) -> Decision:
    """Get the findings of the reviewer that suits the judge, verify them, and decide."""
    evidence, policy, judge = precedence.evidence(case), parts.policy, await run.provider(parts.judge)
    draft = Draft.of(case, evidence, policy.thresholds(judge.name))
    if policy.gate.questions == "three_way":
        consulted = await consult("review", [THREE_WAY], case.request, evidence, run, parts, case.draft)
        return consulted.sign(gate.by_three_way("review", consulted.answers, draft.thresholds.review, policy))
    kind: ReviewerKind
    if isinstance(judge, DraftReader):
        kind = "whole"
        findings, consulted = await _read_whole(judge, draft, case, run, parts)
    else:
        kind = "brief" if await in_pool("compute", lambda: _reads_all(judge, draft, case)) else "narrow"
        findings, consulted = await _ask_narrowly(NarrowReviewer(draft, kind == "brief"), case, run, parts)
    decision = consulted.sign(await in_pool("compute", lambda: gate.review(draft, findings, policy)))
    # Narrow findings follow from the answers, which the decision has already.
    return decision.model_copy(update={"reviewer": kind, "findings": findings if kind == "whole" else None})


def _reads_all(judge: Judge, draft: Draft, case: Case) -> bool:
    if not hasattr(judge, "reads_all"):
        return False
    return bool(judge.reads_all(inquiry_of("review", (), case.request, draft.attributed, case.draft)))


async def _read_whole(
    reader: DraftReader, draft: Draft, case: Case, run: Run, parts: Judging
) -> tuple[Findings, Consultation]:
    """One structured call. Only a promise to remember needs a question besides."""
    submitted = await in_pool("compute", lambda: submission.of(draft, case))
    consulted = await consult("review", draft.memory_questions, case.request, (), run, parts)
    findings = Findings(sentences=(), workings=())
    if submitted.sentences:
        started = time.perf_counter()
        report = await parts.call("judge", run, lambda: reader.read_draft(submitted))
        findings, consulted = report.findings, consulted.after(report, started)
    remembered = max(map(consulted.answers.yes, draft.memory_questions), default=0.0)
    return submission.for_every_sentence(findings, draft).model_copy(update={"remembered": remembered}), consulted


async def _ask_narrowly(
    reviewer: NarrowReviewer, case: Case, run: Run, parts: Judging
) -> tuple[Findings, Consultation]:
    """Two calls: each sentence's role, and then only what that role needs."""
    request, evidence = case.request, await in_pool("compute", lambda: reviewer.draft.attributed)
    roles = await consult("review", reviewer.role_questions, request, evidence, run, parts, case.draft)
    questions = await in_pool("compute", lambda: reviewer.questions(roles.answers))
    consulted = await consult("review", questions, request, evidence, run, parts, case.draft, roles)
    return await in_pool("compute", lambda: reviewer.findings(consulted.answers)), consulted
