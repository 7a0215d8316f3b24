"""The `invariants` node: check the draft in code."""

from collections.abc import Sequence

from hindgate.core.case import Case
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Claim, Decision
from hindgate.core.reviews import Effect
from hindgate.core.runtime.waiting import in_pool, sql
from hindgate.core.values import Json
from hindgate.nodes import audit_log
from hindgate.nodes.judge import Consultation, consult
from hindgate.nodes.node import Changes, with_changes
from hindgate.nodes.parts import Judging, Parts
from hindgate.nodes.run import Run
from hindgate.policies import routes
from hindgate.policies.actions import repeats
from hindgate.policies.conversation import focus
from hindgate.policies.evidence import precedence
from hindgate.policies.replies import draft_rules
from hindgate.policies.replies.draft import Draft
from hindgate.policies.replies.invariants import check, run_custom_checks
from hindgate.policies.replies.narrow import NarrowReviewer


async def invariants(case: Case, run: Run, parts: Parts) -> Changes:
    """Run our checks and the user's on the draft, and add the decision to the case and the audit log."""
    decision, earlier_calls = await decide_in_code(case, run, parts)
    changes: Changes = {"decisions": (*case.decisions, decision)}
    decided = with_changes(case, changes)
    await audit_log.add_gate_decision(
        decided, routes.after_invariants(decided, parts.policy), run, parts, earlier_calls
    )
    return changes


async def decide_in_code(case: Case, run: Run, parts: Parts) -> tuple[Decision, Sequence[Json] | None]:
    """Return the decision of our checks and the user's on the draft, and the `actions` that any rule has read."""
    faults: Sequence[Claim] = ()
    if parts.checks:
        faults = await parts.capacity["records"].run(lambda: run_custom_checks(case, parts.checks))
    earlier_calls = None
    if draft_rules.read_actions(parts.policy):
        nearby = await sql(parts.ledger.effects_near, run.scope, run.thread_id)
        earlier_calls = _calls_so_far(case, [effect for effect in nearby if effect.thread_id == run.thread_id])
    return await check_draft(case, run, parts, faults, earlier_calls), earlier_calls


async def check_draft(
    case: Case, run: Run, parts: Judging, faults: Sequence[Claim] = (), earlier_calls: Sequence[Json] | None = None
) -> Decision:
    """Return the decision of the checks in code on the case's draft. `faults` were found by the user's checks.

    Where no judge enforces a review by claim, the word judge still stops a report of an action that never ran.

    Args:
        earlier_calls: What rules read as `actions`. By default, the calls that the case itself shows.
    """
    evidence = precedence.gather_evidence(case)
    settings = parts.policy.gate
    judge_checks_claims = case.request.judge and settings.questions == "claims" and settings.judge_mode == "enforce"
    if not judge_checks_claims:
        faults = [*faults, *await _false_action_reports(case, evidence, run, parts.with_word_judge())]
    if earlier_calls is None:
        earlier_calls = _calls_so_far(case, ()) if draft_rules.read_actions(parts.policy) else ()

    inputs = draft_rules.RuleInputs(earlier_calls)
    consultation = await _ask_rules_questions(case, evidence, run, parts)
    if consultation:
        answers = tuple(consultation.answers.by_question.values())
        inputs = draft_rules.RuleInputs(earlier_calls, answers, consultation.thresholds)
    decision = await in_pool("compute", lambda: check(case, evidence, run.scope, parts.policy, faults, inputs))
    return consultation.added_to(decision) if consultation else decision


def _calls_so_far(case: Case, effects: Sequence[Effect]) -> list[Json]:
    """Return what rules read as `actions`, from the case's results and the thread's writes in the ledger."""
    return repeats.history([*case.request.results, *(action.outcome for action in case.actions)], effects)


async def _ask_rules_questions(
    case: Case, evidence: Sequence[Evidence], run: Run, parts: Judging
) -> Consultation | None:
    """Put every draft rule's `ask` to the judge in one call. Return None if there is none, or no judge."""
    if not case.request.judge or not any(rule.ask for rule in parts.policy.draft_rules):
        return None
    shown = draft_rules.evidence_for_questions(case, evidence)
    questions = draft_rules.questions(shown, parts.policy)
    return await consult("review", questions, focus.with_recent_dialogue(case.request), shown, run, parts, case.draft)


async def _false_action_reports(case: Case, evidence: Sequence[Evidence], run: Run, parts: Judging) -> list[Claim]:
    """Return the draft's sentences which, as the word judge reads them, report an action that did not run."""
    thresholds = parts.policy.thresholds(parts.word_judge.name)
    reviewer = NarrowReviewer(Draft.from_case(case, evidence, thresholds))
    shown = reviewer.draft.attributed_evidence
    roles = await consult("review", reviewer.role_questions, case.request, shown, run, parts)
    questions = reviewer.questions_on_actions(roles.answers)
    consultation = await consult("review", questions, case.request, shown, run, parts, earlier=roles)
    return reviewer.find_unrun_actions(consultation.answers)
