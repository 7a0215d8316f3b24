"""`eval review` and `eval preflight`: one stage of the gate on a labelled data set."""

import random
import statistics
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hindgate.core import InputError, ProviderError
from hindgate.core.values import digest
from hindgate.evals import labelled, report, stats, verdicts
from hindgate.evals.runner import RunFolder, progress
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
        tags = {name: tag for name, tag in (("fault", each.fault), ("domain", each.domain)) if tag}
        result = _result(each, gate, path)
        folder.save(str(each.line), {"id": each.id, "good": each.good, "group": each.group, **tags, **result})
    done = list(folder.rows.values())
    summary = _summary(done)
    report.write(output, f"eval {stage}", summary, {stage: [(row["score"], row["good"]) for row in done]})
    return folder.finish(summary)


def _result(each: labelled.Labelled, gate: Gate, path: Path) -> dict[str, Any]:
    """The failing claims are kept. The others, and the judge's answers, would make the file huge."""
    try:
        result = each.checked(gate, path)
    except ProviderError as error:
        return {"outcome": "error", "released": False, "score": 0, "reasons": [], "decisions": [], "error": str(error)}
    return {
        "outcome": result.outcome,
        "released": each.went_through(result.outcome),
        "score": each.score(result),
        "reasons": result.reasons,
        "claims": verdicts.failing(result.claims),
        "decisions": [decision.model_dump(exclude={"claims", "answers"}) for decision in result.decisions],
    }


def _withheld(rows: Rows) -> dict[str, Any]:
    return stats.share([not row["released"] for row in rows])


def _split(rows: Rows, tag: str) -> dict[str, Rows]:
    names = sorted({row[tag] for row in rows if tag in row})
    return {name: [row for row in rows if row.get(tag) == name] for name in names}


def _by_tag(rows: Rows) -> dict[str, Any]:
    """For rows that name their `fault` or their `domain`."""
    faults = {name: _withheld(these) for name, these in _split([r for r in rows if not r["good"]], "fault").items()}
    domains = {
        name: {
            "good_withheld": _withheld([row for row in these if row["good"]]),
            "bad_withheld": _withheld([row for row in these if not row["good"]]),
        }
        for name, these in _split(rows, "domain").items()
    }
    return {name: found for name, found in (("caught_by_fault", faults), ("by_domain", domains)) if found}


def _balanced_accuracy(rows: Rows) -> float | None:
    kinds = [[r["released"] == good for r in rows if r["good"] == good] for good in (True, False)]
    return statistics.mean(map(statistics.mean, kinds)) if all(kinds) else None


def _summary(rows: Rows) -> dict[str, Any]:
    """An error released nothing, so it counts as withheld, and stays in every denominator."""
    summary: dict[str, Any] = {"rows": len(rows)}
    good, bad = [row for row in rows if row["good"]], [row for row in rows if not row["good"]]
    for label, these in (("good", good), ("bad", bad)):
        summary[f"{label}_released"] = stats.share([row["released"] for row in these])
        summary[f"{label}_withheld"] = _withheld(these)
    judged = [d for row in rows for d in row["decisions"] if d["judge"] != "rules"]
    errors = [row["error"] for row in rows if "error" in row]
    return summary | {
        **_by_tag(rows),
        "balanced_accuracy": stats.bootstrap(rows, lambda row: row["group"], _balanced_accuracy),
        "auroc": stats.auroc([row["score"] for row in good], [row["score"] for row in bad]),
        "good_withheld_for": Counter(
            verdicts.code(row["reasons"]) for row in good if not row["released"] and row["reasons"]
        ),
        "judge": max((d["judge"] for d in judged), key=len, default=None),
        **verdicts.judge_times(d["elapsed_ms"] for d in judged),
        "judge_tokens": sum(d["tokens"] for d in judged),
        "errors": len(errors),
        "failed": f"the judge never answered ({errors[0]})" if errors and not judged else None,
    }
