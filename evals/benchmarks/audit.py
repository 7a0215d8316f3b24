"""`eval audit`: the time to append to the audit log and to read it all, as it grows, on SQLite."""

import os
import statistics
import time
import tracemalloc
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import product
from pathlib import Path

from hindgate.adapters.ledger.audit import AuditLog
from hindgate.core.audit import Entry, Record
from hindgate.core.values import Scope
from hindgate.evals.runner import Row, RunFolder, Summary, progress
from hindgate.evals.scratch import Scratch
from hindgate.governance.export import write_csv, write_jsonl

_BATCH = 500
_TIMED_APPENDS = 200
_FACTS = 8


def _sample_record(number: int) -> Record:
    """Return a made-up audit record of a tool call, with eight facts. Every tenth is a denial."""
    is_denied = number % 10 == 0
    entry = Entry(
        id=uuid.uuid4().hex,
        at=datetime.now(UTC),
        kind="action",
        action="DENY" if is_denied else "ALLOW",
        agent_id=f"agent-{number % 20}",
        correlation_id=uuid.uuid4().hex,
        stage="action",
        tool_name=f"tool_{number % 7}",
        reason_codes=("ORDER_NOT_PENDING",) if is_denied else (),
    )
    fact = f"On an earlier visit the customer asked that order #W{number:07} be sent to the office, not to their home."
    facts = [
        {"id": f"m{position}", "text": fact, "document_id": uuid.uuid4().hex, "kind": "fact"}
        for position in range(_FACTS)
    ]
    payload = {"message": f"Please cancel order #W{number:07}.", "facts": facts}
    return Record(entry=entry, scope=Scope(user=f"user-{number % 1000}"), payload=payload)


def _seconds_taken(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _time_and_memory(work: Callable[[], object], size: int) -> dict[str, float]:
    """Return the time and peak memory of `work` on a log of `size` entries.

    It runs twice, because tracing memory slows it.
    """
    seconds = _seconds_taken(work)
    tracemalloc.start()
    try:
        work()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return {
        "seconds": round(seconds, 3),
        "microseconds_per_entry": round(1e6 * seconds / size, 1),
        "peak_python_mb": round(peak / 1e6, 2),
    }


def _fill_and_time_appends(logs: Mapping[int, AuditLog]) -> dict[int, list[float]]:
    """Fill each log to the size that is its key, and return the milliseconds of its last appends.

    Each timed append is a transaction of its own. The logs take turns, so drift touches them alike.
    """
    for size, log in logs.items():
        filled = max(0, size - _TIMED_APPENDS)
        for start in progress(range(0, filled, _BATCH), f"filling to {size}"):
            log.append(*map(_sample_record, range(start, min(start + _BATCH, filled))))
    times: dict[int, list[float]] = {size: [] for size in logs}
    for remaining, (size, log) in product(range(_TIMED_APPENDS, 0, -1), logs.items()):
        if remaining <= size:
            append = partial(log.append, _sample_record(size - remaining))
            times[size].append(1000 * _seconds_taken(append))
    return times


def _measure(log: AuditLog, size: int, sorted_append_ms: Sequence[float]) -> Row:
    """Return whether a filled log is intact, and what it costs to append, verify and export."""
    verification = log.verify()
    p95_ms = sorted_append_ms[len(sorted_append_ms) * 19 // 20]
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere:
        return {
            "entries": verification.entries,
            "intact": verification.problem is None,
            "payload_bytes": len(log.sealed(_sample_record(size))[1]),
            "append_ms": {"median": round(statistics.median(sorted_append_ms), 2), "p95": round(p95_ms, 2)},
            "verify": _time_and_memory(log.verify, size),
            "export_csv": _time_and_memory(lambda: write_csv(log.entries(), nowhere), size),
            "export_jsonl_with_payloads": _time_and_memory(
                lambda: write_jsonl(log.entries(with_payloads=True), nowhere), size
            ),
        }


def run(output: Path, sizes: Sequence[int]) -> Summary:
    """Fill an audit log to each of the sizes, and return its costs. `failed` counts broken logs."""
    sizes = sorted(set(sizes))
    folder = RunFolder(output, "audit", sizes=sizes)
    with Scratch(inside=output) as scratch:
        logs = {size: scratch.open_ledger(str(size)).audit for size in sizes}
        append_ms = _fill_and_time_appends(logs)
        measured = [_measure(logs[size], size, sorted(append_ms[size])) for size in sizes]
    return folder.finish({"sizes": measured, "failed": sum(not row["intact"] for row in measured)})
