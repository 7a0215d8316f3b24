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
from hindgate.evals.benchmarks.faults.doomed_replica import Doomed
from hindgate.evals.benchmarks.faults.injector import Injector
from hindgate.evals.benchmarks.faults.outages import FailingDisk, Relay
from hindgate.evals.benchmarks.faults.people import People
from hindgate.evals.benchmarks.faults.replica import Failure, Replica, Request
from hindgate.evals.benchmarks.faults.shop import Shop, owner, policy
from hindgate.evals.benchmarks.faults.trap import Trap
from hindgate.evals.benchmarks.faults.trials import TOOL_SECONDS, Trial
from hindgate.evals.benchmarks.servers import scratch_database

_MOST_SECONDS = 180
_CALM_SECONDS, _GRACE_SECONDS = 0.2, 3.0


def play(trials: Sequence[Trial], server: str | None = None) -> list[checks.Row]:
    """The trials share one kind of fault. `server` is PostgreSQL's URL; without it, the ledger is SQLite."""
    fault, dice = trials[0].fault, random.Random(trials[0].chance)
    with ExitStack() as stack:
        shop = Shop(Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))), trials)
        (shop.folder / "policy.toml").write_text(policy())
        url = f"sqlite:///{shop.folder / 'ledger.db'}"
        if server:
            url = stack.enter_context(scratch_database(server, f"faults_{secrets.token_hex(6)}"))
        relay = stack.enter_context(closing(Relay(url))) if server and fault.startswith("outage") else None
        steady = stack.enter_context(closing(Replica(shop, url)))
        front = stack.enter_context(closing(Replica(shop, relay.url if relay else url)))
        if server and dice.random() < 0.5:  # as on a machine of its own, where no lock file says who is alive
            steady.ledger.db.lock_folder = shop.folder
        doomed = stack.enter_context(closing(Doomed(shop, url, dice))) if fault == "kill" else None
        trap, over = Trap(shop), threading.Event()
        injectors = {trial.user: Injector(trial, shop, (front, steady), trap, doomed) for trial in trials}
        people = {trial.user: People(trial, shop, injectors[trial.user].send) for trial in trials}
        errors = people[trials[0].user].failures  # the first trial also answers for the round's own calls

        work = {user: spawn(each.begin) for user, each in people.items()}
        if fault.startswith("outage"):
            line = relay or FailingDisk(front)
            work[""] = spawn(lambda: _outage(line, front, trap, dice, fault == "outage_in_tool", errors))
        recovery = spawn(lambda: _recover(steady, over, errors))
        stack.callback(over.set)
        settled = _settle(people, work, shop, steady, errors)
        over.set()
        if settled:
            recovery.result()
        with steady.ledger.db.read() as connection:
            stored = [Reply.model_validate_json(body) for body in connection.scalars(select(replies.c.body))]
        return [
            _row(each, shop.payments(user), stored, injectors[user].fired, not settled and user == trials[0].user)
            for user, each in people.items()
        ]


def _serve(replica: Replica, method: str, errors: list[Failure], **args: int) -> Any:
    if isinstance(result := replica.serve(Request(method, args)), Failure):
        errors.append(result)
        return None
    return result


def _recover(replica: Replica, over: threading.Event, errors: list[Failure]) -> None:
    while not over.wait(0.5):
        _serve(replica, "recover", errors)


def _outage(
    line: Relay | FailingDisk, replica: Replica, trap: Trap, dice: random.Random, long: bool, errors: list[Failure]
) -> None:
    trap.wait(dice)
    line.set_down(True)
    trap.sprung.set()
    for method in ("events", "reviews", "recover"):
        _serve(replica, method, errors)
    time.sleep(TOOL_SECONDS * (dice.uniform(1, 2) if long else dice.uniform(0.1, 1)))
    line.set_down(False)


def _is_quiet(ledger: SqlLedger) -> bool:
    """The ledger's view says only when to stop waiting."""
    owed = effects.c.status.in_(("running", "unknown", "abandoned")) | (
        (effects.c.status == "executed") & ~effects.c.told
    )
    held = threads.c.holder.is_not(None) & (threads.c.held_until >= ledger.db.now)
    with ledger.db.read() as connection:
        busy = connection.scalar(select(select(effects).where(owed).exists() | select(threads).where(held).exists()))
    return not busy and not ledger.unfinished_reviews()


def _settle(
    people: dict[str, People], work: dict[str, Future[None]], shop: Shop, replica: Replica, errors: list[Failure]
) -> bool:
    """Passes the feed on until nothing moves any more, and a while longer if a payment is still untold."""
    started = moved = time.monotonic()
    after = 0
    while (now := time.monotonic()) < started + _MOST_SECONDS:
        for name in [name for name, job in work.items() if job.done()]:
            work.pop(name).result()
        quiet = not work and not shop.running and _is_quiet(replica.ledger)
        events = _serve(replica, "events", errors, after=after)
        for event in events or ():
            after = event.id
            if event.reply:
                people[owner(event.scope.user)].hear(event.reply)
        work |= {user: spawn(each.carry_on) for user, each in people.items() if each.unread and user not in work}
        if work or events != [] or not quiet:
            moved = time.monotonic()
        elif now - moved > _CALM_SECONDS:
            untold = any(checks.untold(each.heard, shop.payments(user)) for user, each in people.items())
            if not untold or now - moved > _GRACE_SECONDS:
                return True
        time.sleep(0.15)
    return False


def _row(people: People, payments: list[checks.Row], stored: list[Reply], fired: bool, unsettled: bool) -> checks.Row:
    row = {**dataclasses.asdict(people.trial), "fired": fired, "payments": payments, "unsettled": unsettled}
    row |= checks.verdict(people, payments, stored)
    if row["unpaid"] or any(row[name] for name in checks.VIOLATIONS):
        row["heard"] = [[reply.text, *(call.status for call in reply.calls)] for reply in people.heard]
        row["errors"] = sorted({failure.text for failure in people.failures})
    return row
