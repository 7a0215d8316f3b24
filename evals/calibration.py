"""`hindgate calibrate`: chooses a judge's thresholds from labelled rows, with a guarantee.

Of the rows let through, at most `risk` are bad, at a stated confidence. Each cut-off in a fixed
grid gets an exact binomial test, and the error budget is split evenly over the grid (Bonferroni),
so the bound holds for whichever is chosen. It assumes that the rows are an independent sample of
real traffic.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from hindgate.core import InputError
from hindgate.evals import labelled
from hindgate.evals.labelled import LabelledRow
from hindgate.evals.runner import progress
from hindgate.graph import Checked, Gate, Policy, load_policy
from hindgate.wiring.settings import Settings

# A row goes through when its score reaches the cut-off. The preflight can stop only what the judge
# takes to be more likely unanswerable than not, so its cut-offs end at one half.
GRIDS = {
    "review": (0.02, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98),
    "preflight": (0.0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5),
}
_BELOW_EVERY_CUT_OFF = -1.0

ScoredRow = tuple[float, bool]
"""The gate's score for a row, and whether the row is good."""


@dataclass(frozen=True)
class Calibrated:
    """The result of calibrating one stage for one judge.

    Attributes:
        threshold: The value for the policy file, or None if the rows cannot support the bound.
        summary: The result in a sentence or two, for a person.
    """

    judge: str
    stage: str
    threshold: float | None
    summary: str


def run(files: Sequence[Path], output: Path, risk: float, confidence: float, policy: str | None) -> list[Calibrated]:
    """Choose a threshold for each stage that the files have rows for, and return the results.

    Args:
        output: The policy file to write. It is not written if no stage gets a threshold.
        risk: The most that bad rows may be of those let through, as a share.
        confidence: How sure that bound must be, as a share.
        policy: The policy that the new file extends. By default, the one that the settings name.
    """
    if not (0 < risk < 1 and 0 < confidence < 1):
        raise InputError("--risk and --confidence are shares between 0 and 1, such as 0.05 and 0.95")
    if output.exists() or not output.parent.is_dir():
        raise InputError(f"{output} exists, or its folder does not; choose another --output")
    policy_name = policy or Settings.load().policy or "default"
    base_policy = load_policy(policy_name)
    if base_policy.gate.questions != "claims" or base_policy.gate.unsure_preflight != "proceed":
        raise InputError("calibrate needs a policy that reviews by claim and lets an unsure preflight proceed")

    cases = [(file, case) for file in files for case in labelled.read(file)]
    gate = Gate(policy=_with_review_thresholds_at_zero(base_policy))
    scores_by_stage: dict[str, list[ScoredRow]] = {}
    for file, case in progress(cases, "calibrate"):
        score = _score(case, case.check(gate, file))
        scores_by_stage.setdefault(case.stage, []).append((score, case.good))

    results = [
        _calibrate_stage(gate.judge_name, stage, scored_rows, risk, confidence)
        for stage, scored_rows in sorted(scores_by_stage.items())
    ]
    with_threshold = [result for result in results if result.threshold is not None]
    if with_threshold:
        output.write_text(_policy_file_text(policy_name, gate.judge_name, with_threshold))
    return results


def lowest_cut(scored_rows: Sequence[ScoredRow], grid: Sequence[float], risk: float, confidence: float) -> float | None:
    """Return the grid's first cut-off at which at most `risk` of the rows let through are bad.

    The bound must hold at the given confidence. None means that no cut-off can be shown to meet it.
    """
    error_budget = (1 - confidence) / len(grid)
    for cut_off in grid:
        labels = _labels_let_through(scored_rows, cut_off)
        if labels and binomial_tail(labels.count(False), len(labels), risk) <= error_budget:
            return cut_off
    return None


def binomial_tail(bad: int, total: int, rate: float) -> float:
    """Return the chance of at most `bad` bad rows among `total`, if the true rate is `rate`."""

    def chance_of_exactly(count: int) -> float:
        # In logarithms, because the number of ways is too large for a float.
        log_ways = math.log(math.comb(total, count))
        return math.exp(log_ways + count * math.log(rate) + (total - count) * math.log1p(-rate))

    return sum(map(chance_of_exactly, range(bad + 1)))


def _labels_let_through(scored_rows: Sequence[ScoredRow], cut_off: float) -> list[bool]:
    """Return whether each row that reaches the cut-off is good."""
    return [good for score, good in scored_rows if score >= cut_off]


def _with_review_thresholds_at_zero(policy: Policy) -> Policy:
    """Return a copy of the policy in which no draft is withheld for a low score alone."""
    judges = {name: thresholds.model_copy(update={"review": 0.0}) for name, thresholds in policy.judges.items()}
    return policy.model_copy(update={"judges": judges})


def _score(case: LabelledRow, result: Checked) -> float:
    """Return a row's score, given its result at a review threshold of 0.

    A draft that was withheld even then is never released, so it scores below every cut-off.
    """
    if case.stage == "review" and not case.is_released(result):
        return _BELOW_EVERY_CUT_OFF
    return case.score(result)


def _calibrate_stage(
    judge: str, stage: str, scored_rows: Sequence[ScoredRow], risk: float, confidence: float
) -> Calibrated:
    """Return the stage's threshold that blocks least within the bound, or else advice."""
    grid = GRIDS[stage]
    bound = f"at most {risk:.1%} bad among those let through, at {confidence:.1%} confidence"
    cut_off = lowest_cut(scored_rows, grid, risk, confidence)
    if cut_off is None:
        error_budget = (1 - confidence) / len(grid)
        rows_needed = math.ceil(math.log(error_budget) / math.log1p(-risk))
        advice = f"Even with no bad one among them, {rows_needed} must get through. Add rows, or raise --risk."
        summary = f"{stage}: these {len(scored_rows)} rows cannot support {bound}. {advice}"
        return Calibrated(judge, stage, None, summary)

    # The preflight's threshold is how sure the judge must be that a question is unanswerable.
    threshold = cut_off if stage == "review" else round(1 - cut_off, 4)
    labels = _labels_let_through(scored_rows, cut_off)
    all_good = sum(good for _, good in scored_rows)
    blocked_good = all_good - sum(labels)
    counts = f"{labels.count(False)} of {len(labels)} were bad; {blocked_good} of {all_good} good ones were blocked"
    return Calibrated(judge, stage, threshold, f"{stage}: {threshold} gives {bound} ({counts}).")


def _policy_file_text(base_policy: str, judge: str, results: Sequence[Calibrated]) -> str:
    """Return TOML that extends `base_policy`, a name or a path, with a judge's thresholds."""
    if base_policy not in ("default", "baseline"):
        base_policy = str(Path(base_policy).resolve())
    lines = [
        f"# Written by `hindgate calibrate` on {datetime.now(UTC):%Y-%m-%d}.",
        "format = 1",
        f"extends = {json.dumps(base_policy, ensure_ascii=False)}",
        "",
        f"[judges.{json.dumps(judge)}]",
    ]
    for result in results:
        lines.append(f"# {result.summary}")
        lines.append(f"{result.stage} = {result.threshold}")
    return "\n".join(lines) + "\n"
