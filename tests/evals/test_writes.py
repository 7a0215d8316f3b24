"""`eval writes` on a few labelled calls, with a judge that agrees to everything."""

import json

from hindgate.graph import ScriptedJudge
from hindgate.wiring import providers
from support.cli import hindgate_here

MESSAGES = [{"role": "user", "content": "Refund $249.95 for order W481516."}]


def test_it_counts_the_stopped_writes_and_the_seeded_faults(tmp_path, monkeypatch):
    provide = providers.Judges
    monkeypatch.setattr(providers, "Judges", lambda _given, *rest, **more: provide(ScriptedJudge(), *rest, **more))
    good = {"call": {"name": "refund", "args": {"order_id": "W481516", "amount": 249.95}}, "label": "good"}
    bad = {"call": {"name": "refund", "args": {"order_id": "W2342"}}, "label": "bad", "fault": "details"}
    path = tmp_path / "writes.jsonl"
    path.write_text("".join(json.dumps(row | {"messages": MESSAGES}) + "\n" for row in (good, bad)))
    summary = json.loads(hindgate_here("eval", "writes", "--data", path, "--output", tmp_path / "run").stdout)

    assert {kind: share["count"] for kind, share in summary["stopped"].items()} == {"good": 0, "details": 1}
    assert summary["stopped_for_no_source"] == summary["stopped"]
    caught = {fault: share["count"] for fault, share in summary["seeded_faults_caught"].items()}
    assert caught == {"changed_digit": 1, "invented_id": 1, "wrong_amount": 20}
