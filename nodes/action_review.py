"""Decide on the next proposed call, afresh: no memory and no earlier verdict permits it."""

from datetime import timedelta

from hindgate.core.actions import Action, RuleResult
from hindgate.core.case import Case
from hindgate.core.judging import Question
from hindgate.core.reviews import Effect
from hindgate.core.state import State, case_of
from hindgate.nodes import checking, effects
from hindgate.nodes.consulting import Consultation, consult
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import actions, precedence

_PERMIT_LASTS = timedelta(minutes=1)


def action_review(state: State, run: Run, parts: Parts) -> State:
    case = case_of(state)
    index = next((i for i, action in enumerate(case.actions) if action.status == "proposed"), None)
    if index is None:
        return {}
    action, heard = _review(Action(call=case.actions[index].call), case, run, parts)
    decision = actions.decision(action)
    return {
        "actions": [*case.actions[:index], action, *case.actions[index + 1 :]],
        "decisions": [*case.decisions, heard.sign(decision) if heard else decision],
    }


def _review(action: Action, case: Case, run: Run, parts: Parts) -> tuple[Action, Consultation | None]:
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
    free_read = action.verdict == "allow" and not action.write
    approvals = () if free_read else parts.ledger.approvals(run.thread_id, request.id, call_hash)
    if standing := actions.judged_before(action, approvals):
        action = actions.tighten(action, *standing)
    elif action.write and request.judge and not request.only_act:
        evidence = precedence.evidence(case)
        question = Question(kind="requested", text=action.description, evidence=tuple(e.id for e in evidence))
        heard = consult("action", [question], request, evidence, run, parts)
        bar = parts.policy.thresholds(parts.judge().name).requested
        action = actions.requested(action, heard.sheet.yes(question), bar)

    if waits_for := actions.missing_approval(action, approvals, now):
        return action.model_copy(update={"waits_for": waits_for}), heard
    if action.write:
        permission = Effect(
            key=key,
            scope=run.scope,
            thread_id=run.thread_id,
            call=call,
            version=action.version,
            description=action.description,
            expires_at=parts.clock() + _PERMIT_LASTS,
            retain=request.memory,
        )
        parts.ledger.permit(permission)
    return action, heard
