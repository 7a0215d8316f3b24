"""Checking the later writes of a message ahead of their turn, so that the customer is asked only once."""

import dataclasses

import structlog

from hindgate.core.case import Case
from hindgate.core.errors import ProviderError
from hindgate.nodes.actions import effects, next_call, verdicts
from hindgate.nodes.actions.verdicts import Examination
from hindgate.nodes.node import with_changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import proposals

log = structlog.get_logger()


async def examine(first: Examination, first_index: int, case: Case, run: Run, parts: Parts) -> dict[int, Examination]:
    """Return the verdict on each later write that is to join the first in one proposal, by its place in the case.

    A write that is denied now is left out, and checked again on its turn, since it may depend on an
    earlier one. So is a write whose record or judge fails.
    """
    if not proposals.opens_a_proposal(first.action):
        return {}
    case = with_changes(case, next_call.replace_action(case, first_index, first.action))
    examinations = {}
    for index in range(first_index + 1, len(case.actions)):
        later = case.actions[index]
        tool = parts.policy.tools.get(later.call.name)
        is_a_waiting_write = tool and tool.write and later.status == "proposed"
        if not is_a_waiting_write:
            continue
        try:
            nearby = await effects.settled_near(later.call, run, parts)
            examination = await verdicts.examine(later.call, nearby, case, run, parts)
        except ProviderError as error:
            log.warning("write_not_checked_ahead", tool=later.call.name, error=str(error))
            continue
        if proposals.needs_a_yes(examination.action) and proposals.may_join(examination.action.call, case.held_actions):
            action = examination.action.model_copy(update={"waits_for": "confirm"})
            examinations[index] = dataclasses.replace(examination, action=action)
            case = with_changes(case, next_call.replace_action(case, index, action))
    return examinations
