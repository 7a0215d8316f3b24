"""Decide on the next proposed call, afresh: no memory and no earlier verdict permits it."""

import dataclasses

from hindgate.core.case import Case
from hindgate.nodes.actions import consent, effects, permissions
from hindgate.nodes.run import Changes, Parts, Run, changed
from hindgate.policies import routes


async def action_review(case: Case, run: Run, parts: Parts) -> Changes:
    index = next((i for i, action in enumerate(case.actions) if action.status == "proposed"), None)
    if index is None:
        return {}
    proposed = case.actions[index]
    tool = parts.policy.tools.get(proposed.call.name)
    nearby = await effects.settled_near(proposed.call, run, parts) if tool and not tool.read_only else []
    key = effects.key(proposed.call, case.request.id, run)
    if key not in run.wrote and any(effect.key == key and effect.status != "permitted" for effect in nearby):
        run.carried.append(proposed.call)
    examined = await permissions.examine(proposed.call, nearby, case, run, parts)
    if not case.review_id:
        action = await consent.with_consent_given(examined.action, nearby, case, run, parts)
        examined = dataclasses.replace(examined, action=action)
    action, decision = permissions.decided(examined)
    changes = permissions.with_action(case, index, action, decision)
    route = routes.after_action_review(changed(case, changes))
    await permissions.put_on_record(action, decision, examined, route, case, run, parts)
    return changes | {"route": route}
