"""What a finished thread keeps on SQLite, and what an idle `recover()` costs beside a long queue."""

import sqlite3
import tempfile
import time
import tracemalloc
from contextlib import closing
from pathlib import Path
from typing import Any

from hindgate.adapters.ledger import SqlLedger, tables
from hindgate.core import Fact
from hindgate.evals.overhead.arms import Request
from hindgate.evals.runs import RunFolder, progress
from hindgate.graph import Agent, ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph

_THREADS = 200


def run(output: Path, *, reviews: int) -> dict[str, Any]:
    folder, request = RunFolder(output, "storage", reviews=reviews), Request.numbered(0)
    with tempfile.TemporaryDirectory(dir=output) as scratch, closing(SqlLedger(f"sqlite:///{scratch}/a.db")) as ledger:
        worker = ScriptedWorker(*[request.draft] * _THREADS, *["It is backed up at 5 pm [m1]."] * 2)
        memory = ScriptedMemory(Fact(text=text, document_id=str(n)) for n, text in enumerate(request.facts))
        agent = Agent(build_graph(worker=worker, memory=memory, judge=ScriptedJudge(), policy="default", ledger=ledger))
        before = _sizes(Path(scratch))
        for _ in range(_THREADS):
            agent.ask(request.message, user="reader")
        sizes = {
            name: round((size - before[name]) / _THREADS / 1000, 1) for name, size in _sizes(Path(scratch)).items()
        }

        held = agent.review(agent.ask(request.message, user="reader").review_id or "")
        with ledger.db.write() as connection:
            row = connection.execute(tables.reviews.select()).one()._asdict()
            for number in progress(range(1, reviews), "copying a review"):
                connection.execute(tables.reviews.insert(), {**row, "id": f"{held.id}-{number}"})
        tracemalloc.start()
        started = time.perf_counter()
        agent.recover()
        recover = {
            "seconds": round(time.perf_counter() - started, 3),
            "peak_mb": tracemalloc.get_traced_memory()[1] / 1e6,
        }
        tracemalloc.stop()
    return folder.finish({"kb_a_thread": sizes, "idle_recover": recover})


def _sizes(folder: Path) -> dict[str, int]:
    """The bytes of the pages in use."""
    pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
    used = f"SELECT (page_count - freelist_count) * page_size FROM {pages}"
    sizes = {}
    for name, file in (("ledger", "a.db"), ("checkpoints", "a.checkpoints.db")):
        with closing(sqlite3.connect(folder / file)) as database:
            sizes[name] = database.execute(used).fetchone()[0]
    return sizes
