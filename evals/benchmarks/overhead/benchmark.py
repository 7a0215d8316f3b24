"""The rounds, and their summary."""

import importlib.metadata
import itertools
import random
import statistics
from collections.abc import Callable, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from hindgate.core import ProviderError
from hindgate.evals import stats
from hindgate.evals.benchmarks.overhead import nemo
from hindgate.evals.benchmarks.overhead.arms import Arm, Gated, NoLedger, Request, bare
from hindgate.evals.runner import Row, RunFolder, progress
from hindgate.evals.scratch import Scratch

_WARM_UP = 5


def run(output: Path, *, rounds: int, with_nemo: bool) -> dict[str, Any]:
    stats.require_extra()
    folder = RunFolder(output, "overhead", rounds=rounds, nemo=with_nemo)
    requests = map(Request.numbered, itertools.count())
    with Scratch(inside=output) as scratch:
        gated = Gated(scratch.open_ledger("unused", NoLedger), checkpointer=False)
        path = gated.path(next(requests))
        arms: dict[str, Arm] = {
            "bare_graph": bare(len(path)),
            "hindgate": gated,
            "with_ledger": Gated(scratch.open_ledger("ledger"), checkpointer=False),
            "with_checkpoints": Gated(scratch.open_ledger("both"), checkpointer=None),
        }
        about_nemo = "left out"
        if with_nemo:
            try:
                arms["nemo"] = scratch.enter_context(nemo.running(nemo.install(output), output / "nemo.log"))
                about_nemo = nemo.PINS.read_text().strip()
            except (ProviderError, OSError) as error:
                about_nemo = f"could not be installed: {error}"
        # An interrupted run does every round again, so that all its times are from one warm process.
        chance, rows = random.Random(0), []
        for number in progress(range(-_WARM_UP, rounds), "overhead"):
            times = {name: arms[name](next(requests)) for name in chance.sample(list(arms), len(arms))}
            if number >= 0:
                folder.save(str(number), times)
                rows.append(folder.rows[str(number)])
    versions = {"langgraph": importlib.metadata.version("langgraph"), "nemo": about_nemo}
    return folder.finish({**_figures(rows, list(arms)), "nodes": path, **versions})


def _figures(rows: Sequence[Row], arms: Sequence[str]) -> dict[str, Any]:
    """Medians with 95% intervals. Ratios and costs are paired by round."""

    def median(of: Callable[[Row], float]) -> dict[str, float | None]:
        return stats.bootstrap(rows, itemgetter("key"), lambda drawn: statistics.median(map(of, drawn)))

    figures = {f"{arm}_ms": median(itemgetter(arm)) for arm in arms}
    figures["ledger_cost_ms"] = median(lambda row: row["with_ledger"] - row["hindgate"])
    figures["checkpoints_cost_ms"] = median(lambda row: row["with_checkpoints"] - row["with_ledger"])
    figures["times_bare_graph"] = median(lambda row: row["hindgate"] / row["bare_graph"])
    if "nemo" in arms:
        figures["times_nemo"] = median(lambda row: row["hindgate"] / row["nemo"])
    return {
        "nemo_ms": None,
        **{name: figure["value"] for name, figure in figures.items()},
        "intervals": {name: [figure["low"], figure["high"]] for name, figure in figures.items()},
    }
