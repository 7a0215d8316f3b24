"""`eval storage`: what a finished thread keeps on SQLite, and what a long review queue slows."""

import sqlite3
import statistics
import time
import timeit
import tracemalloc
from contextlib import closing
from pathlib import Path
from typing import Literal

from hindgate.adapters.ledger import SqlLedger, tables
from hindgate.core import Fact
from hindgate.core.runtime.waiting import run_blocking
from hindgate.evals.benchmarks.overhead.arms import Request
from hindgate.evals.runner import RunFolder, Summary, progress
from hindgate.evals.scratch import Scratch
from hindgate.graph import Agent, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph
from hindgate.graph.compiled import parts_of
from hindgate.graph.upkeep import recovery
from hindgate.wiring.parts import Wiring

_THREADS = 200
_FEW_REVIEWS = 100
_PAGE = 50
_WRONG_DRAFT = "It is backed up at 5 pm [m1]."


def run(output: Path, *, reviews: int) -> Summary:
    """Return the kilobytes that a thread keeps, and the costs of a queue of that many reviews.

    Those are the time to read a page of the queue, and the time and memory of an idle `recover()`.
    """
    folder = RunFolder(output, "storage", reviews=reviews)
    request = Request.numbered(0)
    with Scratch(inside=output) as scratch:
        ledger = scratch.open_ledger()
        worker = ScriptedWorker(*[request.draft] * _THREADS, _WRONG_DRAFT, _WRONG_DRAFT)
        memory = ScriptedMemory(Fact(text=text, document_id=str(n)) for n, text in enumerate(request.facts))
        agent = Agent(build_graph(worker=worker, memory=memory, judge=ScriptedJudge(), policy="default", ledger=ledger))
        kilobytes = _kilobytes_per_thread(agent, request.message, scratch.path)
        agent.ask(request.message, user="reader")  # its two wrong drafts leave one review
        queue_ms = _time_growing_queue(agent, ledger, reviews)
        recover = _measure_recover(agent)
    return folder.finish({"kb_a_thread": kilobytes, "queue_ms": queue_ms, "idle_recover": recover})


def _kilobytes_per_thread(agent: Agent, message: str, folder: Path) -> dict[str, float]:
    """Ask the message on many new threads, and return how much each adds to each database."""
    before = _bytes_in_use(folder)
    for _ in range(_THREADS):
        agent.ask(message, user="reader")
    after = _bytes_in_use(folder)
    return {name: round((after[name] - before[name]) / _THREADS / 1000, 1) for name in after}


def _time_growing_queue(agent: Agent, ledger: SqlLedger, reviews: int) -> dict[str, dict[str, float]]:
    """Return the times to read the queue at 100 reviews and at `reviews`, by that size.

    The queue is grown by copying the one review that the ledger holds.
    """
    [review] = ledger.db.rows(tables.reviews.select())
    times = {}
    queue_length = 1
    for size in sorted({min(_FEW_REVIEWS, reviews), reviews}):
        with ledger.db.write() as connection:
            for number in progress(range(queue_length, size), "copying a review"):
                identity = {"id": f"{review.id}-{number}", "number": review.number + number}
                connection.execute(tables.reviews.insert(), review._asdict() | identity)
        queue_length = size
        times[str(size)] = _time_pages(parts_of(agent.graph), review.kind, size)
    return times


def _measure_recover(agent: Agent) -> dict[str, float]:
    """Return the seconds and the peak megabytes of one call of `recover()`."""
    tracemalloc.start()
    started = time.perf_counter()
    agent.recover()
    seconds = round(time.perf_counter() - started, 3)
    _current_bytes, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"seconds": seconds, "peak_mb": peak_bytes / 1e6}


def _time_pages(parts: Wiring, kind: str, size: int) -> dict[str, float]:
    """Return the median milliseconds to read pages of a queue of `size` reviews of this kind.

    Each time covers all that `GET /api/queue` asks of the ledger.
    """
    waiting = parts.ledger.waiting

    def median_ms(text: str = "", order: Literal["age", "expiry"] = "age", offset: int = 0) -> float:
        """Return the median milliseconds of 30 polls of the queue, for this search, order and page."""

        def poll() -> object:
            run_blocking(recovery.expire_overdue_reviews(parts))
            return waiting.page([kind], None, text, order, offset, _PAGE), waiting.tally(), waiting.viewers()

        return round(1000 * statistics.median(timeit.repeat(poll, number=1, repeat=30)), 1)

    last = max(0, size - _PAGE)
    return {
        "first": median_ms(),
        "last": median_ms(offset=last),
        "by_expiry": median_ms(order="expiry"),
        "search": median_ms("backed"),
    }


def _bytes_in_use(folder: Path) -> dict[str, int]:
    """Return the bytes in use in the folder's ledger and checkpoints, without free pages."""
    pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
    query = f"SELECT (page_count - freelist_count) * page_size FROM {pages}"
    sizes = {}
    for name, file in (("ledger", "ledger.db"), ("checkpoints", "ledger.checkpoints.db")):
        with closing(sqlite3.connect(folder / file)) as database:
            sizes[name] = database.execute(query).fetchone()[0]
    return sizes
