"""Checking that the ids and amounts of a worker's write come from the evidence."""

from collections.abc import Sequence

from hindgate.core.actions import Action
from hindgate.core.case import Case
from hindgate.core.reviews import Review
from hindgate.core.runtime.waiting import in_pool
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import approvals, proposals, verdicts
from hindgate.policies.actions.sources import check


async def in_view_of_sources(action: Action, reviews: Sequence[Review], case: Case, run: Run, parts: Parts) -> Action:
    """Return a write denied, or left to an operator, if one of its ids or amounts has no source.

    A read, a call from code, and a call that a person made by an edit are returned as they are.
    `reviews` are those that the case's request has had.
    """
    is_persons_edit = any(approvals.is_edit_from(action.call, review) for review in proposals.refusals(reviews))
    if not action.write or case.request.only_act or is_persons_edit:
        return action
    parameters = parts.tools.parameters(action.call.name)
    results = await in_pool("compute", lambda: check.check(action, case, run.scope, parts.policy, parameters))
    return verdicts.tighten(action, *results)
