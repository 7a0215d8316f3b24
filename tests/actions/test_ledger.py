"""Migrations, the production profile, and the operator's commands."""

import json
import sys
from types import SimpleNamespace

import pytest
from actions import children
from actions.till import LARGE, pay
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from hindgate.adapters.ledger import SqlLedger, tables
from hindgate.app import cli
from hindgate.core import ConfigError
from hindgate.graph import ScriptedJudge, ScriptedMemory, ScriptedWorker, build_graph


@pytest.fixture
def hindgate(monkeypatch, capsys, ledger_url):
    monkeypatch.setenv("HINDGATE_LEDGER_URL", ledger_url)

    def run(*args, code=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["hindgate", *args])
        with pytest.raises(SystemExit) as exit:
            cli.main()
        out, err = capsys.readouterr()
        assert exit.value.code == code, err
        return err if code else out

    return run


def scripted():
    return {"worker": ScriptedWorker(), "judge": ScriptedJudge(), "memory": ScriptedMemory()}


@pytest.fixture
def copied_ledgers():
    """Here each new ledger goes through the migrations."""


def test_migrate_makes_exactly_the_declared_tables(hindgate, ledger_url):
    with pytest.raises(ConfigError, match="hindgate migrate"):
        SqlLedger(ledger_url, migrate=False)
    assert hindgate("migrate") == hindgate("migrate") == f"The ledger is at format {tables.REVISION}.\n"
    with SqlLedger(ledger_url, migrate=False).db.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
        for name, table in tables.metadata.tables.items():  # which Alembic does not compare
            assert inspect(connection).get_pk_constraint(name)["constrained_columns"] == table.primary_key.c.keys()


@pytest.mark.services
def test_several_processes_migrate_at_once(processes, ledger_url):
    barrier = processes.Barrier(3)
    racers = [processes.Process(target=children.migrate, args=(ledger_url, barrier)) for _ in range(3)]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join(60)
    assert [racer.exitcode for racer in racers] == [0, 0, 0]
    assert SqlLedger(ledger_url, migrate=False).events(0, 1) == []


@pytest.mark.parametrize("missing", ["worker", "judge", "memory", "ledger"])
def test_the_production_profile_refuses_each_embedded_default(monkeypatch, missing):
    monkeypatch.setenv("HINDGATE_PROFILE", "production")
    with pytest.raises(ConfigError, match=f"production profile.*HINDGATE_{missing.upper()}"):
        build_graph(**scripted() | {missing: None})


def test_the_production_profile_does_not_migrate_by_itself(monkeypatch, postgres_url):
    monkeypatch.setenv("HINDGATE_PROFILE", "production")
    with pytest.raises(ConfigError, match="hindgate migrate"):
        build_graph(**scripted(), ledger=postgres_url)


def test_an_operator_works_the_queue_from_the_command_line(till, hindgate, monkeypatch):
    shop = till(LARGE, pay(7000), pay(8000))
    for thread in "abc":
        shop.say(thread=thread)
        shop.say("yes", thread=thread)
    monkeypatch.setitem(sys.modules, "my_service", SimpleNamespace(graph=shop.graph))
    first, second, third = (review["id"] for review in json.loads(hindgate("reviews", "list", "--json")))
    assert "Pay 70.00 from Savings." in hindgate("reviews", "list")
    assert "Large payments go to an operator." in hindgate("reviews", "show", first)
    assert json.loads(hindgate("reviews", "show", first, "--json"))["kind"] == "action"
    assert "no review" in hindgate("reviews", "show", "r-none", code=2)
    assert "other tools" in hindgate("reviews", "approve", first, code=2)

    monkeypatch.setenv("HINDGATE_GRAPH", "my_service:graph")
    assert "needs an operator" in hindgate("reviews", "approve", first, "--user", "alice", code=2)
    assert "--args" in hindgate("reviews", "edit", second, "--args", "{oops", code=2)
    assert "takes args" in hindgate("reviews", "edit", second, "--text", "Hello.", code=2)
    assert shop.paid == []
    hindgate("reviews", "approve", first, "--actor", "olga")
    edited = json.loads(hindgate("reviews", "edit", second, "--args", json.dumps(pay(300).args), "--json"))
    hindgate("reviews", "approve", edited["review_id"], "--user", "alice")
    hindgate("reviews", "reject", third, "--message", "Too much.")
    assert "already rejected" in hindgate("reviews", "approve", third, code=2)
    assert (shop.paid, shop.agent.review(first).actor.name) == ([6000, 300], "olga")
    assert (hindgate("reviews", "list"), hindgate("reviews", "recover")) == (
        "No review is waiting.\n",
        "Recovered 0.\n",
    )
