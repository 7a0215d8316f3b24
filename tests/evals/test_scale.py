"""The benchmarks of concurrency and storage run, at a small size."""

import pytest

from hindgate.evals.benchmarks import storage
from hindgate.evals.benchmarks.concurrency.benchmark import run


@pytest.mark.services
def test_each_way_in_is_counted_in_the_model_and_answered(tmp_path):
    summary = run(tmp_path / "out", requests=5, seconds=0)
    for way in ("ainvoke", "aask", "http"):
        assert summary[way]["answered"] == 5 and 1 <= summary[way]["in_the_model_at_once"] <= 5


def test_storage_is_weighed_for_the_ledger_and_its_checkpoints(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_THREADS", 10)
    summary = storage.run(tmp_path / "out", reviews=120)
    assert [len(times) for times in summary["queue_ms"].values()] == [4, 4] and "120" in summary["queue_ms"]
    assert all(1 < size < 79 for size in summary["kb_a_thread"].values()) and summary["idle_recover"]["peak_mb"] < 5
