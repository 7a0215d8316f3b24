"""Calibration and the one-stage evals, with a scripted judge whose score is written in the draft."""

import json
import random
import re

import pytest
from scipy.stats import binom

from hindgate.core import InputError
from hindgate.evals import calibration, stages
from hindgate.graph import Gate, ScriptedJudge, load_policy


def by_the_draft(question):
    return {"firm": 0.99, "shaky": 0.6}[re.search("firm|shaky", question.text)[0]]


@pytest.fixture
def judged_by(monkeypatch):
    def use(step):
        judge = ScriptedJudge(*[step] * 500)
        for module in (calibration, stages):
            monkeypatch.setattr(module, "Gate", lambda policy: Gate(judge=judge, policy=policy))
        return judge

    return use


def drafts(path, good, bad):
    rows = [("firm", "good")] * good + [("shaky", "bad")] * bad
    shared = {"id": "secret-id", "question": "Summarize it.", "facts": ["The wall stands."]}
    path.write_text(
        "\n".join(json.dumps({**shared, "draft": f"It is {word}.", "label": label}) for word, label in rows)
    )
    return path


def test_the_binomial_tail_is_exact():
    assert calibration.binomial_tail(7, 2000, 0.01) == pytest.approx(binom.cdf(7, 2000, 0.01))


def test_the_bound_holds_as_often_as_it_says():
    rng, broken, chosen = random.Random(1), 0, 0
    for _ in range(100):  # a row with score s is good with chance s, so a cut-off c has risk (1 - c) / 2
        scored = [(score, rng.random() < score) for score in (rng.random() for _ in range(300))]
        if (cut := calibration.lowest_cut(scored, calibration.GRIDS["review"], 0.24, 0.95)) is not None:
            chosen, broken = chosen + 1, broken + ((1 - cut) / 2 > 0.24)
    assert chosen > 50
    assert broken <= 5


def test_calibrate_writes_a_policy_that_stops_the_bad_rows(judged_by, tmp_path):
    judged_by(by_the_draft)
    calibration.run([drafts(tmp_path / "d.jsonl", 80, 20)], tmp_path / "tuned.toml", 0.1, 0.95, None)
    assert load_policy(tmp_path / "tuned.toml").thresholds("scripted").review == 0.65


def test_calibrate_says_when_the_data_cannot_support_the_bound(judged_by, tmp_path):
    judged_by(by_the_draft)
    (found,) = calibration.run([drafts(tmp_path / "d.jsonl", 10, 2)], tmp_path / "tuned.toml", 0.1, 0.95, None)
    assert "cannot support" in found.summary
    assert not (tmp_path / "tuned.toml").exists()


def test_eval_review_counts_both_kinds_of_error_and_shows_no_label_to_the_judge(judged_by, tmp_path):
    judge = judged_by(by_the_draft)
    summary = stages.run("review", drafts(tmp_path / "d.jsonl", 3, 2), tmp_path / "run", None, None)
    assert (summary["good_released"]["count"], summary["bad_released"]["count"], summary["auroc"]) == (3, 2, 1.0)
    assert not re.search("secret-id|good|bad", "".join(call.model_dump_json() for call in judge.calls))
    assert "<svg" in (tmp_path / "run/report.html").read_text()


def test_a_run_whose_judge_never_answered_fails_and_keeps_its_denominators(judged_by, tmp_path):
    judged_by(TimeoutError())
    summary = stages.run("review", drafts(tmp_path / "d.jsonl", 3, 2), tmp_path / "run", None, None)
    assert "never answered" in summary["failed"]
    assert (summary["good_withheld"]["count"], summary["good_withheld"]["of"]) == (3, 3)


def test_an_unlabelled_row_is_named_before_anything_runs(tmp_path):
    (tmp_path / "d.jsonl").write_text('\n{"question": "Why?", "facts": [], "draft": "So."}')
    with pytest.raises(InputError, match="line 2: needs `label`"):
        stages.run("review", tmp_path / "d.jsonl", tmp_path / "run", None, None)
