"""One round: its ledger, replicas and trials, until recovery has settled."""

import dataclasses
import random
import secrets
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from sqlalchemy import select

from hindgate.adapters.ledger import SqlLedger
from hindgate.adapters.ledger.tables import effects, replies, threads
from hindgate.core import Reply
from hindgate.core.runtime.waiting import spawn
from hindgate.evals.benchmarks.faults import checks
from hindgate.evals.benchmarks.faults.doomed_replica import DoomedReplica
from hindgate.evals.benchmarks.faults.injector import Injector
from hindgate.evals.benchmarks.faults.outages import FailingDisk, Relay
from hindgate.evals.benchmarks.faults.people import People
from hindgate.evals.benchmarks.faults.replica import Failure, Replica, Request
from hindgate.evals.benchmarks.faults.shop import Shop, policy, trial_user
from hindgate.evals.benchmarks.faults.trap import Trap
from hindgate.evals.benchmarks.faults.trials import TOOL_SECONDS, Trial
from hindgate.evals.benchmarks.servers import scratch_database
from hindgate.evals.runner import Row

_MOST_SECONDS = 180
_CALM_SECONDS = 0.2  # with nothing moving, before a round counts as settled
_GRACE_SECONDS = 3.0  # the same, while a payment is still untold


def play(trials: Sequence[Trial], server: str | None = None) -> list[Row]:
    """Play trials that share one kind of fault, all at once, and return a checked row for each.

    `server` is PostgreSQL's URL. Without it, the ledger is SQLite.
    """
    fault = trials[0].fault
    rng = random.Random(trials[0].chance)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        shop = Shop(Path(folder), trials)
        (shop.folder / "policy.toml").write_text(policy())
        url = f"sqlite:///{shop.folder / 'ledger.db'}"
        if server:
            url = stack.enter_context(scratch_database(server, f"faults_{secrets.token_hex(6)}"))
        relay = None
        if server and fault.startswith("outage"):
            relay = stack.enter_context(closing(Relay(url)))
        # Requests go first to the front replica. The steady one never loses its database.
        steady = stack.enter_context(closing(Replica(shop, url)))
        front = stack.enter_context(closing(Replica(shop, relay.url if relay else url)))
        if server and rng.random() < 0.5:
            # As on a machine of its own, where no lock file says who is alive.
            steady.ledger.db.lock_folder = shop.folder
        doomed = None
        if fault == "kill":
            doomed = stack.enter_context(closing(DoomedReplica(shop, url, rng)))
        trap = Trap(shop)
        round_over = threading.Event()
        injectors = {trial.user: Injector(trial, shop, (front, steady), trap, doomed) for trial in trials}
        people = {trial.user: People(trial, shop, injectors[trial.user].send) for trial in trials}
        first_user = trials[0].user  # whose row also answers for the round's own calls
        errors = people[first_user].failures

        jobs = {user: spawn(party.begin) for user, party in people.items()}
        if fault.startswith("outage"):
            database = relay or FailingDisk(front)
            jobs[""] = spawn(lambda: _cause_outage(database, front, trap, rng, fault == "outage_in_tool", errors))
        recovery = spawn(lambda: _keep_recovering(steady, round_over, errors))
        stack.callback(round_over.set)
        settled = _wait_until_settled(people, jobs, shop, steady, errors)
        round_over.set()
        if settled:
            recovery.result()

        stored = _stored_replies(steady.ledger)
        rows = []
        for user, party in people.items():
            unsettled = not settled and user == first_user
            rows.append(_trial_row(party, shop.payments(user), stored, injectors[user].fired, unsettled))
        return rows


def _stored_replies(ledger: SqlLedger) -> list[Reply]:
    with ledger.db.read() as connection:
        bodies = connection.scalars(select(replies.c.body))
        return [Reply.model_validate_json(body) for body in bodies]


def _call_agent(replica: Replica, method: str, errors: list[Failure], **args: int) -> Any:
    """Return the result of an `Agent` method. If it fails, add to `errors` and return None."""
    result = replica.serve(Request(method, args))
    if isinstance(result, Failure):
        errors.append(result)
        return None
    return result


