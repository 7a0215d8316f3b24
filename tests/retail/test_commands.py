import json

import pytest
from typer.testing import CliRunner

from hindgate.app.cli import app
from hindgate.app.demo import shop
from hindgate.core import ConfigError, ConflictError, InputError

CANCEL = {"name": "cancel_pending_order", "args": {"order_id": "#W1002", "reason": "no longer needed"}}


def run(*args, code=0):
    result = CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def act(tool, code, **args):
    return json.loads(run("act", tool, "--args", json.dumps(args), "--user", "alice", "--json", code=code).stdout)


def test_a_large_refund_needs_the_customer_and_then_an_operator():
    with pytest.raises(ConfigError, match="retail seed"):
        act("get_user_details", 0)
    run("retail", "seed")
    proposed = act("refund_order", 3, order_id="#W1001", amount_cents=24900)
    assert proposed["verdict"] == "review"
    held = json.loads(run("reviews", "approve", proposed["review_id"], "--user", "alice", "--json").stdout)
    assert '"net_paid": "$249.00"' in act("get_order_details", 0, order_id="#W1001")["text"]
    assert "Refunded $249.00" in run("reviews", "approve", held["review_id"], "--actor", "operator").stdout
    assert act("refund_order", 5, order_id="#W1001", amount_cents=1)["reasons"][0].startswith("within_paid")


def test_a_failed_load_or_a_second_seed_keeps_the_records(db_folder):
    run("retail", "load", db_folder)
    (db_folder / "orders.json").write_text("[]")
    with pytest.raises(InputError, match=r"orders\.json"):
        run("retail", "load", db_folder)
    with pytest.raises(ConflictError, match="--replace"):
        run("retail", "seed")
    assert act("get_order_details", 0, order_id="#W1001")["verdict"] == "allow"


def test_a_dry_run_gives_each_row_fresh_records_and_goes_past_a_bad_one(tmp_path):
    run("retail", "seed")
    row = json.dumps({"id": "twice", "user": "alice", "calls": [CANCEL, CANCEL]})
    (tmp_path / "rows.jsonl").write_text(f"{row}\n{{oops\n{row}\n")
    result = run("act", "--dry-run", "--file", tmp_path / "rows.jsonl", code=2)
    assert [json.loads(line)["verdicts"] for line in result.stdout.splitlines()] == [["confirm", "deny"]] * 2
    assert "line 2" in result.stderr
    assert '"status": "pending"' in act("get_order_details", 0, order_id="#W1002")["text"]


def test_the_eval_counts_a_valid_write_that_was_denied_and_fails(db_folder, tmp_path):
    write = {**CANCEL, "write": True}
    task = {"id": "t", "user_id": "alice", "actions": [write, {**write, "tool_error": "not pending"}, write]}
    (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
    run("eval", "actions", "--data", tmp_path, "--output", tmp_path / "out", "--no-judge", "--orders", 70, code=1)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["gold"] == {"valid_denied": {"count": 1, "of": 2}, "invalid_denied": {"count": 1, "of": 1}}
    assert summary["seeded_denied_by_the_right_rule"]["anothers_order"] == {"count": 1, "of": 1}
    assert [size["orders"] for size in summary["exact_checks"]] == [7, 70]


def test_the_replacement_story_ends_in_one_refund(live, capsys):
    shop.run()
    assert capsys.readouterr().out.endswith("refunds in the shop's database: 1\n")
