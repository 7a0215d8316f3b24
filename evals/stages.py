"""`eval review` and `eval preflight`: one stage of the gate on a labelled data set."""

import random
import statistics
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hindgate.core import InputError, ProviderError
from hindgate.core.values import digest
from hindgate.evals import labelled, report, stats
from hindgate.evals.runs import RunFolder, progress
from hindgate.graph import Gate

_FILES = {"review": "drafts.jsonl", "preflight": "answerability.jsonl"}
Rows = Sequence[dict[str, Any]]


def run(stage: labelled.Stage, data: Path, output: Path, limit: int | None, policy: str | None) -> dict[str, Any]:
    stats.require_extra()
    path = data / _FILES[stage] if data.is_dir() else data
    rows = labelled.read(path)
    if stray := [each.line for each in rows if each.stage != stage]:
        raise InputError(f"{path}, line {stray[0]}: `eval review` needs a draft in every row, `eval preflight` in none")
    if limit is not None and limit < len(rows):
        rows = sorted(random.Random(0).sample(rows, limit), key=lambda each: each.line)
    gate = Gate(policy=policy)
    folder = RunFolder(output, stage, data=digest([each.row for each in rows])[:16], policy=gate.policy.version)
    for each in progress([each for each in rows if str(each.line) not in folder.rows], stage):
        try:
            result = gate.check(each.row.question, each.row.facts, each.row.draft).model_dump(exclude={"claims"})
        except ProviderError as error:
            result = {"outcome": "error", "score": 0.0, "reasons": [], "decisions": [], "error": str(error)}
        folder.save(str(each.line), {"id": each.id, "good": each.good, "group": each.group, **result})
    done = list(folder.rows.values())
    summary = _summary(done)
    report.write(output, f"eval {stage}", summary, {stage: [(row["score"], row["good"]) for row in done]})
    return folder.finish(summary)


def _balanced_accuracy(rows: Rows) -> float | None:
    kinds = [[(r["outcome"] == "proceed") == good for r in rows if r["good"] == good] for good in (True, False)]
    return statistics.mean(map(statistics.mean, kinds)) if all(kinds) else None


def _summary(rows: Rows) -> dict[str, Any]:
    """An error released nothing, so it counts as withheld, and stays in every denominator."""
    summary: dict[str, Any] = {"rows": len(rows)}
    good, bad = [row for row in rows if row["good"]], [row for row in rows if not row["good"]]
    for label, these in (("good", good), ("bad", bad)):
        released = sum(row["outcome"] == "proceed" for row in these)
        summary[f"{label}_released"] = stats.rate(released, len(these))
        summary[f"{label}_withheld"] = stats.rate(len(these) - released, len(these))
    judged = [d for row in rows for d in row["decisions"] if d["judge"] != "rules"]
    errors = [row["error"] for row in rows if "error" in row]
    return summary | {
        "balanced_accuracy": stats.bootstrap(rows, lambda row: row["group"], _balanced_accuracy),
        "auroc": stats.auroc([row["score"] for row in good], [row["score"] for row in bad]),
        "good_withheld_for": Counter(
            reason.partition(":")[0] for row in good if row["outcome"] != "proceed" for reason in row["reasons"][:1]
        ),
        "judge": max((d["judge"] for d in judged), key=len, default=None),
        "judge_median_ms": statistics.median(d["elapsed_ms"] for d in judged) if judged else None,
        "judge_tokens": sum(d["tokens"] for d in judged),
        "errors": len(errors),
        "failed": f"the judge never answered ({errors[0]})" if errors and not judged else None,
    }
