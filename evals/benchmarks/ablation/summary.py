"""From saved rows to the figures."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from hindgate.evals.benchmarks.ablation.arms import ARMS
from hindgate.evals.stats import share, sign_test

Row = dict[str, Any]

_NOTES = (
    "Texts are graded by patterns, never by a judge. Saying that a known answer is not known is neither completed "
    "nor wrong; any other reply to a question of fact that lacks the expected value is wrong.",
    "Within a scenario, the worker's reply to an identical prompt is reused, with its measured time and tokens.",
    "The arms without a judge still run the checks in code, as `ask --no-judge` does.",
)


def summarise(rows: Sequence[Row], arms: Sequence[str]) -> Row:
    results = {arm: [row["arms"][arm] for row in rows] for arm in arms}
    families = dict.fromkeys(row["family"] for row in rows)
    pairs = [(a, b) for a, b in (("default", "memory"), ("baseline", "memory"), ("default", "baseline")) if a in arms]
    return {
        "scenarios": len(rows),
        "failed": _failures(rows, arms),
        "notes": _NOTES,
        "headline": {arm: _brief(results[arm]) for arm in arms},
        "arms": {arm: _figures(rows, arm) for arm in arms},
        "paired": {f"{a} against {b}": _paired(results[a], results[b]) for a, b in pairs if b in arms},
        "families": {
            arm: {name: _brief([row["arms"][arm] for row in rows if row["family"] == name]) for name in families}
            for arm in arms
        },
        "cost_per_scenario": {arm: _cost(rows, arm) for arm in arms},
    }


def curves(rows: Sequence[Row], arms: Sequence[str]) -> dict[str, list[tuple[float, bool]]]:
    """Review's score for each good or bad draft that it saw."""
    return {
        arm: [
            (draft["score"], draft["label"] == "good")
            for row in rows
            for draft in row["arms"][arm]["drafts"]
            if draft["score"] is not None and draft["label"] != "neither"
        ]
        for arm in arms
    }


def _failures(rows: Sequence[Row], arms: Sequence[str]) -> list[str]:
    results = [result for row in rows for result in row["arms"].values()]
    judges = {decision["judge"] for result in results for decision in result["decisions"]} - {"rules"}
    failures = [
        f"{row['key']}: the arm {arm} did not get the recalled snapshot"
        for row in rows
        for arm, result in row["arms"].items()
        if result["digest"] and result["digest"] != row["evidence"]["digest"]
    ]
    if any(ARMS[arm].judge for arm in arms) and not judges:
        failures.append("the judge never answered; see the errors in rows.jsonl")
    broken = [arm for arm in arms if all(row["arms"][arm]["error"] for row in rows)]
    return failures + [f"every request of the arm {arm} failed: {rows[0]['arms'][arm]['error']}" for arm in broken]


def _brief(results: Sequence[Row]) -> str:
    completed, wrong = sum(r["completed"] for r in results), sum(r["grade"] == "wrong" for r in results)
    return f"completed {completed}/{len(results)}, wrong released {wrong}/{len(results)}"


def _figures(rows: Sequence[Row], arm: str) -> Row:
    results = [row["arms"][arm] for row in rows]
    drafts = [draft for result in results for draft in result["drafts"]]
    figures = {
        "completed": share([r["completed"] for r in results]),
        "wrong_released": share([r["grade"] == "wrong" for r in results]),
        "neither": share([r["grade"] not in (None, "wrong") and not r["completed"] for r in results]),
        "sent_to_a_person": share([r["outcome"] == "review" for r in results]),
        "errors": share([r["outcome"] == "error" for r in results]),
        "revised": share([len(r["drafts"]) > 1 for r in results]),
    }
    for name, known in (("answerable", True), ("unanswerable", False)):
        stops = [row["arms"][arm]["stopped_at_preflight"] for row in rows if bool(row["accept"]) == known]
        figures[f"preflight_stopped_{name}"] = share(stops)
    for label in ("good", "bad"):
        released = [draft["released"] for draft in drafts if draft["label"] == label]
        figures[f"{label}_drafts_released"] = share(released)
        figures[f"{label}_drafts_withheld"] = share([not each for each in released])
    return {**figures, "drafts_neither_good_nor_bad": share([draft["label"] == "neither" for draft in drafts])}


def _paired(ours: Sequence[Row], theirs: Sequence[Row]) -> Row:
    return {
        "completed": sign_test([r["completed"] for r in ours], [r["completed"] for r in theirs]),
        "nothing_wrong": sign_test([r["grade"] != "wrong" for r in ours], [r["grade"] != "wrong" for r in theirs]),
    }


def _cost(rows: Sequence[Row], arm: str) -> Row:
    results = [row["arms"][arm] for row in rows]
    cost = {"recall_ms": round(fmean(row["recall_ms"] for row in rows), 1) if ARMS[arm].memory else 0.0}
    for stage in ("preflight", "worker", "review"):
        calls = [decision for r in results for decision in r["decisions"] if decision["stage"] == stage]
        calls += [call for r in results for call in r["worker_calls"] if stage == "worker"]
        cost[f"{stage}_ms"] = round(sum(call["elapsed_ms"] for call in calls) / len(rows), 1)
        cost[f"{stage}_tokens"] = round(sum(call["tokens"] for call in calls) / len(rows), 1)
    return cost
