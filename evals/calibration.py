"""Thresholds with a guarantee: of the rows let through, at most `risk` are bad, at a stated confidence.

Each cut-off in a fixed grid gets an exact binomial test, and the error budget is split evenly over
the grid (Bonferroni), so the bound holds for whichever is chosen. It assumes that the rows are an
independent sample of real traffic.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from hindgate.core import InputError
from hindgate.evals import labelled
from hindgate.evals.runner import progress
from hindgate.graph import Checked, Gate, load_policy
from hindgate.wiring.settings import Settings

# A row goes through when its score reaches the cut-off. The preflight can stop only what the judge
# takes to be more likely unanswerable than not, so its cut-offs end at one half.
GRIDS = {
    "review": (0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98),
    "preflight": (0.0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5),
}


@dataclass(frozen=True)
class Calibrated:
    judge: str
    stage: str
    threshold: float | None
    summary: str


def binomial_tail(bad: int, among: int, rate: float) -> float:
    """The chance of at most `bad` in `among`, if the true rate were `rate`."""
    return sum(
        math.exp(math.log(math.comb(among, k)) + k * math.log(rate) + (among - k) * math.log1p(-rate))
        for k in range(bad + 1)
    )


def lowest_cut(
    scored: Sequence[tuple[float, bool]], grid: Sequence[float], risk: float, confidence: float
) -> float | None:
    for cut in grid:
        through = [good for score, good in scored if score >= cut]
        if through and binomial_tail(through.count(False), len(through), risk) <= (1 - confidence) / len(grid):
            return cut
    return None


def _score(result: Checked, each: labelled.Labelled) -> float:
    """A draft that is stopped even at a threshold of 0 is never released."""
    return -1.0 if each.stage == "review" and not each.went_through(result.outcome) else each.score(result)


def _calibrated(
    judge: str, stage: str, scored: Sequence[tuple[float, bool]], risk: float, confidence: float
) -> Calibrated:
    grid, bound = GRIDS[stage], f"at most {risk:.1%} bad among those let through, at {confidence:.1%} confidence"
    cut = lowest_cut(scored, grid, risk, confidence)
    if cut is None:
        needed = math.ceil(math.log((1 - confidence) / len(grid)) / math.log1p(-risk))
        advice = f"Even with no bad one among them, {needed} must get through. Add rows, or raise --risk."
        return Calibrated(judge, stage, None, f"{stage}: these {len(scored)} rows cannot support {bound}. {advice}")
    through = [good for score, good in scored if score >= cut]
    goods = sum(good for _, good in scored)
    threshold = cut if stage == "review" else round(1 - cut, 4)
    counts = (
        f"{through.count(False)} of {len(through)} were bad; {goods - sum(through)} of {goods} good ones were blocked"
    )
    return Calibrated(judge, stage, threshold, f"{stage}: {threshold} gives {bound} ({counts}).")


def run(files: Sequence[Path], output: Path, risk: float, confidence: float, policy: str | None) -> list[Calibrated]:
    if not (0 < risk < 1 and 0 < confidence < 1):
        raise InputError("--risk and --confidence are shares between 0 and 1, such as 0.05 and 0.95")
    if output.exists() or not output.parent.is_dir():
        raise InputError(f"{output} exists, or its folder does not; choose another --output")
    source = policy or Settings.load().policy or "default"
    rules = load_policy(source)
    if rules.gate.questions != "claims" or rules.gate.unsure_preflight != "proceed":
        raise InputError("calibrate needs a policy that reviews by claim and lets an unsure preflight proceed")
    rows = [(file, row) for file in files for row in labelled.read(file)]
    open_wide = {name: bars.model_copy(update={"review": 0.0}) for name, bars in rules.judges.items()}
    gate = Gate(policy=rules.model_copy(update={"judges": open_wide}))
    scored: dict[str, list[tuple[float, bool]]] = {}
    for file, each in progress(rows, "calibrate"):
        scored.setdefault(each.stage, []).append((_score(each.checked(gate, file), each), each.good))

    found = [_calibrated(gate.judge_name, stage, points, risk, confidence) for stage, points in sorted(scored.items())]
    if settings := [f"# {c.summary}\n{c.stage} = {c.threshold}" for c in found if c.threshold is not None]:
        extends = source if source in ("default", "baseline") else str(Path(source).resolve())
        head = f"# Written by `hindgate calibrate` on {datetime.now(UTC):%Y-%m-%d}.\nformat = 1"
        table = f"[judges.{json.dumps(gate.judge_name)}]"
        output.write_text(
            "\n".join([head, f"extends = {json.dumps(extends, ensure_ascii=False)}", "", table, *settings, ""])
        )
    return found
