"""Run the next call. State only says which one: the permission is found outside it."""

from hindgate.core.actions import Action
from hindgate.core.case import Case
from hindgate.core.judging import Decision
from hindgate.core.state import State, case_of
from hindgate.nodes.shared import checking, effects, permitting, writing
from hindgate.nodes.shared.run import Parts, Run
from hindgate.policies.actions import approvals, repeats, verdicts
from hindgate.policies.answers import threads


def execute(state: State, run: Run, parts: Parts) -> State:
    case = case_of(state)
    index = next((i for i, action in enumerate(case.actions) if action.status == "proposed"), None)
    if index is None:
        return {}
    proposed = case.actions[index]
    tool = parts.policy.tools.get(proposed.call.name)
    done, decided = (
        _write(proposed, state, run, parts) if tool and tool.write else (_read(proposed, case, run, parts), [])
    )
    return {
        "actions": [*case.actions[:index], proposed.became(done), *case.actions[index + 1 :]],
        "decisions": [*case.decisions, *decided],
    }


def _read(proposed: Action, case: Case, run: Run, parts: Parts) -> Action:
    call, limits = proposed.call, parts.policy.limits
    action = checking.check(call, run, parts, checking.earlier(call, case, run, parts))
    if action.verdict == "deny":
        return action
    if action.verdict != "allow":
        given = parts.ledger.approvals(run.thread_id, case.request.id, call.hash(run.scope))
        if approvals.missing_approval(action, given, parts.clock()):
            return verdicts.deny(call, "permission", "The call was not approved.")
    hidden = writing.hidden(effects.key(call, case.request.id, run), action.version, run)
    attempt = run.call("tool", limits.tool_seconds, lambda: parts.tools.run(call, hidden))
    status = "executed" if attempt.done else "failed"
    return action.model_copy(update={"status": status, "result": threads.cut(attempt.result, limits)})


def _write(proposed: Action, state: State, run: Run, parts: Parts) -> tuple[Action, list[Decision]]:
    """The call is examined once more on the scope's turn, since another write may have gone first.

    One that is given back as it was proposed returns to `action_review`.
    """
    case, call, decided = case_of(state), proposed.call, []
    key = effects.key(call, case.request.id, run)
    with effects.turn(run, parts) as turn:
        nearby = effects.near(call, run, parts)
        if not any(e.key == key and e.status == "permitted" and e.expires_at > parts.clock() for e in nearby):
            return proposed.anew(), []
        examined = permitting.examine(call, nearby, state, run, parts, judged=proposed)
        action = examined.action
        if action.waits_for or action.status == "unknown":
            return proposed.anew(), []
        if (action.version, set(action.rules)) != (proposed.version, set(proposed.rules)):
            action, decision = permitting.put_on_record(examined, case, run, parts)
            decided.append(decision)
        if action.status != "proposed":
            return action, decided
        run.check_deadline()
        effect = permitting.permission(action, case, run, parts)
        if not parts.ledger.claim(effect, parts.clock(), turn):
            return proposed.anew(), decided
        effect = writing.write(effect, turn, run, parts)
    effects.deliver(effect, parts)
    found = repeats.action_of(effect)
    fate = {name: getattr(found, name) for name in ("status", "result", "key", "error")}
    return action.model_copy(update=fate | {"version": found.version or action.version}), decided
