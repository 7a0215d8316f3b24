"""The whole verdict on a call: the exact checks, earlier effects, the judge, history, and people's decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from hindgate.core.actions import Action, Call
from hindgate.core.audit import Entry
from hindgate.core.case import Case
from hindgate.core.judging import Decision, Question
from hindgate.core.reviews import Effect
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Json
from hindgate.nodes import audit_log
from hindgate.nodes.actions import call_checks, effects
from hindgate.nodes.judge import Consultation, consult
from hindgate.nodes.run import Changes, Parts, Run
from hindgate.policies.actions import approvals, operator_notes, repeats, shared_records, verdicts
from hindgate.policies.audit import entries
from hindgate.policies.conversation import focus
from hindgate.policies.evidence import precedence

_PERMIT_LASTS = timedelta(minutes=1)
_MOST_DENIALS = 100  # as many as any policy can ask for, so that a replay can count too


@dataclass(frozen=True)
class Examined:
    """An action with its verdict, and what that rests on."""

    action: Action
    denials: Sequence[Entry] = ()
    earlier: Sequence[Json] | None = None
    consulted: Consultation | None = None


async def examine(
    call: Call, nearby: Sequence[Effect], case: Case, run: Run, parts: Parts, judged: Action | None = None
) -> Examined:
    """`judged` is this call with the judge's answers, when it is not to be asked again."""
    request, policy, now = case.request, parts.policy, parts.clock()
    call, denials = call_checks.completed(call, run, parts), await _denials(call, case, run, parts)
    key = effects.key(call, request.id, run)
    if known := call_checks.refusal(call, run, parts) or repeats.already_known(call, key, nearby):
        return Examined(known, denials)
    if operator_notes.in_arguments(call, case):
        return Examined(verdicts.deny(call, "private_note", "Leave the operator's note out of the arguments."), denials)
    earlier = await call_checks.earlier(call, case, run, parts)
    action, consulted = await call_checks.check(call, run, parts, earlier), None
    if action.verdict == "deny":
        return Examined(action, denials, earlier)
    unheard = [effect for effect in nearby if _is_unheard(effect, case, run, parts)]
    action = verdicts.tighten(action, *repeats.doubts(call, nearby, unheard))
    if action.write and (records := shared_records.keys(action, run.scope)):
        unknown = await sql(parts.ledger.unknown_effects)
        action = verdicts.tighten(action, *repeats.doubts_of_others(records, unknown, run.scope))

    questions = verdicts.questions(action, request.judge and not request.only_act, policy)
    free = not questions and verdicts.in_view_of_history(action, len(denials), policy).verdict == "allow"
    given = () if free else await sql(parts.ledger.approvals, run.thread_id, request.id, call.hash(run.scope))
    judged = judged or approvals.as_shown(action, given)
    standing = {result.rule: result for result in (judged.rules if judged else ()) if result.rule in questions}
    action = verdicts.tighten(action, *standing.values())
    if questions := {rule: question for rule, question in questions.items() if rule not in standing}:
        action, consulted = await ask_judge(questions, action, case, run, parts)

    action = verdicts.in_view_of_history(action, len(denials), policy)
    if action.verdict != "deny" and (waits_for := approvals.missing_approval(action, given, now)):
        refused = approvals.refused_before(action, request, await sql(parts.ledger.refusals, run.thread_id), now)
        action = verdicts.tighten(action, *refused) if refused else action.model_copy(update={"waits_for": waits_for})
    return Examined(action, denials, earlier, consulted)


def _is_unheard(effect: Effect, case: Case, run: Run, parts: Parts) -> bool:
    """Made by an earlier attempt at this request, or by the request that this message waited behind."""
    if effect.thread_id != run.thread_id:
        return False
    if effect.call in run.carried:
        return True
    if effect.key in run.wrote or case.review_id:  # the reply that opened a review has told of the writes before it
        return False
    recent = parts.clock() < effect.expires_at + timedelta(seconds=parts.policy.limits.request_seconds)
    waited_behind = run.hold.waited and recent and not case.request.only_act
    return waited_behind or effect.key == effects.key(effect.call, case.request.id, run)


async def _denials(call: Call, case: Case, run: Run, parts: Parts) -> Sequence[Entry]:
    history = parts.policy.history
    if call.name not in parts.policy.tools:
        return ()
    since, within = parts.clock() - timedelta(hours=history.hours), None if history.across_scopes else run.scope
    return await sql(parts.ledger.denials, case.request.agent, call.name, within, since, _MOST_DENIALS)


async def ask_judge(
    questions: dict[str, Question], action: Action, case: Case, run: Run, parts: Parts
) -> tuple[Action, Consultation | None]:
    """One call for all of an action's questions. With the judge off, a rule that asks one has failed."""
    if not case.request.judge:
        return verdicts.judged(action, dict.fromkeys(questions, 0.0), 1.0, parts.policy), None
    if case.request.only_act:  # its message only stands in for one, and is not the customer's
        case = case.model_copy(update={"request": case.request.model_copy(update={"message": ""})})
    but_instructions = [item for item in precedence.evidence(case) if item.origin != "instructions"]
    evidence = focus.on(action.description, but_instructions)
    ids = {"evidence": tuple(item.id for item in evidence)}
    asked = {rule: question.model_copy(update=ids) for rule, question in questions.items()}
    consulted = await consult("action", list(asked.values()), focus.lately(case.request), evidence, run, parts)
    chances = {rule: consulted.answers.yes(question) for rule, question in asked.items()}
    return verdicts.judged(
        action, chances, parts.policy.thresholds(consulted.thresholds).requested, parts.policy
    ), consulted


def decided(examined: Examined) -> tuple[Action, Decision]:
    precedents = tuple(f"{entry.at:%Y-%m-%d %H:%M} {' '.join(entry.reason_codes)}" for entry in examined.denials[:5])
    action = examined.action.model_copy(update={"precedents": precedents})
    decision = verdicts.decision(action)
    return action, examined.consulted.sign(decision) if examined.consulted else decision


def with_action(case: Case, index: int, action: Action, decision: Decision | None = None) -> Changes:
    """The case's call at `index` has a new verdict or a result."""
    actions = (*case.actions[:index], case.actions[index].became(action), *case.actions[index + 1 :])
    return {"actions": actions, "decisions": (*case.decisions, decision) if decision else case.decisions}


async def put_on_record(
    action: Action, decision: Decision, examined: Examined, route: str | None, case: Case, run: Run, parts: Parts
) -> None:
    """Audit the verdict, and then give a write that may run its permission."""
    about, may_run = audit_log.subject(case, run.scope, parts), action.status == "proposed" and not action.waits_for
    entry = entries.of_action(about, action, decision, len(examined.denials), examined.earlier, route)
    await audit_log.record(entry, case, run, parts, can_wait=may_run and not action.write and not case.request.only_act)
    if may_run and action.write and not run.watches:
        await sql(parts.ledger.permit, permission(action, case, run, parts))


def permission(action: Action, case: Case, run: Run, parts: Parts) -> Effect:
    return Effect(
        key=effects.key(action.call, case.request.id, run),
        scope=run.scope,
        thread_id=run.thread_id,
        request_id=case.request.id,
        call=action.call,
        version=action.version,
        description=action.description,
        expires_at=parts.clock() + _PERMIT_LASTS,
        retain=case.request.memory,
        records=shared_records.keys(action, run.scope),
    )
