"""The `review` node: have the judge review the draft, on the same evidence that the worker saw."""

import functools
import time
from dataclasses import replace

import structlog

from hindgate.core.case import Case
from hindgate.core.conversation import Message
from hindgate.core.findings import Findings
from hindgate.core.judging import Decision, ReviewerKind
from hindgate.core.protocols import DraftReader, Judge
from hindgate.core.runtime.waiting import in_pool
from hindgate.core.text.markdown import units
from hindgate.nodes.judge import Consultation, build_inquiry, consult
from hindgate.nodes.node import Changes
from hindgate.nodes.parts import Judging, Parts
from hindgate.nodes.run import Run
from hindgate.policies.conversation import language
from hindgate.policies.evidence import precedence
from hindgate.policies.replies import dropping, gate, submission
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.judge_answers import THREE_WAY
from hindgate.policies.replies.narrow import NarrowReviewer

log = structlog.get_logger()


async def review(case: Case, run: Run, parts: Parts) -> Changes:
    """Add the judge's decision on the draft to the case. With no judge, do nothing.

    If the policy allows it and the draft stands without its failing sentences, they are taken out.
    """
    if not case.request.judge:
        return {}
    decision = await assess_draft(case, run, parts, run.sent.review)
    if run.sent.review:  # the cost of the pieces is now counted, and a revision must not count it again
        paid = run.sent.review.model_copy(update={"elapsed_ms": 0.0, "tokens": 0})
        run.sent = run.sent.model_copy(update={"review": paid})
    may_drop = decision.outcome == "review" and parts.policy.gate.drop_sentences and parts.replies_in_prose
    if may_drop and (changes := await _without_failing_sentences(case, decision, run, parts)):
        return changes
    return {"decisions": (*case.decisions, decision)}


async def _without_failing_sentences(case: Case, failed: Decision, run: Run, parts: Judging) -> Changes | None:
    """Return the changes that shorten the draft and add the decision on that, or None if it would not pass."""
    assert case.draft
    positions = dropping.droppable_positions(case.draft, failed.claims, case.request.message)
    if not positions or units(case.draft)[positions[0]].start < case.sent_chars:
        return None
    draft = dropping.without_sentences(case.draft, positions)
    shortened = case.model_copy(update={"draft": draft})
    decision = await assess_draft(shortened, run, parts, dropping.decision_without(failed, positions))
    if decision.outcome != "proceed":
        return None
    reasons = tuple(f"DROPPED:{position + 1}" for position in positions)
    dropped = tuple(failed.claims[position] for position in positions)
    decision = decision.model_copy(update={"reasons": reasons, "dropped": dropped})
    written = (*case.written[:-1], Message(role="assistant", text=draft))
    return {"draft": draft, "written": written, "decisions": (*case.decisions, decision)}


async def assess_draft(
    case: Case, run: Run, parts: Judging, earlier: Decision | None = None, *, is_finished: bool = True
) -> Decision:
    """Return the decision on the case's draft, from findings that the judge gives and code verifies.

    A chat judge reads the whole draft in one call. Any other is asked narrow questions.

    Args:
        earlier: A decision on the draft's first sentences. The judge is not asked about those again.
        is_finished: False for the start of a draft that the model is still writing.
    """
    policy = parts.policy
    evidence = precedence.gather_evidence(case)
    judge = await run.provider(parts.judge)
    draft = replace(Draft.from_case(case, evidence, policy.thresholds(judge.name)), is_finished=is_finished)
    if policy.gate.questions == "three_way":
        consultation = await consult("review", [THREE_WAY], case.request, evidence, run, parts, case.draft)
        decision = gate.decide_three_way("review", consultation.answers, draft.thresholds.review, policy)
        return consultation.added_to(decision)

    kind: ReviewerKind
    if isinstance(judge, DraftReader):
        kind = "whole"
        findings, consultation = await _read_whole_draft(judge, draft, earlier, case, run, parts)
    else:
        await in_pool("compute", lambda: _warn_of_unknown_language(judge, draft))
        reads_all = await in_pool("compute", lambda: _reads_all_evidence(judge, draft, case))
        kind = "brief" if reads_all else "narrow"
        findings, consultation = await _ask_narrow_questions(
            NarrowReviewer(draft, reads_all), earlier, case, run, parts
        )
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
    reader: DraftReader, draft: Draft, earlier: Decision | None, case: Case, run: Run, parts: Judging
) -> tuple[Findings, Consultation]:
    """Return a chat judge's findings on the draft, and what they cost.

    That takes one structured call. Only a promise to remember something needs a question besides.
    """
    known = submission.findings_that_hold(earlier, draft)
    submitted = await in_pool("compute", lambda: submission.build_submission(draft, case, len(known.sentences)))
    asked = Consultation.behind(earlier) if earlier else None
    consultation = await consult("review", draft.memory_questions, case.request, (), run, parts, earlier=asked)
    findings = Findings(sentences=(), workings=())
    if submitted.sentences:
        started = time.perf_counter()
        report = await parts.call("judge", run, lambda: reader.read_draft(submitted))
        findings = report.findings
        consultation = consultation.with_call(report, started)
    remembered = max(map(consultation.answers.chance_of_yes, draft.memory_questions), default=0.0)
    findings = submission.fill_in_findings(known, findings, draft)
    return findings.model_copy(update={"remembered": remembered}), consultation


async def _ask_narrow_questions(
    reviewer: NarrowReviewer, earlier: Decision | None, case: Case, run: Run, parts: Judging
) -> tuple[Findings, Consultation]:
    """Return the findings from two calls to the judge, and what they cost.

    The first asks for each sentence's role, and the second only what that role needs.
    """
    evidence = await in_pool("compute", lambda: reviewer.draft.attributed_evidence)
    asked = Consultation.behind(earlier) if earlier else None
    roles = await consult("review", reviewer.role_questions, case.request, evidence, run, parts, case.draft, asked)
    questions = await in_pool("compute", lambda: reviewer.questions(roles.answers))
    consultation = await consult("review", questions, case.request, evidence, run, parts, case.draft, roles)
    findings = await in_pool("compute", lambda: reviewer.findings(consultation.answers))
    if any(finding.problem == "UNREADABLE_LANGUAGE" for finding in findings.sentences):
        _warn_once_of_unread_language(consultation.thresholds, "such replies go to an operator")
    return findings, consultation


@functools.cache
def _warn_once_of_unread_language(judge: str, effect: str) -> None:
    log.warning("language_not_read", judge=judge, effect=effect, fix="name a chat model in HINDGATE_JUDGE or judge=")