def _keep_recovering(replica: Replica, round_over: threading.Event, errors: list[Failure]) -> None:
    """Call `recover()` twice a second until the round is over, adding failures to `errors`."""
    while not round_over.wait(0.5):
        _call_agent(replica, "recover", errors)


def _cause_outage(
    database: Relay | FailingDisk,
    replica: Replica,
    trap: Trap,
    rng: random.Random,
    is_long: bool,
    errors: list[Failure],
) -> None:
    """Take the database down for a while, once the trap holds the requests at their moments.

    The replica is asked for events, reviews and recovery meanwhile, and its failures go into
    `errors`. A long outage outlasts a tool's time limit.
    """
    trap.wait(rng)
    database.set_down(True)
    trap.sprung.set()
    for method in ("events", "reviews", "recover"):
        _call_agent(replica, method, errors)
    length = rng.uniform(1, 2) if is_long else rng.uniform(0.1, 1)
    time.sleep(TOOL_SECONDS * length)
    database.set_down(False)


def _is_quiet(ledger: SqlLedger) -> bool:
    """Return whether the ledger has no unfinished effect or review, and no held thread.

    This only says when to stop waiting. No check relies on the ledger's own view.
    """
    is_untold = (effects.c.status == "executed") & ~effects.c.told
    is_unfinished = effects.c.status.in_(("running", "unknown", "abandoned")) | is_untold
    is_held = threads.c.holder.is_not(None) & (threads.c.held_until >= ledger.db.now)
    any_unfinished = select(effects).where(is_unfinished).exists()
    any_held = select(threads).where(is_held).exists()
    with ledger.db.read() as connection:
        busy = connection.scalar(select(any_unfinished | any_held))
    return not busy and not ledger.unfinished_reviews()


def _wait_until_settled(
    people: dict[str, People], jobs: dict[str, Future[None]], shop: Shop, replica: Replica, errors: list[Failure]
) -> bool:
    """Pass the event feed's replies to the customers until nothing moves any more.

    Return True then, or False if `_MOST_SECONDS` pass first. It waits a while longer if a payment
    is still untold.

    Args:
        jobs: The running threads, by user. Finished ones are removed, and new ones added.
    """
    last_movement = time.monotonic()
    deadline = last_movement + _MOST_SECONDS
    last_event_id = 0
    while True:
        now = time.monotonic()
        if now >= deadline:
            return False
        for name in [name for name, job in jobs.items() if job.done()]:
            jobs.pop(name).result()
        quiet = not jobs and not shop.running and _is_quiet(replica.ledger)
        events = _call_agent(replica, "events", errors, after=last_event_id)
        for event in events or ():
            last_event_id = event.id
            if event.reply:
                people[trial_user(event.scope.user)].receive(event.reply)
        for user, party in people.items():
            if party.unread and user not in jobs:
                jobs[user] = spawn(party.act_on_unread)
        # `events` is None if the feed failed, which is no sign of calm.
        if jobs or events != [] or not quiet:
            last_movement = time.monotonic()
        elif now - last_movement > _CALM_SECONDS:
            untold = any(checks.count_untold(party.replies, shop.payments(user)) for user, party in people.items())
            if not untold or now - last_movement > _GRACE_SECONDS:
                return True
        time.sleep(0.15)


def _trial_row(people: People, payments: list[Row], stored: list[Reply], fired: bool, unsettled: bool) -> Row:
    """Return a trial's settings and its checks, with its replies and errors if anything failed.

    `stored` is all the replies in the ledger, and `fired` whether the fault happened. `unsettled`
    blames this trial for a round that never came to rest.
    """
    row = {**dataclasses.asdict(people.trial), "fired": fired, "payments": payments, "unsettled": unsettled}
    row |= checks.verdict(people, payments, stored)
    if row["unpaid"] or any(row[name] for name in checks.VIOLATIONS):
        row["heard"] = [[reply.text, *(call.status for call in reply.calls)] for reply in people.replies]
        row["errors"] = sorted({failure.text for failure in people.failures})
    return row
