"""The verdict on a write that is only tried out, as by `hindgate check`: no tool, record or ledger."""

from dataclasses import replace

from hindgate.core.actions import Call
from hindgate.core.case import Case
from hindgate.core.judging import Decision
from hindgate.core.runtime.waiting import in_pool
from hindgate.nodes.actions.verdicts import ask_judge
from hindgate.nodes.parts import Judging
from hindgate.nodes.run import Run
from hindgate.policies.actions import repeats, verdicts, without_tools
from hindgate.policies.actions.sources import check


async def assess_write(call: Call, case: Case, run: Run, parts: Judging) -> Decision:
    """Return the decision on a call that the case's worker proposes. `review` means it is stopped.

    Raises:
        ProviderError: The judge failed.
    """
    policy = without_tools.policy_for(call, parts.policy)
    now = case.request.today
    assert now is not None
    earlier_calls = repeats.history(case.request.results, ())
    action = await in_pool("compute", lambda: verdicts.examine(call, {}, run.scope, now, policy, earlier_calls))
    questions = verdicts.questions(action, True, policy)
    if action.verdict == "deny" or not questions:
        return without_tools.decision(action)
    unsourced = await in_pool("compute", lambda: check.check(action, case, None, policy, {})) if action.write else []
    judged, consultation = await ask_judge(questions, action, case, run, replace(parts, policy=policy))
    decision = without_tools.decision(verdicts.tighten(judged, *unsourced))
    return consultation.added_to(decision) if consultation else decision
