import csv
import io
import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from hindgate.app.cli import app
from hindgate.graph import Governance, ScriptedMemory
from hindgate.policies.audit.anomalies import Tally, find, fisher


def hindgate(*args, code=0):
    result = CliRunner().invoke(app, list(map(str, args)))
    assert result.exit_code == code, (result.output, result.exception)
    return result.stdout


def test_stored_decisions_are_listed_shown_and_exported_as_text(decision):
    hindgate("governance", "store", json.dumps(decision(agent_id="=1+1", tool_name=" @x", correlation_id="00123")))
    hindgate("governance", "store", json.dumps(decision(action="allow")))
    assert [row["number"] for row in json.loads(hindgate("audit", "list", "--json"))] == [2, 1]
    assert "billing" not in hindgate("audit", "list", "--action", "deny", "--since", "2020-01-01")
    assert "OVER_LIMIT" in hindgate("audit", "show", 2)
    assert json.loads(hindgate("audit", "export", "--agent", "billing"))["action"] == "ALLOW"
    rows = csv.DictReader(io.StringIO(hindgate("audit", "export", "--format", "csv")))
    cells = [(row["agent_id"], row["tool_name"], row["correlation_id"]) for row in rows]
    assert cells == [("'=1+1", "' @x", "'00123"), ("billing", "send_refund", "request-0")]


def test_verify_exits_1_and_names_the_entry(decision, tmp_path):
    hindgate("governance", "store", json.dumps(decision()))
    head = json.loads(hindgate("audit", "verify", "--json"))["head"]
    assert "Intact" in hindgate("audit", "verify", "--head", head)
    assert "saved head" in hindgate("audit", "verify", "--head", "1:" + "0" * 64, code=1)
    with closing(sqlite3.connect(tmp_path / "home" / "ledger.db")) as database, database:
        database.execute("UPDATE hindgate_audit SET body = 'x'")
    assert "entry 1 was changed" in hindgate("audit", "verify", code=1)


def test_fisher_agrees_with_textbook_tables():
    assert fisher(Tally(3, 4), Tally(1, 4)) == pytest.approx(34 / 70)
    assert fisher(Tally(1, 10), Tally(11, 14)) == pytest.approx(0.002759, abs=1e-6)


def test_a_shift_that_chance_explains_among_many_agents_is_no_anomaly(clock):
    def history(agent, denied_now):
        for at, denied in ((clock.now - timedelta(2), 2), (clock.now, denied_now)):
            for n in range(20):
                action = "DENY" if n < denied else "ALLOW"
                yield SimpleNamespace(kind="action", agent_id=agent, tool_name="t", at=at, action=action)

    assert len(find(history("odd", 9), clock.now, 0.05).anomalies) == 1
    crowd = [entry for n in range(20) for entry in history(f"a{n}", 2)]
    found = find([*crowd, *history("odd", 9), *history("broken", 18)], clock.now, 0.05)
    assert (found.tested, [each.agent_id for each in found.anomalies]) == (22, ["broken"])


def test_anomalies_compare_today_with_the_days_before(decision, clock):
    governance = Governance(memory=ScriptedMemory())
    for n in range(6):
        governance.store(decision(n, "ALLOW", timestamp=clock.now - timedelta(3)))
        governance.store(decision(n))
    assert "0/6 6/6" in " ".join(hindgate("audit", "anomalies").split())


def test_the_benchmark_measures_each_size(tmp_path, monkeypatch):
    monkeypatch.setenv("HINDGATE_GOVERNANCE", "true")  # so that the command's own setting is undone
    summary = json.loads(hindgate("eval", "audit", "--output", tmp_path / "run", "--sizes", "3,6"))
    assert [(row["entries"], row["intact"]) for row in summary["sizes"]] == [(3, True), (6, True)]
