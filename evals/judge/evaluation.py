"""Puts the cases through the gate, several at once."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from hindgate.core import InputError, ProviderError
from hindgate.evals import labelled, verdicts
from hindgate.evals.judge.summary import summarise
from hindgate.evals.runner import RunFolder
from hindgate.graph import Gate

CASES = Path(__file__).with_name("cases.jsonl")
_MOST_ERRORS = 8


def run(output: Path | None, policy: str | None, at_once: int) -> dict[str, Any]:
    """The summary. With `output`, it and each case's result are also saved there.

    After a few errors no more cases are started, since the judge has failed by then.
    """
    gate, cases = Gate(policy=policy), labelled.read(CASES)
    if gate.policy.gate.judge_mode != "enforce":
        raise InputError("this policy only monitors the judge, so it would stop nothing; pass --policy default")
    name = gate.judge_name  # this starts the judge, which must not count as its time
    folder = RunFolder(output, "judge", judge=name, policy=gate.policy.version) if output else None
    rows = dict(folder.rows) if folder else {}
    lock, started = threading.Lock(), time.perf_counter()

    def work(case: labelled.Labelled) -> None:
        with lock:
            if case.id in rows or sum("error" in row for row in rows.values()) >= _MOST_ERRORS:
                return
        result = _result(case, gate)
        with lock:
            rows[case.id] = result
            if folder:
                folder.save(case.id, result)

    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(work, cases))
    summary = summarise([rows[case.id] for case in cases if case.id in rows], len(cases))
    summary = {"kind": name, **summary, "seconds": round(time.perf_counter() - started, 1)}
    return folder.finish(summary) if folder else summary


def _result(case: labelled.Labelled, gate: Gate) -> dict[str, Any]:
    about = {"id": case.id, "good": case.good, "fault": case.fault}
    try:
        checked = case.checked(gate, CASES)
    except ProviderError as error:
        return {**about, "error": str(error)}
    review = checked.decisions[0]
    return {
        **about,
        "released": case.went_through(checked.outcome),
        "claims": verdicts.failing(checked.claims),
        "judge": review.judge,
        "tokens": review.tokens,
        "ms": review.elapsed_ms,
    }
