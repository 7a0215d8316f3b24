"""What a finished thread keeps on SQLite, and what a long queue costs a page of it and an idle `recover()`."""

import sqlite3
import statistics
import time
import timeit
import tracemalloc
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from hindgate.adapters.ledger import tables
from hindgate.core import Fact
from hindgate.core.runtime.waiting import run_blocking
from hindgate.evals.benchmarks.overhead.arms import Request
from hindgate.evals.runner import RunFolder, progress
from hindgate.evals.scratch import Scratch
from hindgate.graph import Agent, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph
from hindgate.graph.compiled import parts_of
from hindgate.graph.upkeep import recovery
from hindgate.wiring.parts import Wiring

_THREADS, _FEW_REVIEWS, _PAGE = 200, 100, 50


def run(output: Path, *, reviews: int) -> dict[str, Any]:
    folder, request = RunFolder(output, "storage", reviews=reviews), Request.numbered(0)
    with Scratch(inside=output) as scratch:
        ledger = scratch.open_ledger()
        worker = ScriptedWorker(*[request.draft] * _THREADS, *["It is backed up at 5 pm [m1]."] * 2)
        memory = ScriptedMemory(Fact(text=text, document_id=str(n)) for n, text in enumerate(request.facts))
        agent = Agent(build_graph(worker=worker, memory=memory, judge=ScriptedJudge(), policy="default", ledger=ledger))
        before = _sizes(scratch.path)
        for _ in range(_THREADS):
            agent.ask(request.message, user="reader")
        sizes = {name: round((size - before[name]) / _THREADS / 1000, 1) for name, size in _sizes(scratch.path).items()}

        agent.ask(request.message, user="reader")
        [held], pages, there = ledger.db.rows(tables.reviews.select()), {}, 1
        for size in sorted({min(_FEW_REVIEWS, reviews), reviews}):
            with ledger.db.write() as connection:
                for number in progress(range(there, size), "copying a review"):
                    copy = {"id": f"{held.id}-{number}", "number": held.number + number}
                    connection.execute(tables.reviews.insert(), held._asdict() | copy)
            pages[str(size)], there = _pages(parts_of(agent.graph), held.kind, size), size
        tracemalloc.start()
        started = time.perf_counter()
        agent.recover()
        recover = {
            "seconds": round(time.perf_counter() - started, 3),
            "peak_mb": tracemalloc.get_traced_memory()[1] / 1e6,
        }
        tracemalloc.stop()
    return folder.finish({"kb_a_thread": sizes, "queue_ms": pages, "idle_recover": recover})


def _pages(parts: Wiring, kind: str, size: int) -> dict[str, float]:
    """The median milliseconds of all that `GET /api/queue` asks of the ledger."""
    waiting = parts.ledger.waiting

    def timed(text: str = "", order: Literal["age", "expiry"] = "age", offset: int = 0) -> float:
        def poll() -> object:
            run_blocking(recovery.expire(parts))
            return waiting.page([kind], None, text, order, offset, _PAGE), waiting.tally(), waiting.viewers()

        return round(1000 * statistics.median(timeit.repeat(poll, number=1, repeat=30)), 1)

    last = max(0, size - _PAGE)
    return {"first": timed(), "last": timed(offset=last), "by_expiry": timed(order="expiry"), "search": timed("backed")}


def _sizes(folder: Path) -> dict[str, int]:
    """The bytes of the pages in use."""
    pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
    used = f"SELECT (page_count - freelist_count) * page_size FROM {pages}"
    sizes = {}
    for name, file in (("ledger", "ledger.db"), ("checkpoints", "ledger.checkpoints.db")):
        with closing(sqlite3.connect(folder / file)) as database:
            sizes[name] = database.execute(used).fetchone()[0]
    return sizes
