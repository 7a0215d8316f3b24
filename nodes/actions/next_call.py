"""Finding the call that a case is to handle next, and putting its verdict or result in its place."""

from hindgate.core.actions import Action
from hindgate.core.case import Case
from hindgate.core.judging import Decision
from hindgate.nodes.node import Changes


def next_index(case: Case) -> int | None:
    """Return the place in `case.actions` of the first call that has no result, or None if all have one."""
    return next((index for index, action in enumerate(case.actions) if action.status == "proposed"), None)


def replace_action(case: Case, index: int, action: Action, decision: Decision | None = None) -> Changes:
    """Return the changes that give the case's call at `index` a new verdict or result, and add any decision."""
    actions = list(case.actions)
    actions[index] = actions[index].carry_over_to(action)
    decisions = (*case.decisions, decision) if decision else case.decisions
    return {"actions": tuple(actions), "decisions": decisions}
