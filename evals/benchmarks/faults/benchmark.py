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
from typing import NamedTuple

from hindgate.core import InputError
from hindgate.evals.benchmarks.faults import checks
from hindgate.evals.benchmarks.faults.doomed_replica import PRELOADED, PROCESSES
from hindgate.evals.benchmarks.faults.rounds import play
from hindgate.evals.benchmarks.faults.trials import SHARES, Trial, draw
from hindgate.evals.runner import Row, RunFolder, Summary, print_progress
from hindgate.wiring import providers
from hindgate.wiring.settings import Settings

_TRIALS_PER_ROUND = 25
_PROCESSES_PER_DATABASE = 2  # more would pass PostgreSQL's 100 connections
_PASSES = 12  # each makes up for the faults that did not fire in the one before


class _Round(NamedTuple):
    number: int
    database: str
    trials: list[Trial]


def run(output: Path, *, faults: int, seed: int, databases: Sequence[str], middleware: bool = False) -> Summary:
    """Inject `faults` faults, and return the counts of what went wrong, also saved in `output`.

    Args:
        databases: "sqlite", "postgres" or both. They share the faults equally.
        middleware: Test an agent that has the middleware, in place of hindgate's own graph.
    """
    if not databases or not set(databases) <= {"sqlite", "postgres"}:
        raise InputError("the databases are sqlite and postgres; name one or both")
    databases = list(dict.fromkeys(databases))
    folder = RunFolder(output, "faults", faults=faults, seed=seed, databases=databases, middleware=middleware)
    servers = {"postgres": providers.services(Settings.load()).postgres()} if "postgres" in databases else {}
    PROCESSES.set_forkserver_preload(PRELOADED)
    started = time.monotonic()
    with ExitStack() as stack:
        pools = {name: ProcessPoolExecutor(_PROCESSES_PER_DATABASE, PROCESSES, _set_up_process) for name in databases}
        for pool in pools.values():
            stack.callback(pool.shutdown, cancel_futures=True)
        for _ in range(_PASSES):
            missing = _missing(list(folder.rows.values()), faults, seed, databases, middleware)
            jobs = {}
            for number, database, trials in missing:
                job = pools[database].submit(play, trials, servers.get(database))
                jobs[job] = (database, number)
            for job in as_completed(jobs):
                database, number = jobs[job]
                for row in job.result():
                    folder.save(row["user"], {"database": database, "round": number, **row})
                fired = sum(row["fired"] for row in folder.rows.values())
                print_progress("faults", fired, faults, time.monotonic() - started)
    summary = checks.summary(list(folder.rows.values()), databases, faults)
    return folder.finish({"seconds": round(time.monotonic() - started), **summary})


def _set_up_process() -> None:
    """Turn off the governance bank and most logging in a process that plays rounds."""
    os.environ |= {"HINDGATE_GOVERNANCE": "false", "HINDGATE_LOG_LEVEL": "error"}
    logging.getLogger("psycopg").setLevel(logging.CRITICAL)  # it would tell of every cut connection


def _missing(rows: Sequence[Row], faults: int, seed: int, databases: Sequence[str], hosted: bool) -> list[_Round]:
    """Return the rounds still needed to reach `faults`, given the rows of the trials so far.

    Each database is due its share of each kind of fault, and only faults that fired count. The
    kinds are interleaved, so that rounds which mostly wait overlap rounds which work. With
    `hosted`, the trials test an agent that has the middleware.
    """
    fired = Counter((row["database"], row["fault"]) for row in rows if row["fired"])
    plans = []
    for database in databases:
        for fault, percent in SHARES.items():
            quota = math.ceil(faults * percent / 100 / len(databases))
            shortfall = quota - fired[database, fault]
            for planned in range(0, shortfall, _TRIALS_PER_ROUND):
                size = min(_TRIALS_PER_ROUND, shortfall - planned)
                plans.append((planned / shortfall, database, fault, size))
    first_number = 1 + max((row["round"] for row in rows), default=0)
    rounds = []
    for number, (_sort_key, database, fault, size) in enumerate(sorted(plans), first_number):
        trials = [draw(f"round{number}trial{position}", fault, seed, hosted) for position in range(size)]
        rounds.append(_Round(number, database, trials))
    return rounds
