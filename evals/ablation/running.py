"""A whole run: scratch banks, a scratch ledger, and a saved row for each scenario."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel

from hindgate.core import InputError
from hindgate.core.protocols import Memory
from hindgate.core.values import Scope, digest
from hindgate.evals import report, stats
from hindgate.evals.ablation import scenarios, summary
from hindgate.evals.ablation.arms import ARMS, compare
from hindgate.evals.runs import RunFolder, progress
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

    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        parts = wire(worker, memory, judge, policy=policy, ledger=f"sqlite:///{scratch}/ledger.db")
        folder = RunFolder(
            output,
            "ablation",
            data="locomo" if data else f"own scenarios, model-labelled: {split}",
            data_digest=digest([scenario.model_dump() for scenario in chosen])[:16],
            arms=names,
            policy=parts.policy.name,
            policy_digest=digest(parts.policy.model_dump(mode="json"))[:16],
            models=parts.settings.model_dump(include={"worker_model", "judge", "judge_model"}),
        )
        filled: set[Scope] = set()
        waiting = [(turn, scenario) for turn, scenario in enumerate(chosen) if scenario.id not in folder.rows]
        for turn, scenario in progress(waiting, "ablation"):
            # The same name on resuming, so that a killed run's bank is reused and then removed.
            name = digest(folder.manifest["started"], scenario.bank or scenario.id)[:16]
            scope = Scope(user=f"eval-{name}", project="here")
            with ExitStack() as afterwards:
                if scope not in filled:
                    _fill(scenario, scope, parts, cleanup if scenario.bank else afterwards)
                    filled.add(scope)
                first = turn % len(names)
                row = compare(scenario, names[first:] + names[:first], scope, parts)
            folder.save(scenario.id, row)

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
