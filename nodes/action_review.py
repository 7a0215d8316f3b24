"""Decide on the next proposed call, afresh: no memory and no earlier verdict permits it."""

from datetime import timedelta

from hindgate.core.actions import Action, RuleResult
from hindgate.core.case import Case
from hindgate.core.judging import Question
from hindgate.core.reviews import Effect
from hindgate.core.state import State, case_of
from hindgate.nodes import checking, effects, recording
from hindgate.nodes.consulting import Consultation, consult
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import actions, auditing, focus, precedence

_PERMIT_LASTS = timedelta(minutes=1)
_MOST_DENIALS = 100  # as many as any policy can ask for, so that a replay can count too


def action_review(state: State, run: Run, parts: Parts) -> State:
    case, history = case_of(state), parts.policy.history
    index = next((i for i, action in enumerate(case.actions) if action.status == "proposed"), None)
    if index is None:
        return {}
    call, since = case.actions[index].call, parts.clock() - timedelta(hours=history.hours)
    within = None if history.across_scopes else run.scope
    known_tool = call.name in parts.policy.tools
    denials = parts.ledger.denials(case.request.agent, call.name, within, since, _MOST_DENIALS) if known_tool else ()

    action, heard = _review(Action(call=call), len(denials), case, run, parts)
    precedents = tuple(f"{entry.at:%Y-%m-%d %H:%M} {' '.join(entry.reason_codes)}" for entry in denials[:5])
    action = action.model_copy(update={"precedents": precedents})
    decision = heard.sign(actions.decision(action)) if heard else actions.decision(action)
    occasion = recording.occasion(case, run.scope, parts)
    recording.record(auditing.of_action(occasion, action, decision, len(denials)), case, parts)
    if action.status == "proposed" and action.write and not action.waits_for:
        _permit(action, case, run, parts)
    return {
        "actions": [*case.actions[:index], action, *case.actions[index + 1 :]],
        "decisions": [*case.decisions, decision],
    }


def _review(action: Action, denials: int, case: Case, run: Run, parts: Parts) -> tuple[Action, Consultation | None]:
    call, request, now = action.call, case.request, parts.clock()
    if refused := checking.refusal(call, parts):
        return refused, None
    call_hash = call.hash(run.scope)
    key = effects.key(run.thread_id, request.id, call_hash)
    earlier = effects.attempts(call, run, parts)
    if known := actions.already_known(action, key, earlier):
        return known, None

    action = checking.check(call, run, parts)
    if action.verdict == "deny":
        return action, None
    if any(effect.status == "executed" for effect in earlier):
        again = RuleResult(rule="repeat", verdict="confirm", message="This was done once already.")
        action = actions.tighten(action, again)

    heard = None
    free_read = not action.write and actions.in_view_of_history(action, denials, parts.policy).verdict == "allow"
    approvals = () if free_read else parts.ledger.approvals(run.thread_id, request.id, call_hash)
    if standing := actions.judged_before(action, approvals):
        action = actions.tighten(action, *standing)
    elif action.write and request.judge and not request.only_act:
        but_instructions = [item for item in precedence.evidence(case) if item.origin != "instructions"]
        evidence = focus.on(action.description, but_instructions)
        question = Question(kind="requested", text=action.description, evidence=tuple(e.id for e in evidence))
        heard = consult("action", [question], focus.lately(request), evidence, run, parts)
        bar = parts.policy.thresholds(parts.judge().name).requested
        action = actions.requested(action, heard.sheet.yes(question), bar, parts.policy)

    action = actions.in_view_of_history(action, denials, parts.policy)
    return action.model_copy(update={"waits_for": actions.missing_approval(action, approvals, now)}), heard


def _permit(action: Action, case: Case, run: Run, parts: Parts) -> None:
    permission = Effect(
        key=effects.key(run.thread_id, case.request.id, action.call.hash(run.scope)),
        scope=run.scope,
        thread_id=run.thread_id,
        call=action.call,
        version=action.version,
        description=action.description,
        expires_at=parts.clock() + _PERMIT_LASTS,
        retain=case.request.memory,
    )
    parts.ledger.permit(permission)
