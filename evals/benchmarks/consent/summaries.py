"""`eval summaries`: how often a yes to the agent's own summary counts, and how often anything else does."""

import zlib
from pathlib import Path

from hindgate.core import Action, Context, ProviderError, RuleResult
from hindgate.core.runtime.waiting import blocking
from hindgate.evals import stats
from hindgate.evals.benchmarks.consent import non_consents, sets
from hindgate.evals.benchmarks.consent.benchmark import case_of
from hindgate.evals.runner import Row, RunFolder, Summary
from hindgate.evals.scratch import Scratch
from hindgate.graph import Policy, load_policy
from hindgate.nodes.actions import consent
from hindgate.nodes.run import Run
from hindgate.policies.actions import descriptions, verdicts
from hindgate.policies.consent import summaries
from hindgate.wiring.parts import Wiring, wire


def run(data: Path, output: Path, held_out: bool) -> Summary:
    """Return how many answers of each label need no second question, also saved in `output`.

    The tools have no `describe` and no record, as in a policy that only lists them. `held_out`
    chooses between two fixed halves of the recorded tasks.
    """
    stats.require_extra()
    recorded = [answer for answer in sets.recorded(data) if _is_held_out(answer.group) == held_out]
    consents = [answer for answer in recorded if answer.label == "consent"]
    others = [answer for answer in recorded if answer.label in ("change", "refusal")]
    answers = [*consents, *others, *non_consents.made_from(consents)]
    policy = Policy.model_validate(load_policy().model_dump() | {"tools": {each.call.name: {} for each in answers}})
    folder = RunFolder(output, "summaries", data=data.resolve(), held_out=held_out)
    with Scratch() as scratch:
        parts = wire(policy=policy, ledger=scratch.database_url())
        folder.run_steps({each.id: each for each in answers}, lambda each: _measure(each, parts), label="summaries")

    rows = list(folder.rows.values())
    accepted = {}
    for label in sorted({row["label"] for row in rows}):
        accepted[label] = stats.share([row["accepted"] for row in rows if row["label"] == label])
    judge_errors = sum("error" in row for row in rows)
    return folder.finish({"accepted": accepted, "judge_errors": judge_errors, "failed": judge_errors > 0})


def _is_held_out(group: str) -> bool:
    """Return whether a recorded task is in the half that the prompt and the checks were not tuned on."""
    return zlib.crc32(group.encode()) % 2 == 0


@blocking
async def _measure(answer: sets.Answer, parts: Wiring) -> Row:
    """Return an answer's row: whether it is `accepted` for its call, and `why` not, or the judge's `error`.

    The call is taken to have passed the judge's reading of the write, which could only stop more.
    """
    run = Run(Context(user="eval"))
    case = case_of(answer, run, parts)
    action = verdicts.tighten(
        Action(call=answer.call, description=descriptions.describe(answer.call, {}, None), waits_for="confirm"),
        RuleResult(rule="approval", verdict="confirm"),
        RuleResult(rule="requested", verdict="allow"),
    )
    row = {"label": answer.label, "tool": answer.call.name, "message": answer.message, "accepted": False}
    summary = summaries.find_summary(action, case.request, (), parts.policy)
    if not summary:
        return row | {"why": "no summary"}
    try:
        reading = await consent.read_summary(summary, action, (), case, run, parts)
    except ProviderError as error:
        return row | {"error": str(error)}
    return row | {"accepted": not reading.why_ask_again, "why": reading.why_ask_again}
