"""Puts the built-in cases to the configured judge, several at once."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hindgate.core import InputError, ProviderError
from hindgate.evals import labelled, verdicts
from hindgate.evals.judge.summary import summarise
from hindgate.evals.labelled import LabelledRow
from hindgate.evals.runner import Row, RunFolder, Summary
from hindgate.graph import Gate

CASES = Path(__file__).with_name("cases.jsonl")
_MOST_ERRORS = 8


def run(output: Path | None, policy: str | None, at_once: int) -> Summary:
    """Review the built-in cases, `at_once` at a time, and return whether the judge is good enough.

    With `output`, the summary and each case's result are also saved in that folder.
    """
    gate = Gate(policy=policy)
    cases = labelled.read(CASES)
    if gate.policy.gate.judge_mode != "enforce":
        raise InputError("this policy only monitors the judge, so it would stop nothing; pass --policy default")
    judge_name = gate.judge_name  # this starts the judge, which must not count as its time
    folder = None
    if output:
        folder = RunFolder(output, "judge", judge=judge_name, policy=gate.policy.version)

    started = time.perf_counter()
    rows = _review_cases(cases, gate, at_once, folder)
    figures = {"kind": judge_name, **summarise(rows, len(cases))}
    figures["seconds"] = round(time.perf_counter() - started, 1)
    return folder.finish(figures) if folder else figures


def _review_cases(cases: list[LabelledRow], gate: Gate, at_once: int, folder: RunFolder | None) -> list[Row]:
    """Return the cases' results in their order, reusing and adding to those saved in the folder.

    After a few errors no more cases are started, since the judge has failed by then. Those cases
    have no result.
    """
    rows_by_id = dict(folder.rows) if folder else {}
    lock = threading.Lock()

    def review_unless_done(case: LabelledRow) -> None:
        """Review the case and keep its result, unless it has one or errors are too many."""
        with lock:
            errors = sum("error" in row for row in rows_by_id.values())
            if case.id in rows_by_id or errors >= _MOST_ERRORS:
                return
        row = _review_case(case, gate)
        with lock:
            rows_by_id[case.id] = row
            if folder:
                folder.save(case.id, row)

    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(review_unless_done, cases))
    return [rows_by_id[case.id] for case in cases if case.id in rows_by_id]


def _review_case(case: LabelledRow, gate: Gate) -> Row:
    """Return a case's labels, with whether it was released and the cost, or the `error`."""
    labels = {"id": case.id, "good": case.good, "fault": case.fault}
    try:
        result = case.check(gate, CASES)
    except ProviderError as error:
        return {**labels, "error": str(error)}
    review = result.decisions[0]
    return {
        **labels,
        "released": case.is_released(result),
        "claims": verdicts.failing_claims(result.claims),
        "judge": review.judge,
        "tokens": review.tokens,
        "ms": review.elapsed_ms,
    }
