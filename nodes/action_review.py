"""Decide on the next proposed call, afresh: no memory and no earlier verdict permits it."""

import dataclasses

from hindgate.core.state import State, case_of
from hindgate.nodes.shared import consenting, effects, permitting
from hindgate.nodes.shared.run import Parts, Run


def action_review(state: State, run: Run, parts: Parts) -> State:
    case = case_of(state)
    index = next((i for i, action in enumerate(case.actions) if action.status == "proposed"), None)
    if index is None:
        return {}
    proposed = case.actions[index]
    tool = parts.policy.tools.get(proposed.call.name)
    nearby = effects.settled_near(proposed.call, run, parts) if tool and not tool.read_only else []
    key = effects.key(proposed.call, case.request.id, run)
    if key not in run.wrote and any(effect.key == key and effect.status != "permitted" for effect in nearby):
        run.carried.append(proposed.call)
    examined = permitting.examine(proposed.call, nearby, state, run, parts)
    if not state["review_id"]:
        action = consenting.with_consent_given(examined.action, nearby, case, run, parts)
        examined = dataclasses.replace(examined, action=action)
    action, decision = permitting.put_on_record(examined, case, run, parts)
    return {
        "actions": [*case.actions[:index], proposed.became(action), *case.actions[index + 1 :]],
        "decisions": [*case.decisions, decision],
    }
