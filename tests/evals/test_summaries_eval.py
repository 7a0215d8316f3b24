"""`eval summaries` on two recorded answers, with a judge that agrees to everything."""

import json

from hindgate.evals.benchmarks.consent import sets
from hindgate.graph import ScriptedJudge
from hindgate.wiring import providers
from support.cli import hindgate_here


def recorded(label, answer):
    call = {"id": "1", "type": "function", "function": {"name": "renew", "arguments": '{"book": "Emma"}'}}
    messages = [
        {"role": "user", "content": "I need Emma for longer."},
        {"role": "assistant", "content": "Shall I renew Emma?"},
        {"role": "user", "content": answer},
        {"role": "assistant", "content": None, "tool_calls": [call]},
    ]
    return {"id": label, "domain": "library", "task": 1, "messages": messages, "message": 3, "label": label}


def test_it_counts_a_consent_and_none_of_the_refusals_and_changes(tmp_path, monkeypatch):
    provide = providers.Judges
    monkeypatch.setattr(providers, "Judges", lambda _given, *rest, **more: provide(ScriptedJudge(), *rest, **more))
    monkeypatch.setattr(sets, "_HERE", tmp_path)
    lines = "".join(json.dumps(row) + "\n" for row in (recorded("consent", "Yes"), recorded("refusal", "No")))
    (tmp_path / "conversations").mkdir()
    (tmp_path / "conversations/runs.jsonl").write_text(lines)
    (tmp_path / "labels.jsonl").write_text(lines)
    summary = json.loads(hindgate_here("eval", "summaries", "--data", tmp_path, "--output", tmp_path / "run").stdout)

    accepted = {label: share["count"] for label, share in summary["accepted"].items()}
    assert accepted == {"consent": 1, "refusal": 0, "written_change": 0, "written_refusal": 0}
