"""A whole run: scratch banks, a scratch ledger, and a saved row for each scenario."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel

from hindgate.core import InputError
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope
from hindgate.evals import report, stats
from hindgate.evals.benchmarks.ablation import scenarios, summary
from hindgate.evals.benchmarks.ablation.arms import ARMS, compare
from hindgate.evals.runner import Row, RunFolder, fingerprint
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
) -> dict[str, Any]:
    """Run the named arms, or all. `policy` is for every arm but `baseline`; `data` is a LoCoMo folder."""
    stats.require_extra()
    if unknown := [arm for arm in arms if arm not in ARMS]:
        raise InputError(f"there is no arm {unknown[0]!r}; choose from {', '.join(ARMS)}")
    if data and split == "tuning":
        raise InputError("LoCoMo has no tuning split; leave out --split or --data")
    names = [arm for arm in ARMS if arm in arms or not arms]
    chosen = (scenarios.locomo(data) if data else scenarios.ours(split))[:limit]
    if not chosen:
        raise InputError(f"{data} has no question that can be graded; check its questions.jsonl")

    with Scratch() as scratch:
        parts = wire(worker, memory, judge, policy=policy, ledger=scratch.database_url())
        folder = RunFolder(
            output,
            "ablation",
            data="locomo" if data else f"own scenarios, model-labelled: {split}",
            data_digest=fingerprint([scenario.model_dump() for scenario in chosen]),
            arms=names,
            policy=parts.policy.name,
            policy_digest=fingerprint(parts.policy.model_dump(mode="json")),
            models=parts.settings.model_dump(include={"worker_model", "judge", "judge_model"}),
        )
        filled: set[Scope] = set()

        def measure(step: tuple[int, scenarios.Scenario]) -> Row:
            """Return one scenario's results in every arm. Its position decides which arm goes first."""
            position, scenario = step
            scope = Scope(user=folder.scratch_user(scenario.bank or scenario.id), project="here")
            with ExitStack() as afterwards:
                if scope not in filled:
                    _fill(scenario, scope, parts, scratch if scenario.bank else afterwards)
                    filled.add(scope)
                first = position % len(names)
                return compare(scenario, names[first:] + names[:first], scope, parts)

        steps = {scenario.id: (position, scenario) for position, scenario in enumerate(chosen)}
        folder.run_steps(steps, measure, label="ablation")

    rows = list(folder.rows.values())
    figures = summary.summarise(rows, names)
    report.write(output, "eval ablation", {**figures, **folder.manifest}, summary.curves(rows, names))
    return folder.finish(figures)


def _fill(scenario: scenarios.Scenario, scope: Scope, parts: Wiring, cleanup: ExitStack) -> None:
    """A failure here stops the run, which can be resumed: no arm has been tried yet."""
    memory = parts.memory()
    for where, notes in ((scope, scenario.notes), (Scope(user=scope.user, project="there"), scenario.elsewhere)):
        if notes:
            cleanup.callback(memory.forget, where)
            remember(memory, where, notes, parts.clock())
