"""What a request stores, and for how long."""

import time

import pytest
from sqlalchemy import event

from hindgate.adapters.ledger import tables
from hindgate.core import NotFoundError
from hindgate.graph.compiled import parts_of
from support.scripts import ALICE, ASK, BAD, GOOD, PASS, STOP, Rig, on, said


def history(rig, thread="t"):
    return list(rig.graph.get_state_history(on(thread)))


def age(rig, days):
    with parts_of(rig.graph).ledger.db.write() as connection:
        connection.execute(tables.threads.update().values(held_until=time.time() - days * 86400))


def test_a_request_with_no_write_has_one_checkpoint_and_one_commit_for_its_decisions(ledger_url):
    rig, commits = Rig("Use Perl [m9].", GOOD, policy="default", ledger=ledger_url), []
    ledger = parts_of(rig.graph).ledger
    event.listen(ledger.db.engine, "commit", commits.append)
    rig.ask()
    assert [each.entry.action for each in ledger.audit.entries()] == ["ALLOW", "DENY", "ALLOW"]
    assert (len(history(rig)), len(commits)) == (1, 3)  # the others take the thread and give it back


def test_an_idle_thread_keeps_its_last_checkpoint_and_carries_on(ledger_url):
    rig = Rig(GOOD, GOOD, ledger=ledger_url)
    rig.graph.invoke(said(), on("t"), context=ALICE, durability="sync")
    rig.agent.recover()
    assert len(history(rig)) > 5
    age(rig, 400)
    rig.agent.recover()
    assert len(history(rig)) == 1
    assert [message.text for message in rig.ask("Why?")["messages"]] == [ASK, GOOD, "Why?", GOOD]


def test_retention_empties_finished_threads_and_spares_those_that_wait(ledger_url, monkeypatch):
    monkeypatch.setenv("HINDGATE_THREAD_DAYS", "30")
    rig = Rig(BAD, BAD, GOOD, verdicts=[PASS, STOP, PASS, STOP, PASS, PASS], ledger=ledger_url)
    settled, waits = (rig.ask(thread=thread)["review_id"] for thread in ("old", "waits"))
    rig.agent.settle(settled, "approve", {"name": "olga", "role": "operator"})
    age(rig, 31)
    rig.ask(thread="new")
    rig.agent.recover()
    assert [bool(history(rig, thread)) for thread in ("old", "waits", "new")] == [False, True, True]
    assert [review.id for review in rig.agent.reviews(only_open=False)] == [waits]
    with pytest.raises(NotFoundError, match="another user"):
        rig.ask(thread="old", user="bob")


def test_old_events_and_audit_payloads_go_and_the_chain_still_verifies(ledger_url, monkeypatch):
    for name in ("THREAD_DAYS", "AUDIT_DAYS"):
        monkeypatch.setenv(f"HINDGATE_{name}", "1e-9")
    rig = Rig(BAD, verdicts=[PASS, STOP], ledger=ledger_url)
    rig.ask()
    audit = parts_of(rig.graph).ledger.audit
    for _ in range(2):
        rig.agent.recover()
    assert [each.payload for each in audit.entries(with_payloads=True)] == [None, None, {}]
    assert (audit.verify().problem, audit.verify().erased, rig.agent.events()) == (None, 2, [])


def test_nothing_younger_than_its_retention_goes(ledger_url, monkeypatch):
    for name in ("THREAD_DAYS", "AUDIT_DAYS"):
        monkeypatch.setenv(f"HINDGATE_{name}", "1")
    rig = Rig(BAD, verdicts=[PASS, STOP], ledger=ledger_url)
    rig.ask()
    rig.agent.recover()
    assert (parts_of(rig.graph).ledger.audit.verify().erased, len(rig.agent.events())) == (0, 1)
