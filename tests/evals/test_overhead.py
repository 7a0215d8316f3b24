import contextlib
import dataclasses
import json

import pytest
from typer.testing import CliRunner

from hindgate.app.cli.evals import app
from hindgate.core import HindgateError
from hindgate.evals.benchmarks import overhead
from hindgate.evals.benchmarks.overhead import nemo
from hindgate.evals.benchmarks.overhead.arms import Gated, NoLedger, Request


def test_every_arm_is_timed_in_every_round(tmp_path):
    result = CliRunner().invoke(app, ["overhead", "--output", str(tmp_path), "--rounds", "3", "--no-nemo"])
    summary = json.loads((tmp_path / "summary.json").read_text())
    rows = [json.loads(line) for line in (tmp_path / "rows.jsonl").read_text().splitlines()]
    assert result.exit_code == 0
    assert (summary["nodes"][0], summary["nodes"][-1], summary["nemo_ms"]) == ("intake", "release", None)
    for arm in ("hindgate", "bare_graph", "with_ledger", "with_checkpoints"):
        assert summary[f"{arm}_ms"] == round(sorted(row[arm] for row in rows)[1], 4)


def test_the_rest_runs_when_nemo_cannot_be_installed(tmp_path, monkeypatch):
    (tmp_path / "a-file").touch()
    monkeypatch.setenv("HINDGATE_CACHE", str(tmp_path / "a-file" / "cache"))
    summary = overhead.run(tmp_path / "out", rounds=2, with_nemo=True)
    assert summary["nemo"].startswith("could not be installed")
    assert summary["nemo_ms"] is None and summary["hindgate_ms"] is not None


def test_the_default_set_up_is_compared_with_nemo(tmp_path, monkeypatch):
    monkeypatch.setattr(nemo, "install", lambda logs: tmp_path / "python")
    monkeypatch.setattr(nemo, "running", lambda python, log: contextlib.nullcontext(lambda request: 20.0))
    summary = overhead.run(tmp_path / "out", rounds=3, with_nemo=True)
    assert summary["with_checkpoints_times_nemo"] == pytest.approx(summary["with_checkpoints_ms"] / 20, abs=0.001)


def test_only_an_answer_is_timed_and_nothing_is_stored(tmp_path):
    ledger = NoLedger(f"sqlite:///{tmp_path / 'ledger.db'}")
    arm, request = Gated(ledger, checkpointer=False), Request.numbered(1)
    arm(request)
    assert (ledger.audit.counter("audit"), ledger.threads.scope(request.name)) == (0, None)
    with pytest.raises(HindgateError):
        arm(dataclasses.replace(request, draft="It is backed up at 5 pm [m1]."))
    ledger.close()
