"""How the audit log scales, on scratch SQLite ledgers: the time of an append, and of reading it all."""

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
from typing import Any

from hindgate.adapters.ledger.audit import AuditLog
from hindgate.core.audit import Entry, Record
from hindgate.core.values import Scope
from hindgate.evals.runner import RunFolder, progress
from hindgate.evals.scratch import Scratch
from hindgate.governance.export import write_csv, write_jsonl

_BATCH = 500
_TIMED_APPENDS = 200
_FACTS = 8


def _record(n: int) -> Record:
    entry = Entry(
        id=uuid.uuid4().hex,
        at=datetime.now(UTC),
        kind="action",
        action="ALLOW" if n % 10 else "DENY",
        agent_id=f"agent-{n % 20}",
        correlation_id=uuid.uuid4().hex,
        stage="action",
        tool_name=f"tool_{n % 7}",
        reason_codes=() if n % 10 else ("ORDER_NOT_PENDING",),
    )
    fact = f"On an earlier visit the customer asked that order #W{n:07} be sent to the office, not to their home."
    facts = [{"id": f"m{k}", "text": fact, "document_id": uuid.uuid4().hex, "kind": "fact"} for k in range(_FACTS)]
    payload = {"message": f"Please cancel order #W{n:07}.", "facts": facts}
    return Record(entry=entry, scope=Scope(user=f"user-{n % 1000}"), payload=payload)


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _cost(work: Callable[[], object], size: int) -> dict[str, float]:
    """Run twice, because tracing memory slows it."""
    seconds = _seconds(work)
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


def _append_times(logs: Mapping[int, AuditLog]) -> dict[int, list[float]]:
    """Each log's last entries go in one to a durable transaction. The logs take turns, so drift touches them alike."""
    for size, log in logs.items():
        filled = max(0, size - _TIMED_APPENDS)
        for start in progress(range(0, filled, _BATCH), f"filling to {size}"):
            log.append(*map(_record, range(start, min(start + _BATCH, filled))))
    times: dict[int, list[float]] = {size: [] for size in logs}
    for left, (size, log) in product(range(_TIMED_APPENDS, 0, -1), logs.items()):
        if left <= size:
            times[size].append(1000 * _seconds(partial(log.append, _record(size - left))))
    return times


def _measure(log: AuditLog, size: int, times: Sequence[float]) -> dict[str, Any]:
    checked = log.verify()
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere:
        return {
            "entries": checked.entries,
            "intact": checked.problem is None,
            "payload_bytes": len(log.sealed(_record(size))[1]),
            "append_ms": {"median": round(statistics.median(times), 2), "p95": round(times[len(times) * 19 // 20], 2)},
            "verify": _cost(log.verify, size),
            "export_csv": _cost(lambda: write_csv(log.entries(), nowhere), size),
            "export_jsonl_with_payloads": _cost(lambda: write_jsonl(log.entries(with_payloads=True), nowhere), size),
        }


def run(output: Path, sizes: Sequence[int]) -> dict[str, Any]:
    sizes = sorted(set(sizes))
    folder = RunFolder(output, "audit", sizes=sizes)
    with Scratch(inside=output) as scratch:
        logs = {size: scratch.open_ledger(str(size)).audit for size in sizes}
        measured = [_measure(logs[size], size, sorted(times)) for size, times in _append_times(logs).items()]
    return folder.finish({"sizes": measured, "failed": sum(not row["intact"] for row in measured)})
