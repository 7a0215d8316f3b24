"""The `action_review` node: decide on the next proposed call. No memory and no earlier verdict permits it."""

from hindgate.core.case import Case
from hindgate.nodes.actions import consent, effects, later_writes, next_call, verdicts
from hindgate.nodes.node import Changes, with_changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies import routes


async def action_review(case: Case, run: Run, parts: Parts) -> Changes:
    """Give the case's next call its verdict, audit that, and store the permission of a write that may run.

    If the customer must be asked, the message's later writes get their verdicts too, and join the question.
    """
    index = next_call.next_index(case)
    if index is None:
        return {}
    call = case.actions[index].call
    tool = parts.policy.tools.get(call.name)
    nearby = await effects.settled_near(call, run, parts) if tool and not tool.read_only else []

    examination = await verdicts.examine(call, nearby, case, run, parts)
    examination = await consent.with_consent_given(examination, nearby, case, run, parts)

    examinations = {index: examination, **await later_writes.examine(examination, index, case, run, parts)}
    checked = case
    for place, each in examinations.items():
        checked = with_changes(checked, next_call.replace_action(checked, place, *each.conclusion))
    next_node = routes.after_action_review(checked)
    for each in examinations.values():
        await verdicts.record_and_permit(each, next_node, case, run, parts)
    return {"actions": checked.actions, "decisions": checked.decisions}
