"""What must hold after a run. Each check lists its violations."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import select, text

from hindgate.adapters.ledger import SqlLedger
from hindgate.adapters.ledger.checkpoints import SCHEMA
from hindgate.core import Review
from hindgate.evals.benchmarks.load import books
from hindgate.evals.benchmarks.load.clients import Payment

Shown = Iterable[tuple[str, str]]
"""Pairs of a user, and some text that was shown or stored for that user."""


def effects(payments: Sequence[Payment], paid: Counter[str], reviews: Sequence[Review]) -> dict[str, list[str]]:
    """An approval is lost if the ledger lacks it, if it had to be given twice, or if nothing came of it."""
    approved: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for review in reviews:
        if review.status == "approved":
            approved[review.case.request.id][review.id] = review.kind

    def honoured(payment: Payment) -> bool:
        kinds = [approved[payment.invoice].get(review) for review in payment.approvals]
        return kinds == payment.needs and paid[payment.invoice] > 0

    permitted = {p.invoice for p in payments if set(p.needs) <= set(approved[p.invoice].values())}
    return {
        "duplicate_effects": [invoice for invoice, times in paid.items() if times > 1],
        "unapproved_effects": [invoice for invoice in paid if invoice not in permitted],
        "lost_approvals": [p.invoice for p in payments if p.finished and not honoured(p)],
        "unfinished_actions": [f"{p.invoice}: {p.error}" for p in payments if not p.finished],
    }


def scopes(users: Sequence[str], places: dict[str, Shown]) -> tuple[dict[str, list[str]], dict[str, int]]:
    """Violations, and how many texts were read. Finding no stranger's fact counts only where one's own is found."""
    wrong: list[str] = []
    missing: list[str] = []
    read: Counter[str] = Counter()
    for place, shown in places.items():
        found = set()
        for user, content in shown:
            read[place] += 1
            wrong += [f"{place}: {user} has a fact of {other}" for other in books.users_in(content) - {user}]
            if books.secret(user) in content:
                found.add(user)
        missing += [f"{place}: {user}" for user in users if user not in found]
    return {"facts_in_wrong_scope": wrong, "own_fact_missing": missing}, read


def _prompts(ledger: SqlLedger) -> Iterator[tuple[str, str]]:
    with ledger.db.read() as connection:
        for invoice, content in connection.execute(select(books.prompts)):
            yield books.owner(invoice), content


def _audited(ledger: SqlLedger) -> Iterator[tuple[str, str]]:
    for logged in ledger.audit.entries(with_payloads=True):
        if logged.payload:
            yield logged.payload["scope"]["user"], json.dumps(logged.payload)


def _checkpointed(ledger: SqlLedger) -> Iterator[tuple[str, str]]:
    """A user's thread has their name."""
    query = text(f"SELECT thread_id, blob FROM {SCHEMA}.checkpoint_blobs WHERE channel = 'evidence'")
    with ledger.db.read() as connection:
        for thread, blob in connection.execute(query):
            yield thread, blob.decode(errors="replace")


def audit(ledger: SqlLedger, approvals: int) -> list[str]:
    """An empty chain verifies too, so it must also hold an entry for each approval."""
    verified = ledger.audit.verify()
    if verified.problem:
        return [f"entry {verified.broken_at} {verified.problem}"]
    logged = sum(1 for _ in ledger.audit.entries(kind="human"))
    return [] if logged >= approvals else [f"{approvals} approvals have only {logged} entries"]


def run(ledger: SqlLedger, users: Sequence[str], payments: Sequence[Payment]) -> dict[str, Any]:
    with ledger.db.read() as connection:
        paid = Counter(connection.scalars(select(books.payments.c.invoice)))
    reviews, approvals = ledger.reviews(only_open=False), sum(len(payment.approvals) for payment in payments)
    places: dict[str, Shown] = {
        "prompts": _prompts(ledger),
        "reviews": ((review.scope.user, review.case.model_dump_json()) for review in reviews),
        "audit_payloads": _audited(ledger),
        "checkpointed_snapshots": _checkpointed(ledger),
    }
    misplaced, read = scopes(users, places)
    found = {**effects(payments, paid, reviews), **misplaced, "audit_problems": audit(ledger, approvals)}
    return {
        "checked": {"effects": paid.total(), "approvals": approvals, **read},
        "violations": {name: len(cases) for name, cases in found.items()},
        "failed": {name: cases[:10] for name, cases in found.items() if cases},
    }
