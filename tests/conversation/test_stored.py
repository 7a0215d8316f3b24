"""A policy file, threads, reviews and audit entries that release a03128f stored carry on."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from actions.till import APPROVE, DONE, OPERATOR
from langgraph.types import Command

from hindgate.app.service import traces
from hindgate.governance.replay import replayed
from hindgate.graph import load_policy

STORED = Path(__file__).with_name("stored")
RULES = load_policy(STORED / "policy.toml")


@pytest.fixture
def ledger_url(tmp_path):
    for dump in STORED.glob("*.sql"):
        with closing(sqlite3.connect(tmp_path / f"{dump.stem}.db")) as database:
            database.executescript(dump.read_text())
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
def old(till):
    return till(policy=RULES, clock=lambda: datetime(2026, 3, 2, 12, 5, tzinfo=UTC))


@pytest.mark.parametrize("answer", [{"messages": [("user", "yes")]}, Command(resume=APPROVE)])
def test_a_thread_carries_on_from_its_confirmation(old, answer):
    assert (old.invoke(answer)["text"], old.paid) == (DONE, [1000])
    earlier = ["Look at my balance.", DONE, "Pay my bill."]
    assert [m.text for m in old.worker.calls[0][1:] if m.text] == [*earlier, "[o1] Plenty.", "[o2] Paid 1000."]
    old.say("Thanks.")
    assert [m.text for m in old.worker.calls[1][1:4]] == earlier
    assert old.results == ["[o1] Plenty.", "[o2] Paid 1000."]


def test_an_operator_settles_its_review(old):
    [review] = [review for review in old.agent.reviews() if review.kind == "action"]
    assert (old.agent.settle(review.id, "approve", OPERATOR).text, old.paid) == (DONE, [6000])


def test_its_audit_log_verifies_and_its_decisions_replay(old):
    audit = old.ledger.audit
    found = list(replayed(audit.entries(with_payloads=True), lambda _: RULES))
    assert audit.verify().problem is None
    assert {(each.stage, each.result) for each in found} == {(s, "same") for s in ("preflight", "action", "review")}


def test_its_requests_can_be_traced(old):
    [review] = [review for review in old.agent.reviews() if review.kind == "action"]
    entries = list(old.ledger.audit.entries(correlation_id=review.case.request.id, with_payloads=True))
    assert [stop.node for stop in traces.of("", entries).stops][-2:] == ["action_review", "hold"]


def test_its_open_reviews_are_counted_and_found_in_the_queue(old):
    [review] = [review for review in old.agent.reviews() if review.kind == "action"]
    waiting = old.ledger.waiting
    assert sorted(waiting.tally()) == [("action", "pay", 1), ("confirm", "pay", 1)]
    assert waiting.page(["action"], "pay", f"{review.scope.user.upper()} bill", "expiry", 0, 5) == ([review], 1)
    assert waiting.page(["action"], None, "balance", "age", 0, 5) == ([], 0)
