"""`eval review` and `eval preflight`: one stage of the gate on a labelled data set."""

import statistics
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hindgate.core import InputError, ProviderError
from hindgate.evals import labelled, report, stats, verdicts
from hindgate.evals.labelled import LabelledRow, Stage
from hindgate.evals.runner import Row, RunFolder, Summary, fingerprint, sample
from hindgate.graph import Gate

_FILE_NAMES = {"review": "drafts.jsonl", "preflight": "answerability.jsonl"}


def run(stage: Stage, data: Path, output: Path, limit: int | None, policy: str | None) -> Summary:
    """Put labelled rows through one stage of the gate, write report.html, and return the summary.

    Args:
        data: A JSON Lines file, or a folder that holds drafts.jsonl or answerability.jsonl.
        limit: Use a sample of at most this many rows.
    """
    stats.require_extra()
    path = data / _FILE_NAMES[stage] if data.is_dir() else data
    cases = sample(_read_cases(path, stage), limit)
    gate = Gate(policy=policy)
    folder = RunFolder(output, stage, data=fingerprint([case.row for case in cases]), policy=gate.policy.version)
    steps = {str(case.line): case for case in cases}
    folder.run_steps(steps, partial(_check_case, gate=gate, path=path), label=stage)

    rows = list(folder.rows.values())
    figures = _summarise(rows)
    curve = [(row["score"], row["good"]) for row in rows]
    report.write(output, f"eval {stage}", figures, {stage: curve})
    return folder.finish(figures)


def _read_cases(path: Path, stage: Stage) -> list[LabelledRow]:
    """Return the file's labelled rows, or raise an `InputError` if one is for the other stage."""
    cases = labelled.read(path)
    for case in cases:
        if case.stage != stage:
            problem = "`eval review` needs a draft in every row, `eval preflight` in none"
            raise InputError(f"{path}, line {case.line}: {problem}")
    return cases


def _check_case(case: LabelledRow, gate: Gate, path: Path) -> Row:
    """Put a labelled row of the file `path` to the gate, and return its labels with the result.

    If a provider fails, the outcome is `error` and nothing is released.
    """
    labels = {"id": case.id, "good": case.good, "group": case.group}
    if case.fault:
        labels["fault"] = case.fault
    if case.domain:
        labels["domain"] = case.domain
    try:
        result = case.check(gate, path)
    except ProviderError as error:
        return {
            **labels,
            "outcome": "error",
            "released": False,
            "score": 0,
            "reasons": [],
            "decisions": [],
            "error": str(error),
        }
    return {
        **labels,
        "outcome": result.outcome,
        "released": case.is_released(result),
        "score": case.score(result),
        "reasons": result.reasons,
        # The sound claims and the judge's answers would make the file huge.
        "claims": verdicts.failing_claims(result.claims),
        "decisions": [decision.model_dump(exclude={"claims", "answers"}) for decision in result.decisions],
    }


def _summarise(rows: Sequence[Row]) -> Summary:
    """Return a run's figures: the good and bad rows released and withheld, and the judge's costs.

    An error released nothing, so it counts as withheld, and stays in every denominator.
    """
    good, bad = _split_good_from_bad(rows)
    decisions = [decision for row in rows for decision in row["decisions"]]
    judge_decisions = [decision for decision in decisions if decision["judge"] != "rules"]
    errors = [row["error"] for row in rows if "error" in row]
    reasons_of_good_withheld = [row["reasons"] for row in good if not row["released"] and row["reasons"]]
    return {
        "rows": len(rows),
        "good_released": _released_rate(good),
        "good_withheld": _withheld_rate(good),
        "bad_released": _released_rate(bad),
        "bad_withheld": _withheld_rate(bad),
        **_rates_by_fault_and_domain(rows),
        "balanced_accuracy": stats.bootstrap(rows, lambda row: row["group"], _balanced_accuracy),
        "auroc": stats.auroc([row["score"] for row in good], [row["score"] for row in bad]),
        "good_withheld_for": Counter(map(verdicts.first_reason_code, reasons_of_good_withheld)),
        "judge": verdicts.fullest_judge_name(decision["judge"] for decision in judge_decisions),
        **verdicts.judge_times(decision["elapsed_ms"] for decision in judge_decisions),
        "judge_tokens": sum(decision["tokens"] for decision in judge_decisions),
        "errors": len(errors),
        "failed": verdicts.judge_failure(errors, judge_answered=bool(judge_decisions)),
    }


def _rates_by_fault_and_domain(rows: Sequence[Row]) -> Summary:
    """Return the rates of withholding under `caught_by_fault` and `by_domain`.

    Each is left out if no row names a `fault`, or a `domain`. Only a bad row's fault counts.
    """
    figures: Summary = {}
    bad_rows = [row for row in rows if not row["good"]]
    if rows_by_fault := _group_by(bad_rows, "fault"):
        figures["caught_by_fault"] = {fault: _withheld_rate(group) for fault, group in rows_by_fault.items()}
    if rows_by_domain := _group_by(rows, "domain"):
        figures["by_domain"] = {}
        for domain, group in rows_by_domain.items():
            good, bad = _split_good_from_bad(group)
            figures["by_domain"][domain] = {"good_withheld": _withheld_rate(good), "bad_withheld": _withheld_rate(bad)}
    return figures


def _balanced_accuracy(rows: Sequence[Row]) -> float | None:
    """Return the mean of the shares of good rows released and of bad rows withheld.

    None means that the rows are not of both kinds.
    """
    good, bad = _split_good_from_bad(rows)
    if not good or not bad:
        return None
    good_released = statistics.mean([row["released"] for row in good])
    bad_withheld = statistics.mean([not row["released"] for row in bad])
    return statistics.mean([good_released, bad_withheld])


def _group_by(rows: Sequence[Row], field: str) -> dict[str, list[Row]]:
    """Return the rows that have the field, grouped by its value, in the values' order."""
    values = sorted({row[field] for row in rows if field in row})
    return {value: [row for row in rows if row.get(field) == value] for value in values}


def _split_good_from_bad(rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    good = [row for row in rows if row["good"]]
    bad = [row for row in rows if not row["good"]]
    return good, bad


def _released_rate(rows: Sequence[Row]) -> dict[str, Any]:
    return stats.share([row["released"] for row in rows])


def _withheld_rate(rows: Sequence[Row]) -> dict[str, Any]:
    return stats.share([not row["released"] for row in rows])
