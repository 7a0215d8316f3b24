"""The rounds, and their summary."""

import importlib.metadata
import itertools
import random
import statistics
from collections.abc import Callable, Sequence
from operator import itemgetter
from pathlib import Path

from hindgate.core import ProviderError
from hindgate.evals import stats
from hindgate.evals.benchmarks.overhead import nemo
from hindgate.evals.benchmarks.overhead.arms import Arm, Gated, NoLedger, Request, bare
from hindgate.evals.runner import Row, RunFolder, Summary, progress
from hindgate.evals.scratch import Scratch

_WARM_UP_ROUNDS = 5


def run(output: Path, *, rounds: int, with_nemo: bool) -> Summary:
    """Time one request in every arm, `rounds` times, and return the medians.

    `with_nemo` adds NeMo Guardrails. If that cannot be installed, the summary says so.
    """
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
        nemo_status = "left out"
        if with_nemo:
            try:
                arms["nemo"] = scratch.enter_context(nemo.running(nemo.install(output), output / "nemo.log"))
                nemo_status = nemo.PINS.read_text().strip()
            except (ProviderError, OSError) as error:
                nemo_status = f"could not be installed: {error}"
        # An interrupted run does every round again, so that all its times are from one process.
        rng = random.Random(0)
        rows = []
        for number in progress(range(-_WARM_UP_ROUNDS, rounds), "overhead"):
            order = rng.sample(list(arms), len(arms))
            times = {name: arms[name](next(requests)) for name in order}
            if number >= 0:
                folder.save(str(number), times)
                rows.append(folder.rows[str(number)])
    versions = {"langgraph": importlib.metadata.version("langgraph"), "nemo": nemo_status}
    return folder.finish({**_figures(rows, list(arms)), "nodes": path, **versions})


def _figures(rows: Sequence[Row], arms: Sequence[str]) -> Summary:
    """Return each arm's median milliseconds, and the costs and ratios between arms.

    Their 95% intervals are under `intervals`. Ratios and costs are paired by round.
    """

    def median(figure_of: Callable[[Row], float]) -> dict[str, float | None]:
        return stats.bootstrap(rows, itemgetter("key"), lambda sample: statistics.median(map(figure_of, sample)))

    figures = {f"{arm}_ms": median(itemgetter(arm)) for arm in arms}
    figures["ledger_cost_ms"] = median(lambda row: row["with_ledger"] - row["hindgate"])
    figures["checkpoints_cost_ms"] = median(lambda row: row["with_checkpoints"] - row["with_ledger"])
    figures["times_bare_graph"] = median(lambda row: row["hindgate"] / row["bare_graph"])
    if "nemo" in arms:
        figures["times_nemo"] = median(lambda row: row["hindgate"] / row["nemo"])
        figures["with_checkpoints_times_nemo"] = median(lambda row: row["with_checkpoints"] / row["nemo"])
    return {
        "nemo_ms": None,
        **{name: figure["value"] for name, figure in figures.items()},
        "intervals": {name: [figure["low"], figure["high"]] for name, figure in figures.items()},
    }
