"""The `review` node: have the judge review the draft, on the same evidence that the worker saw."""

import functools
import time

import structlog

from hindgate.core.case import Case
from hindgate.core.findings import Findings
from hindgate.core.judging import Decision, ReviewerKind
from hindgate.core.protocols import DraftReader, Judge
from hindgate.core.runtime.waiting import in_pool
from hindgate.nodes.judge import Consultation, build_inquiry, consult
from hindgate.nodes.node import Changes
from hindgate.nodes.parts import Judging, Parts
from hindgate.nodes.run import Run
from hindgate.policies.conversation import language
from hindgate.policies.evidence import precedence
from hindgate.policies.replies import gate, submission
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.judge_answers import THREE_WAY
from hindgate.policies.replies.narrow import NarrowReviewer

log = structlog.get_logger()


async def review(case: Case, run: Run, parts: Parts) -> Changes:
    """Add the judge's decision on the draft to the case. With no judge, do nothing."""
    if not case.request.judge:
        return {}
    return {"decisions": (*case.decisions, await assess_draft(case, run, parts))}


async def assess_draft(case: Case, run: Run, parts: Judging) -> Decision:
    """Return the decision on the case's draft, from findings that the judge gives and code verifies.

    A chat judge reads the whole draft in one call. Any other is asked narrow questions.
    """
    policy = parts.policy
    evidence = precedence.gather_evidence(case)
    judge = await run.provider(parts.judge)
    draft = Draft.from_case(case, evidence, policy.thresholds(judge.name))
    if policy.gate.questions == "three_way":
        consultation = await consult("review", [THREE_WAY], case.request, evidence, run, parts, case.draft)
        decision = gate.decide_three_way("review", consultation.answers, draft.thresholds.review, policy)
        return consultation.added_to(decision)

    kind: ReviewerKind
    if isinstance(judge, DraftReader):
        kind = "whole"
        findings, consultation = await _read_whole_draft(judge, draft, case, run, parts)
    else:
        await in_pool("compute", lambda: _warn_of_unknown_language(judge, draft))
        reads_all = await in_pool("compute", lambda: _reads_all_evidence(judge, draft, case))
        kind = "brief" if reads_all else "narrow"
        findings, consultation = await _ask_narrow_questions(NarrowReviewer(draft, reads_all), case, run, parts)
    decision = consultation.added_to(await in_pool("compute", lambda: gate.review(draft, findings, policy)))
    # Narrow findings follow from the answers, which the decision has already.
    return decision.model_copy(update={"reviewer": kind, "findings": findings if kind == "whole" else None})


def _warn_of_unknown_language(judge: Judge, draft: Draft) -> None:
    """Tell the developer once if the draft is in none of the judge's optional `languages`. It is reviewed even so."""
    known_languages = getattr(judge, "languages", None)
    if known_languages and (found := language.of(draft.text)) and found not in known_languages:
        _warn_once_of_unread_language(judge.name, f"its verdicts on replies in {found!r} are unreliable")


def _reads_all_evidence(judge: Judge, draft: Draft, case: Case) -> bool:
    """Return whether the judge says, through its optional `reads_all`, that this evidence fits it whole."""
    if not hasattr(judge, "reads_all"):
        return False
    return bool(judge.reads_all(build_inquiry("review", (), case.request, draft.attributed_evidence, case.draft)))


async def _read_whole_draft(
    reader: DraftReader, draft: Draft, case: Case, run: Run, parts: Judging
) -> tuple[Findings, Consultation]:
    """Return a chat judge's findings on the draft, and what they cost.

    That takes one structured call. Only a promise to remember something needs a question besides.
    """
    submitted = await in_pool("compute", lambda: submission.build_submission(draft, case))
    consultation = await consult("review", draft.memory_questions, case.request, (), run, parts)
    findings = Findings(sentences=(), workings=())
    if submitted.sentences:
        started = time.perf_counter()
        report = await parts.call("judge", run, lambda: reader.read_draft(submitted))
        findings = report.findings
        consultation = consultation.with_call(report, started)
    remembered = max(map(consultation.answers.chance_of_yes, draft.memory_questions), default=0.0)
    findings = submission.fill_in_findings(findings, draft)
    return findings.model_copy(update={"remembered": remembered}), consultation


async def _ask_narrow_questions(
    reviewer: NarrowReviewer, case: Case, run: Run, parts: Judging
) -> tuple[Findings, Consultation]:
    """Return the findings from two calls to the judge, and what they cost.

    The first asks for each sentence's role, and the second only what that role needs.
    """
    evidence = await in_pool("compute", lambda: reviewer.draft.attributed_evidence)
    roles = await consult("review", reviewer.role_questions, case.request, evidence, run, parts, case.draft)
    questions = await in_pool("compute", lambda: reviewer.questions(roles.answers))
    consultation = await consult("review", questions, case.request, evidence, run, parts, case.draft, roles)
    findings = await in_pool("compute", lambda: reviewer.findings(consultation.answers))
    if any(finding.problem == "UNREADABLE_LANGUAGE" for finding in findings.sentences):
        _warn_once_of_unread_language(consultation.thresholds, "such replies go to an operator")
    return findings, consultation


@functools.cache
def _warn_once_of_unread_language(judge: str, effect: str) -> None:
    log.warning("language_not_read", judge=judge, effect=effect, fix="name a chat model in HINDGATE_JUDGE or judge=")
