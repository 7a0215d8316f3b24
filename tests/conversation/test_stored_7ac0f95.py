"""Threads, reviews, writes and audit entries that release 7ac0f95 stored carry on: ledger 0006, and state 2.

The dumps have four threads of the till: one awaits the customer, one an operator, one has a tip of unknown fate, and
one has looked up the balance.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from actions.till import OPERATOR, HostedTill, Till

STORED = Path(__file__).with_name("stored_7ac0f95")


@pytest.fixture(params=[Till, HostedTill])
def kind(request):
    return request.param


@pytest.fixture
def ledger_url(tmp_path, kind):
    for name in ("ledger", "ledger.checkpoints"):
        dump = STORED / f"{'graph' if kind is Till else 'middleware'}.{name}.sql.gz"
        with closing(sqlite3.connect(tmp_path / f"{name}.db")) as database:
            database.executescript(gzip.decompress(dump.read_bytes()).decode())
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
def old(till):
    return till(clock=lambda: datetime(2026, 12, 31, 17, 4, tzinfo=UTC))


def test_each_waiting_request_carries_on(old):
    waiting = {review.kind: review.id for review in old.agent.reviews()}

    assert [call.status for call in old.say("yes", thread="confirm").calls] == ["executed"]
    assert [call.status for call in old.agent.settle(waiting["effect"], "approve", OPERATOR).calls] == ["executed"]
    assert old.paid == [1000]
    old.say("Never mind.", thread="op")
    assert old.agent.review(waiting["action"]).status == "void"


def test_a_thread_keeps_its_results_and_can_be_forgotten(old):
    old.say("And now?", thread="plain")

    assert "Plenty." in [message.text for message in old.worker.calls[-1]]
    assert old.ledger.audit.verify().problem is None
    assert old.agent.forget(user="alice") and old.agent.reviews(only_open=False) == []


@pytest.mark.parametrize("kind", [HostedTill])
def test_a_request_that_was_between_two_steps_carries_on(old):
    """That release stored it with one more field."""
    save, saved = old.ledger.under_way.save, []

    def save_as_released(name, scope, body, seconds):
        saved.append(json.loads(body) | {"carried": []})
        del saved[-1]["sent"]
        save(name, scope, json.dumps(saved[-1]), seconds)

    old.ledger.under_way.save = save_as_released

    assert [call.status for call in old.say("yes", thread="confirm").calls] == ["executed"]
    assert set(saved[0]) == {"case", "of_one_run", "next", "wrote", "carried", "waited"}
