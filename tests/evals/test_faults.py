import dataclasses
import json
import sqlite3

import pytest

from hindgate.core import InputError
from hindgate.evals.benchmarks import faults
from hindgate.evals.benchmarks.faults import benchmark, checks, rounds
from hindgate.evals.benchmarks.faults.trials import SHARES, draw
from hindgate.graph import Agent
from hindgate.policies import results
from hindgate.policies.actions import approvals, receipts, repeats, shared_records
from hindgate.policies.consent import withdrawals

PLAIN = {"approval": "nobody", "hook": False, "rule": False, "acts": False, "comes_back": True, "rewords": False}
PLAIN["batch"] = False


def play(fault, server=None, **fixed):
    return rounds.play([dataclasses.replace(draw("alice", fault, 0), **PLAIN | fixed)], server)[0]


def broken(row):
    return {name for name in checks.VIOLATIONS if row[name]}


def test_a_small_run_fires_every_kind_of_fault(tmp_path):
    summary = faults.run(tmp_path / "run", faults=20, seed=0, databases=["sqlite"])

    assert summary["faults"] == summary["by_database"]["sqlite"]["faults"] >= 20
    assert all(summary["by_fault"][kind]["faults"] for kind in SHARES)
    assert summary["processes_killed"] and summary["payments"]
    rows = map(json.loads, (tmp_path / "run" / "rows.jsonl").read_text().splitlines())
    assert [row for row in rows if broken(row)] == []


def test_an_outage_of_postgres_is_real_and_survived(postgres_url):
    tries = (play("outage", postgres_url, moment="after_paying") for _ in range(5))

    assert not broken(next(row for row in tries if row["fired"] and row["payments"]))


@pytest.mark.parametrize("hosted", [False, True])
def test_a_kill_between_two_writes_of_a_batch_repeats_neither_and_hides_neither(hosted):
    batch = PLAIN | {"batch": True, "approval": "customer", "moment": "between_writes"}
    trials = [dataclasses.replace(draw(f"user{n}", "kill", 0, hosted), **batch | {"step": n}) for n in range(4)]
    rows = rounds.play(trials)

    assert all(row["fired"] and len(row["payments"]) == 2 and not broken(row) for row in rows)


def test_a_gate_that_forgets_its_writes_is_caught(monkeypatch):
    monkeypatch.setattr(repeats, "doubts", lambda *_, **__: [])

    assert broken(play("reworded_retry", rewords=True)) == {"duplicate"}


def test_a_gate_that_asks_nobody_is_caught(monkeypatch):
    monkeypatch.setattr(approvals, "missing_approval", lambda *_: None)

    assert broken(play("model_failure", approval="both")) == {"unapproved"}


def test_replies_without_calls_are_caught(monkeypatch):
    monkeypatch.setattr(receipts, "reports", lambda *_, **__: ())

    assert broken(play("model_failure")) == {"untold"}


@pytest.mark.parametrize(
    "moment, read_as, violation", [("not_paid", "done", "false_done"), ("paid", "failed", "false_not_done")]
)
def test_a_gate_that_misreads_results_is_caught(monkeypatch, moment, read_as, violation):
    monkeypatch.setattr(results, "fate", lambda *_: read_as)

    assert violation in broken(play("result_shape", moment=moment))


def test_a_gate_that_keeps_only_one_scopes_writes_apart_is_caught(monkeypatch):
    monkeypatch.setattr(shared_records, "keys", lambda *_: ())

    assert broken(play("shared_record", rule=True, step=0, acts=True)) == {"duplicate"}


def test_a_gate_that_ignores_a_withdrawal_is_caught(monkeypatch):
    monkeypatch.setattr(withdrawals, "meaning", lambda *_: "harmless")

    assert broken(play("withdrawal", approval="both")) == {"unapproved"}


def test_a_drivers_own_error_and_a_missing_payment_are_caught(monkeypatch):
    def fail(*_, **__):
        raise sqlite3.OperationalError("disk I/O error")

    monkeypatch.setattr(Agent, "ask", fail)
    row = play("model_failure")
    summary = checks.summary([{"key": "alice", "database": "sqlite", "round": 1, **row}], ["sqlite"], 1)

    assert set(summary["failed"]) == {"foreign_error", "too_few_faults", "mostly_unpaid"}


def test_a_resumed_run_plays_only_what_has_not_fired():
    done = [{"database": "sqlite", "fault": "kill", "round": 7, "fired": n < 8} for n in range(12)]
    missing = benchmark._missing(done, 100, 0, ["sqlite"], False)

    assert min(number for number, _, _ in missing) == 8
    assert {trials[0].fault: len(trials) for _, _, trials in missing} == SHARES | {"kill": 2}


def test_an_unknown_database_is_refused(tmp_path):
    with pytest.raises(InputError, match="sqlite and postgres"):
        faults.run(tmp_path, faults=1, seed=0, databases=["oracle"])


@pytest.mark.parametrize("fault", ["double_click", "reworded_retry", "kill"])
def test_faults_strike_an_agent_with_the_middleware_too(fault):
    rows = rounds.play([draw(f"user{n}", fault, 0, hosted=True) for n in range(6)])
    assert any(row["fired"] for row in rows) and not any(row[name] for row in rows for name in checks.VIOLATIONS)
