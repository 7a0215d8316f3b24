"""What must hold after a run. Each check lists its violations."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import select, text

from hindgate.adapters.ledger import SqlLedger
from hindgate.adapters.ledger.checkpoints import SCHEMA
from hindgate.core import Review
from hindgate.evals.benchmarks.load import books
from hindgate.evals.benchmarks.load.clients import Payment
from hindgate.evals.runner import Summary

UserTexts = Iterable[tuple[str, str]]
"""Pairs of a user, and some text that was shown or stored for that user."""


_MOST_EXAMPLES = 10


def effects(payments: Sequence[Payment], paid: Counter[str], reviews: Sequence[Review]) -> dict[str, list[str]]:
    """Return the invoices that were paid twice or unapproved, lost an approval, or never finished.

    An approval is lost if the ledger lacks it, if it had to be given twice, or if nothing came of
    it.

    Args:
        paid: How many times the tool really paid each invoice.
    """
    # For each invoice, the kind of each approved review by its id.
    approved: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for review in reviews:
        if review.status == "approved":
            approved[review.case.request.id][review.id] = review.kind

    def is_honoured(payment: Payment) -> bool:
        """Return whether the payment was made, after exactly the approvals that it requires."""
        kinds = [approved[payment.invoice].get(review) for review in payment.approvals]
        return kinds == payment.required_reviews and paid[payment.invoice] > 0

    permitted = set()
    for payment in payments:
        if set(payment.required_reviews) <= set(approved[payment.invoice].values()):
            permitted.add(payment.invoice)
    return {
        "duplicate_effects": [invoice for invoice, times in paid.items() if times > 1],
        "unapproved_effects": [invoice for invoice in paid if invoice not in permitted],
        "lost_approvals": [payment.invoice for payment in payments if payment.finished and not is_honoured(payment)],
        "unfinished_actions": [f"{payment.invoice}: {payment.error}" for payment in payments if not payment.finished],
    }


def scopes(users: Sequence[str], places: dict[str, UserTexts]) -> tuple[dict[str, list[str]], dict[str, int]]:
    """Return the violations of scope in the places, and how many texts were read in each.

    A violation is a text that names another user, or a place that lacks a user's own secret.
    Finding no stranger's fact counts only where one's own is found. `places` holds the (user, text)
    pairs of each place, such as "prompts".
    """
    misplaced: list[str] = []
    missing: list[str] = []
    texts_read: Counter[str] = Counter()
    for place, texts in places.items():
        users_with_secret = set()
        for user, content in texts:
            texts_read[place] += 1
            misplaced += [f"{place}: {user} has a fact of {other}" for other in books.users_in(content) - {user}]
            if books.secret(user) in content:
                users_with_secret.add(user)
        missing += [f"{place}: {user}" for user in users if user not in users_with_secret]
    return {"facts_in_wrong_scope": misplaced, "own_fact_missing": missing}, texts_read


def _prompt_texts(ledger: SqlLedger) -> Iterator[tuple[str, str]]:
    """Yield the user and the text of each prompt that the worker got."""
    with ledger.db.read() as connection:
        for invoice, content in connection.execute(select(books.prompts)):
            yield books.owner(invoice), content


def _audit_texts(ledger: SqlLedger) -> Iterator[tuple[str, str]]:
    """Yield the user and the JSON of each payload in the audit log."""
    for logged in ledger.audit.entries(with_payloads=True):
        if logged.payload:
            yield logged.payload["scope"]["user"], json.dumps(logged.payload)


def _snapshot_texts(ledger: SqlLedger) -> Iterator[tuple[str, str]]:
    """Yield the user and the text of each checkpointed snapshot. A thread's id is its user."""
    query = text(f"SELECT thread_id, blob FROM {SCHEMA}.checkpoint_blobs WHERE channel = 'evidence'")
    with ledger.db.read() as connection:
        for thread, blob in connection.execute(query):
            yield thread, blob.decode(errors="replace")


def audit(ledger: SqlLedger, approvals: int) -> list[str]:
    """Return the audit log's problem in a list, or an empty list if there is none.

    An empty chain verifies too, so the log must also hold an entry for each of the `approvals`.
    """
    verified = ledger.audit.verify()
    if verified.problem:
        return [f"entry {verified.broken_at} {verified.problem}"]
    logged = sum(1 for _ in ledger.audit.entries(kind="human"))
    if logged < approvals:
        return [f"{approvals} approvals have only {logged} entries"]
    return []


def run(ledger: SqlLedger, users: Sequence[str], payments: Sequence[Payment]) -> Summary:
    """Run every check, and return what was `checked`, the `violations`' counts, and examples.

    The examples are under `failed`, which is empty if all is well.
    """
    with ledger.db.read() as connection:
        paid = Counter(connection.scalars(select(books.payments.c.invoice)))
    reviews = ledger.reviews(only_open=False)
    approvals = sum(len(payment.approvals) for payment in payments)
    places: dict[str, UserTexts] = {
        "prompts": _prompt_texts(ledger),
        "reviews": ((review.scope.user, review.case.model_dump_json()) for review in reviews),
        "audit_payloads": _audit_texts(ledger),
        "checkpointed_snapshots": _snapshot_texts(ledger),
    }
    misplaced, texts_read = scopes(users, places)
    violations = {**effects(payments, paid, reviews), **misplaced, "audit_problems": audit(ledger, approvals)}
    return {
        "checked": {"effects": paid.total(), "approvals": approvals, **texts_read},
        "violations": {name: len(cases) for name, cases in violations.items()},
        "failed": {name: cases[:_MOST_EXAMPLES] for name, cases in violations.items() if cases},
    }
