"""Plays rounds in a few processes, until each database has had its share of each kind of fault."""

import logging
import math
import os
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hindgate.core import InputError
from hindgate.evals.benchmarks.faults import checks
from hindgate.evals.benchmarks.faults.doomed_replica import PRELOADED, PROCESSES
from hindgate.evals.benchmarks.faults.rounds import play
from hindgate.evals.benchmarks.faults.trials import SHARES, Trial, draw
from hindgate.evals.runner import RunFolder, print_progress
from hindgate.wiring import providers
from hindgate.wiring.settings import Settings

_AT_ONCE = 25
_LANES = 2  # for each database; more would pass PostgreSQL's 100 connections
_PASSES = 12  # each makes up for the faults that did not fire in the one before


def run(output: Path, *, faults: int, seed: int, databases: Sequence[str], middleware: bool = False) -> dict[str, Any]:
    if not databases or not set(databases) <= {"sqlite", "postgres"}:
        raise InputError("the databases are sqlite and postgres; name one or both")
    databases = list(dict.fromkeys(databases))
    folder = RunFolder(output, "faults", faults=faults, seed=seed, databases=databases, middleware=middleware)
    servers = {"postgres": providers.services(Settings.load()).postgres()} if "postgres" in databases else {}
    PROCESSES.set_forkserver_preload(PRELOADED)
    started = time.monotonic()
    with ExitStack() as stack:
        lanes = {name: ProcessPoolExecutor(_LANES, PROCESSES, _set_up) for name in databases}
        for lane in lanes.values():
            stack.callback(lane.shutdown, cancel_futures=True)
        for _ in range(_PASSES):
            missing = _missing(list(folder.rows.values()), faults, seed, databases, middleware)
            jobs = {lanes[name].submit(play, trials, servers.get(name)): (name, n) for n, name, trials in missing}
            for job in as_completed(jobs):
                database, number = jobs[job]
                for row in job.result():
                    folder.save(row["user"], {"database": database, "round": number, **row})
                fired = sum(row["fired"] for row in folder.rows.values())
                print_progress("faults", fired, faults, time.monotonic() - started)
    summary = checks.summary(list(folder.rows.values()), databases, faults)
    return folder.finish({"seconds": round(time.monotonic() - started), **summary})


def _set_up() -> None:
    os.environ |= {"HINDGATE_GOVERNANCE": "false", "HINDGATE_LOG_LEVEL": "error"}
    logging.getLogger("psycopg").setLevel(logging.CRITICAL)  # it would tell of every cut connection


def _missing(
    rows: Sequence[checks.Row], faults: int, seed: int, databases: Sequence[str], hosted: bool
) -> list[tuple[int, str, list[Trial]]]:
    """The rounds still to play, numbered, with the kinds mixed so that those which wait overlap those which work."""
    fired = Counter((row["database"], row["fault"]) for row in rows if row["fired"])
    planned = []
    for database in databases:
        for fault, share in SHARES.items():
            left = math.ceil(faults * share / 100 / len(databases)) - fired[database, fault]
            planned += [(done / left, database, fault, min(_AT_ONCE, left - done)) for done in range(0, left, _AT_ONCE)]
    first = 1 + max((row["round"] for row in rows), default=0)
    return [
        (number, database, [draw(f"round{number}trial{n}", fault, seed, hosted) for n in range(size)])
        for number, (_, database, fault, size) in enumerate(sorted(planned), first)
    ]
