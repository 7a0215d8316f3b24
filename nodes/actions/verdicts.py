"""The whole verdict on a call: the exact checks, earlier writes, the judge, past denials, and approvals."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from hindgate.core.actions import Action, Call
from hindgate.core.audit import Entry
from hindgate.core.case import Case
from hindgate.core.judging import Decision, Question
from hindgate.core.reviews import Effect, Review
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Json
from hindgate.nodes import audit_log
from hindgate.nodes.actions import argument_sources, call_checks, effects, untold, write_reading
from hindgate.nodes.judge import Consultation, consult
from hindgate.nodes.parts import Judging, Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import (
    approvals,
    objections,
    operator_notes,
    proposals,
    repeats,
    shared_records,
    verdicts,
)
from hindgate.policies.actions.translations import with_translations
from hindgate.policies.audit import entries
from hindgate.policies.conversation import focus
from hindgate.policies.evidence import precedence
from hindgate.policies.replies.confidential import disclosures

_MOST_DENIALS = 100  # as many as any policy can ask for, so that a replay can count too
_DENIALS_SHOWN = 5


@dataclass(frozen=True)
class Examination:
    """An action with its verdict, and what that rests on.

    Attributes:
        denials: The audit entries of this tool's recent denials.
        earlier_calls: What the rules read as `actions`, if any of them does.
        consultation: The judge's answers, if it was asked.
    """

    action: Action
    denials: Sequence[Entry] = ()
    earlier_calls: Sequence[Json] | None = None
    consultation: Consultation | None = None

    @cached_property
    def conclusion(self) -> tuple[Action, Decision]:
        """The action with its tool's recent denials for a reviewer to read, and the gate's decision."""
        shown = self.denials[:_DENIALS_SHOWN]
        precedents = tuple(f"{entry.at:%Y-%m-%d %H:%M} {' '.join(entry.reason_codes)}" for entry in shown)
        action = self.action.model_copy(update={"precedents": precedents})
        decision = verdicts.decision(action)
        if self.consultation:
            decision = self.consultation.added_to(decision)
        return action, decision


async def examine(
    call: Call, nearby: Sequence[Effect], case: Case, run: Run, parts: Parts, judged: Action | None = None
) -> Examination:
    """Return the verdict on a call, from every check in turn. Each can only make it stricter.

    Args:
        nearby: The ledger's effects that bear on the call.
        judged: This call with the judge's answers, when the judge is not to be asked again.
    """
    now = parts.clock()
    call = call_checks.with_final_arguments(call, run, parts)
    denials = await _recent_denials(call, case, run, parts)
    if finished := _result_without_records(call, nearby, case, run, parts):
        return Examination(finished, denials)

    earlier_calls = await call_checks.earlier_calls(call, case, run, parts)
    action = await call_checks.check(call, run, parts, earlier_calls)
    action = disclosures.with_masked_texts(action, case, parts.policy)
    if action.verdict == "deny":
        return Examination(action, denials, earlier_calls)
    is_a_plain_read = action.verdict == "allow" and not action.write
    reviews: Sequence[Review] = ()
    if case.review_id or not is_a_plain_read:  # a plain read, the commonest call, spares the ledger
        reviews = await sql(parts.ledger.request_reviews, run.thread_id, case.request.id)
    action = await _in_view_of_other_writes(action, nearby, reviews, case, run, parts)

    by_worker = case.request.judge and not case.request.only_act
    questions = verdicts.questions(action, by_worker, parts.policy)
    approved = proposals.standing_approvals(action, reviews, nearby)
    judged = judged or approvals.find_approved_action(action, approved)
    action, consultation = await _with_judges_answers(action, questions, judged, case, run, parts)
    action = await argument_sources.in_view_of_sources(action, reviews, case, run, parts)
    action = verdicts.in_view_of_history(action, len(denials), parts.policy)
    action = await _in_view_of_decisions(action, approved, reviews, now, case, run, parts)
    parameters = parts.tools.parameters(call.name)
    action = with_translations(action, case.request, nearby, parameters, parts.policy)
    return Examination(action, denials, earlier_calls, consultation)


def _result_without_records(call: Call, nearby: Sequence[Effect], case: Case, run: Run, parts: Parts) -> Action | None:
    """Return the call with a result that needs no records: a denial, or the fate of an earlier attempt.

    Return None if the call has to be checked further.
    """
    if denial := call_checks.denial_without_records(call, run, parts):
        return denial
    key = effects.idempotency_key(call, case.request.id, run)
    if earlier_attempt := repeats.already_known(call, key, nearby):
        return earlier_attempt
    if operator_notes.leaks_into_arguments(call, case):
        return verdicts.deny(call, "private_note", "Leave the operator's note out of the arguments.")
    return None


async def _in_view_of_other_writes(
    action: Action, nearby: Sequence[Effect], reviews: Sequence[Review], case: Case, run: Run, parts: Parts
) -> Action:
    """Return the action, made to wait for a person if it may repeat a write or follows one of unknown fate.

    `reviews` are those that the case's request has had.
    """
    nearby = await untold.flag(nearby, case, run, parts)
    nearby = proposals.with_agreed_writes_told(action.call, reviews, nearby)
    action = verdicts.tighten(action, *repeats.doubts(action.call, nearby))
    if action.write and (records := shared_records.keys(action, run.scope)):
        unknown = await sql(parts.ledger.unknown_effects)
        action = verdicts.tighten(action, *repeats.doubts_of_others(records, unknown, run.scope))
    return action


async def _with_judges_answers(
    action: Action, questions: dict[str, Question], judged: Action | None, case: Case, run: Run, parts: Parts
) -> tuple[Action, Consultation | None]:
    """Return the action with a result for each rule's question, and the judge's answers if it was asked.

    The results that `judged` has already stand, since asking again could only loosen them.
    """
    earlier_results = judged.rules if judged else ()
    answered = {result.rule: result for result in earlier_results if result.rule in questions}
    action = verdicts.tighten(action, *answered.values())
    if judged and "requested" in answered:
        action = verdicts.tighten(action, *objections.results_on(judged))
    unanswered = {rule: question for rule, question in questions.items() if rule not in answered}
    if not unanswered:
        return action, None
    return await ask_judge(unanswered, action, case, run, parts)


async def _in_view_of_decisions(
    action: Action,
    approved: Sequence[Review],
    reviews: Sequence[Review],
    now: datetime,
    case: Case,
    run: Run,
    parts: Parts,
) -> Action:
    """Return the action marked with the approval that it still needs, or denied if a person has just refused it.

    `reviews` are those that the case's request has had, and `approved` those that approve this call.
    """
    if action.verdict == "deny":
        return action
    missing = approvals.missing_approval(action, approved, now)
    if missing is None:
        return action
    on_the_thread = await sql(parts.ledger.refusals, run.thread_id)
    in_other_requests = [review for review in on_the_thread if review.case.request.id != case.request.id]
    refusals = proposals.refusals([*in_other_requests, *reviews])
    if refused := approvals.deny_if_refused(action, case.request, refusals, now):
        return verdicts.tighten(action, *refused)
    return action.model_copy(update={"waits_for": missing})


async def _recent_denials(call: Call, case: Case, run: Run, parts: Parts) -> Sequence[Entry]:
    """Return up to 100 audit entries in which this agent was recently denied the call's tool.

    The policy's `history` says how far back to look, and whether other scopes count.
    """
    if call.name not in parts.policy.tools:
        return ()
    history = parts.policy.history
    since = parts.clock() - timedelta(hours=history.hours)
    scope = None if history.across_scopes else run.scope
    return await sql(parts.ledger.denials, case.request.agent, call.name, scope, since, _MOST_DENIALS)


async def ask_judge(
    questions: dict[str, Question], action: Action, case: Case, run: Run, parts: Judging
) -> tuple[Action, Consultation | None]:
    """Ask an action's questions in one call, and return the action with each rule's result, and the answers.

    `questions` are keyed by the name of their rule. With the judge off, each of those rules fails.
    In the same call, a chat judge reads a worker's write against the instructions.
    """
    if not case.request.judge:
        return verdicts.judged(action, dict.fromkeys(questions, 0.0), 1.0, parts.policy), None
    if reading := await write_reading.read_write(questions, action, case, run, parts):
        return reading
    if case.request.only_act:  # its message only stands in for one, and is not the customer's
        case = case.model_copy(update={"request": case.request.model_copy(update={"message": ""})})
    without_instructions = [item for item in precedence.gather_evidence(case) if item.origin != "instructions"]
    evidence = focus.trim_evidence(action.description, without_instructions)
    evidence_ids = tuple(item.id for item in evidence)
    asked = {rule: question.model_copy(update={"evidence": evidence_ids}) for rule, question in questions.items()}
    consultation = await consult(
        "action", list(asked.values()), focus.with_recent_dialogue(case.request), evidence, run, parts
    )
    chances = {rule: consultation.answers.chance_of_yes(question) for rule, question in asked.items()}
    threshold = parts.policy.thresholds(consultation.thresholds).requested
    return verdicts.judged(action, chances, threshold, parts.policy), consultation


async def record_and_permit(
    examination: Examination, next_node: str | None, case: Case, run: Run, parts: Parts
) -> None:
    """Add a verdict to the audit log. If it lets a write run, then store that write's permission.

    Monitor mode stores no permission. `next_node` is only for the audit entry.
    """
    action, decision = examination.conclusion
    subject = audit_log.new_subject(case, run.scope, parts)
    denial_count = len(examination.denials)
    record = entries.action_record(subject, action, decision, denial_count, examination.earlier_calls, next_node)

    may_run = action.status == "proposed" and not action.waits_for
    is_workers_read = not action.write and not case.request.only_act
    await audit_log.add(record, case, run, parts, can_wait=may_run and is_workers_read)
    if may_run and action.write and not run.monitor_only:
        await sql(parts.ledger.permit, effects.permission_for(action, case, run, parts))
