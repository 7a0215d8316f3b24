"""A whole run: scratch banks, a scratch ledger, and a saved row for each scenario."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from langchain_core.language_models import BaseChatModel

from hindgate.core import InputError
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope
from hindgate.evals import report, stats
from hindgate.evals.benchmarks.ablation import scenarios, summary
from hindgate.evals.benchmarks.ablation.arms import ARMS, compare
from hindgate.evals.runner import Row, RunFolder, Summary, fingerprint
from hindgate.evals.scratch import Scratch
from hindgate.graph.upkeep.remember import remember
from hindgate.wiring.parts import Wiring, wire
from hindgate.wiring.providers import AnyJudge


def run(
    output: Path,
    *,
    split: str = "test",
    data: Path | None = None,
    limit: int | None = None,
    arms: Sequence[str] = (),
    policy: str | None = None,
    worker: BaseChatModel | None = None,
    memory: Memory | None = None,
    judge: AnyJudge | None = None,
) -> Summary:
    """Run each scenario through the arms, and return the figures, also saved in `output`.

    Args:
        split: Which of our own scenarios to use: "test", "tuning" or "all".
        data: A LoCoMo folder, to use in place of our own scenarios.
        limit: Use only this many of the first scenarios.
        arms: The names of the arms to run. Without any, all run.
        policy: The policy of every arm but `baseline`.
    """
    stats.require_extra()
    if unknown_arms := [arm for arm in arms if arm not in ARMS]:
        raise InputError(f"there is no arm {unknown_arms[0]!r}; choose from {', '.join(ARMS)}")
    if data and split == "tuning":
        raise InputError("LoCoMo has no tuning split; leave out --split or --data")
    arm_names = [arm for arm in ARMS if arm in arms or not arms]
    available = scenarios.locomo(data) if data else scenarios.ours(split)
    chosen = available[:limit]
    if not chosen:
        raise InputError(f"{data} has no question that can be graded; check its questions.jsonl")

    with Scratch() as scratch:
        parts = wire(worker, memory, judge, policy=policy, ledger=scratch.database_url())
        folder = RunFolder(
            output,
            "ablation",
            data="locomo" if data else f"own scenarios, model-labelled: {split}",
            data_digest=fingerprint([scenario.model_dump() for scenario in chosen]),
            arms=arm_names,
            policy=parts.policy.name,
            policy_digest=fingerprint(parts.policy.model_dump(mode="json")),
            models=parts.settings.model_dump(include={"worker_model", "judge", "judge_model"}),
        )
        filled_scopes: set[Scope] = set()

        def measure(step: tuple[int, scenarios.Scenario]) -> Row:
            """Return one scenario's results in every arm. Its position picks the first arm."""
            position, scenario = step
            scope = Scope(user=folder.scratch_user(scenario.bank or scenario.id), project="here")
            with ExitStack() as afterwards:
                if scope not in filled_scopes:
                    # A bank that scenarios share is kept until the run ends.
                    cleanup = scratch if scenario.bank else afterwards
                    _store_notes(scenario, scope, parts, cleanup)
                    filled_scopes.add(scope)
                first = position % len(arm_names)
                return compare(scenario, arm_names[first:] + arm_names[:first], scope, parts)

        steps = {scenario.id: (position, scenario) for position, scenario in enumerate(chosen)}
        folder.run_steps(steps, measure, label="ablation")

    rows = list(folder.rows.values())
    figures = summary.summarise(rows, arm_names)
    report.write(output, "eval ablation", {**figures, **folder.manifest}, summary.curves(rows, arm_names))
    return folder.finish(figures)


def _store_notes(scenario: scenarios.Scenario, scope: Scope, parts: Wiring, cleanup: ExitStack) -> None:
    """Store the scenario's notes in `scope`, and its `elsewhere` notes in another project.

    `cleanup` forgets both banks. A failure here stops the run, which can be resumed, since no arm
    has been tried yet.
    """
    memory = parts.memory()
    other_scope = Scope(user=scope.user, project="there")
    for note_scope, notes in ((scope, scenario.notes), (other_scope, scenario.elsewhere)):
        if notes:
            cleanup.callback(memory.forget, note_scope)
            remember(memory, note_scope, notes, parts.clock())
