import importlib.util
from statistics import fmean

import pytest

from hindgate.core import ConfigError
from hindgate.evals import report, stats


def test_a_rate_has_the_exact_interval():
    assert stats.rate(0, 10) == {"count": 0, "of": 10, "rate": 0, "low": 0, "high": round(1 - 0.025**0.1, 4)}
    assert stats.rate(0, 0)["rate"] is None


def test_auroc_counts_ties_as_half():
    assert stats.auroc([0.9, 0.5], [0.5, 0.1]) == 0.875
    assert stats.auroc([], [0.5]) is None


def test_the_sign_test_ignores_ties():
    assert stats.sign_test([True] * 7, [False] * 5 + [True] * 2) == {"wins": 5, "losses": 0, "ties": 2, "p": 0.0625}
    assert stats.sign_test([True], [True])["p"] == 1


def test_the_bootstrap_resamples_whole_groups():
    rows = [0.0] * 50 + [1.0] * 50
    assert stats.bootstrap(rows, lambda row: row, fmean) == {"value": 0.5, "low": 0, "high": 1}
    assert stats.bootstrap(rows, lambda row: "one", fmean)["low"] is None


def test_equal_scores_are_released_together():
    assert report.risk_coverage([(0.9, True), (0.5, True), (0.5, False), (0.1, False)]) == [
        (0.25, 0),
        (0.75, 1 / 3),
        (1, 0.5),
    ]


def test_a_report_keeps_text_as_text(tmp_path):
    evil = "<script>$\\x$"
    summary = {evil: {evil: [evil]}, "released": stats.rate(1, 4)}
    page = report.write(tmp_path, evil, summary, {evil: [(0.9, True), (0.1, False)]}).read_text()
    assert "<script" not in page
    assert "<svg" in page
    assert "1/4" in page


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ConfigError, match=r"hindgate\[evals\]"):
        stats.require_extra()
