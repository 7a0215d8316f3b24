"""`eval latency` at a fast pace, with neither NeMo nor the local judge."""

import functools
import json

import pytest
from langchain_core.messages import convert_to_messages
from typer.testing import CliRunner

from hindgate.adapters.judges.chat import review
from hindgate.app.cli.evals import app
from hindgate.core.findings import Submission
from hindgate.core.text.sentences import sentences
from hindgate.evals import latency
from hindgate.evals.latency import answers, arms, figures
from hindgate.evals.latency.arms import Piece
from hindgate.evals.latency.sample import Sample
from hindgate.evals.latency.server import Pace, serving, tokens_of

FAST = Pace(wait_seconds=0, tokens_a_second=5000)
ARMS = ["bare", "unstreamed", "streamed"]


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """Runs the command, and gives its exit code, summary and rows."""
    monkeypatch.setattr(latency, "run", functools.partial(latency.run, pace=FAST))

    def evaluate(*options):
        folder = tmp_path / "out"
        arguments = ["latency", "--output", str(folder), "--no-local", *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        rows = [json.loads(line) for line in (folder / "rows.jsonl").read_text().splitlines()]
        return result.exit_code, json.loads((folder / "summary.json").read_text()), rows

    return evaluate


def test_every_arm_gives_the_whole_reply_in_every_round(evaluate):
    exit_code, summary, rows = evaluate("--no-nemo", "--rounds", "3")
    orders = [tuple(row["arm"] for row in rows if row["round"] == number) for number in (1, 2, 3)]
    assert (exit_code, summary["failed"], len(rows)) == (0, [], 9)
    assert {name: arm["whole_replies"] for name, arm in summary["arms"].items()} == dict.fromkeys(ARMS, 3)
    assert all(sorted(order) == sorted(ARMS) for order in orders) and len(set(orders)) > 1
    for row in rows:
        written, *checks = row["calls"]
        reply_tokens = len(tokens_of(Sample.numbered(row["round"]).reply))
        assert (written["model"], written["output_tokens"]) == ("agent", reply_tokens)
        assert all(check["model"] == "judge" for check in checks)
        assert row["prompt_tokens"] == sum(call["prompt_tokens"] for call in row["calls"])
        if row["arm"] == "bare":
            assert (len(checks), row["pieces"]) == (0, reply_tokens)
        elif row["arm"] == "unstreamed":
            assert (len(checks), row["pieces"]) == (1, 1)
        else:
            assert 1 <= len(checks) <= 3


def test_a_withheld_reply_is_reported_and_not_timed(evaluate, tmp_path):
    policy = tmp_path / "strict.toml"
    policy.write_text('[confidential]\nfields = ["tracking_number"]\n')
    exit_code, summary, rows = evaluate("--no-nemo", "--rounds", "1", "--policy", str(policy))
    assert exit_code == 1
    assert [line.partition(";")[0] for line in summary["failed"]] == [
        "unstreamed released 0 of 1 replies whole",
        "streamed released 0 of 1 replies whole",
    ]
    assert [summary["arms"][arm]["last_words_s"] is None for arm in ARMS] == [False, True, True]
    assert all("a person" in row["shown"] for row in rows if row["arm"] != "bare")


def test_the_baseline_policy_runs_and_so_does_the_rest_when_nemo_cannot_be_installed(evaluate, tmp_path, monkeypatch):
    (tmp_path / "a-file").touch()
    monkeypatch.setenv("HINDGATE_CACHE", str(tmp_path / "a-file" / "cache"))
    exit_code, summary, _ = evaluate("--rounds", "1", "--policy", "baseline")
    assert (exit_code, list(summary["arms"])) == (0, ARMS)
    assert summary["arms"]["unstreamed"]["model_calls"] == 3  # the preflight, the reply and the review
    assert summary["nemo"].startswith("could not be installed")


def test_the_server_counts_four_characters_a_token_streamed_or_not():
    with serving(FAST) as server:
        server.begin(lambda model, messages: "0123456789")
        model = arms.chat_model(server.url, "any")
        prompt = convert_to_messages([("system", "x" * 40), ("user", "x" * 5)])
        assert [chunk.text for chunk in model.stream(prompt) if chunk.text] == ["0123", "4567", "89"]
        assert model.invoke(prompt).text == "0123456789"
    assert [(call.prompt_tokens, call.output_tokens) for call in server.calls] == [(12, 3), (12, 3)]


def test_the_judge_writes_an_entry_for_each_submitted_sentence():
    sample = Sample.numbered(0)
    submission = Submission(instructions=(), conversation=(), notes=(), sentences=tuple(sample.findings)[2:4])
    prompt = [{"content": message.text} for message in review.prompt(submission)]
    findings = review.parse_findings(json.loads(answers.answer(sample, answers.JUDGE, prompt)), submission)
    assert [(each.role, each.sources) for each in findings.sentences] == [("record", ("t1",)), ("rule", ("s1", "t1"))]


def test_each_round_has_another_reply_of_about_250_words():
    samples = [Sample.numbered(number) for number in range(6)]
    assert len({sample.reply for sample in samples}) == 6
    for sample in samples:
        assert 240 <= len(sample.reply.split()) <= 260
        assert list(sentences(sample.reply)) == list(sample.findings)


def test_medians_leave_out_a_cut_reply_and_compare_within_a_round():
    def row(number, arm, *pieces):
        return {"round": number, "arm": arm, **figures.of_reply("A. B.", [Piece(*piece) for piece in pieces], [])}

    rows = [
        row(1, "bare", (1, "A."), (4, " B.")),
        row(1, "streamed", (2, "A."), (5, " B.")),
        row(2, "bare", (1, "A."), (8, " B.")),
        row(2, "streamed", (1, "A.")),
    ]
    summary = figures.of_run(rows, ["bare", "streamed"])
    names = ("whole_replies", "first_words_s", "last_words_s", "first_words_share", "times_bare", "longest_pause_s")
    assert [summary["arms"]["streamed"][name] for name in names] == [1, 2, 5, 0.4, 1.25, 3]
    assert summary["failed"] == ["streamed released 1 of 2 replies whole; see `shown` in rows.jsonl"]
