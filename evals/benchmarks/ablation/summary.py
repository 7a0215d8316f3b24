"""Works out the ablation's figures from its saved rows, of which each scenario has one."""

from collections.abc import Sequence
from statistics import fmean

from hindgate.evals.benchmarks.ablation.arms import ARMS
from hindgate.evals.runner import Row, Summary
from hindgate.evals.stats import share, sign_test

_COMPARISONS = (("default", "memory"), ("baseline", "memory"), ("default", "baseline"))

_NOTES = (
    "Texts are graded by patterns, never by a judge. Saying that a known answer is not known is neither completed "
    "nor wrong; any other reply to a question of fact that lacks the expected value is wrong.",
    "Within a scenario, the worker's reply to an identical prompt is reused, with its measured time and tokens.",
    "The arms without a judge still run the checks in code, as `ask --no-judge` does.",
)


def summarise(rows: Sequence[Row], arms: Sequence[str]) -> Summary:
    """Return each arm's rates and cost, its results by family, and tests between pairs of arms."""
    results = {arm: _results(rows, arm) for arm in arms}
    paired = {}
    for ours, theirs in _COMPARISONS:
        if ours in arms and theirs in arms:
            paired[f"{ours} against {theirs}"] = _sign_tests(results[ours], results[theirs])
    return {
        "scenarios": len(rows),
        "failed": _failures(rows, arms),
        "notes": _NOTES,
        "headline": {arm: _headline(results[arm]) for arm in arms},
        "arms": {arm: _arm_figures(rows, arm) for arm in arms},
        "paired": paired,
        "families": {arm: _headlines_by_family(rows, arm) for arm in arms},
        "cost_per_scenario": {arm: _mean_cost(rows, arm) for arm in arms},
    }


def curves(rows: Sequence[Row], arms: Sequence[str]) -> dict[str, list[tuple[float, bool]]]:
    """Return, by arm, (review's score, whether it is good) for each scored good or bad draft."""
    points: dict[str, list[tuple[float, bool]]] = {arm: [] for arm in arms}
    for arm in arms:
        for result in _results(rows, arm):
            for draft in result["drafts"]:
                if draft["score"] is not None and draft["label"] != "neither":
                    points[arm].append((draft["score"], draft["label"] == "good"))
    return points


def _results(rows: Sequence[Row], arm: str) -> list[Row]:
    """Return one arm's result in each scenario's row."""
    return [row["arms"][arm] for row in rows]


def _headlines_by_family(rows: Sequence[Row], arm: str) -> dict[str, str]:
    """Return one arm's line of completed and wrong answers for each family of scenarios."""
    results_by_family: dict[str, list[Row]] = {}
    for row in rows:
        results_by_family.setdefault(row["family"], []).append(row["arms"][arm])
    return {family: _headline(results) for family, results in results_by_family.items()}


def _failures(rows: Sequence[Row], arms: Sequence[str]) -> list[str]:
    """Return the reasons why the run's figures cannot be trusted, or an empty list."""
    failures = []
    judges = set()
    for row in rows:
        for arm, result in row["arms"].items():
            judges |= {decision["judge"] for decision in result["decisions"]}
            if result["digest"] and result["digest"] != row["evidence"]["digest"]:
                failures.append(f"{row['key']}: the arm {arm} did not get the recalled snapshot")
    judge_answered = bool(judges - {"rules"})
    if any(ARMS[arm].judge for arm in arms) and not judge_answered:
        failures.append("the judge never answered; see the errors in rows.jsonl")
    for arm in arms:
        errors = [result["error"] for result in _results(rows, arm)]
        if all(errors):
            failures.append(f"every request of the arm {arm} failed: {errors[0]}")
    return failures


def _headline(results: Sequence[Row]) -> str:
    """Return a line such as "completed 20/32, wrong released 3/32"."""
    completed = sum(result["completed"] for result in results)
    wrong = sum(result["grade"] == "wrong" for result in results)
    return f"completed {completed}/{len(results)}, wrong released {wrong}/{len(results)}"


def _arm_figures(rows: Sequence[Row], arm: str) -> Row:
    """Return one arm's rates: how requests ended, what preflight stopped, and drafts released."""
    results = _results(rows, arm)
    drafts = [draft for result in results for draft in result["drafts"]]
    figures = {
        "completed": share([result["completed"] for result in results]),
        "wrong_released": share([result["grade"] == "wrong" for result in results]),
        "neither": share([result["grade"] not in (None, "wrong") and not result["completed"] for result in results]),
        "sent_to_a_person": share([result["outcome"] == "review" for result in results]),
        "errors": share([result["outcome"] == "error" for result in results]),
        "revised": share([len(result["drafts"]) > 1 for result in results]),
    }
    for name, is_answerable in (("answerable", True), ("unanswerable", False)):
        stops = [row["arms"][arm]["stopped_at_preflight"] for row in rows if bool(row["accept"]) == is_answerable]
        figures[f"preflight_stopped_{name}"] = share(stops)
    for label in ("good", "bad"):
        released = [draft["released"] for draft in drafts if draft["label"] == label]
        figures[f"{label}_drafts_released"] = share(released)
        figures[f"{label}_drafts_withheld"] = share([not was_released for was_released in released])
    return {**figures, "drafts_neither_good_nor_bad": share([draft["label"] == "neither" for draft in drafts])}


def _sign_tests(ours: Sequence[Row], theirs: Sequence[Row]) -> Row:
    """Return sign tests between two arms' results, on completing and on saying nothing wrong."""
    completed = [[result["completed"] for result in arm] for arm in (ours, theirs)]
    nothing_wrong = [[result["grade"] != "wrong" for result in arm] for arm in (ours, theirs)]
    return {"completed": sign_test(*completed), "nothing_wrong": sign_test(*nothing_wrong)}


def _mean_cost(rows: Sequence[Row], arm: str) -> Row:
    """Return one arm's mean milliseconds and tokens for a scenario, stage by stage."""
    results = _results(rows, arm)
    cost = {"recall_ms": 0.0}
    if ARMS[arm].memory:
        cost["recall_ms"] = round(fmean(row["recall_ms"] for row in rows), 1)
    decisions = [decision for result in results for decision in result["decisions"]]
    for stage in ("preflight", "worker", "review"):
        calls = [decision for decision in decisions if decision["stage"] == stage]
        if stage == "worker":
            calls += [call for result in results for call in result["worker_calls"]]
        cost[f"{stage}_ms"] = round(sum(call["elapsed_ms"] for call in calls) / len(rows), 1)
        cost[f"{stage}_tokens"] = round(sum(call["tokens"] for call in calls) / len(rows), 1)
    return cost
