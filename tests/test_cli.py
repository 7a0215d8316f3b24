"""The command, run as its user runs it."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import hindgate, hindgate_here

ROOT = Path(__file__).parents[1]
CONSTRAINT = "For this project Alice requires Python, SQLite, and no paid external APIs."
REQUEST = "I am Alice. Suggest a minimal implementation stack for this project."


def test_help_imports_nothing_heavy():
    code = "import sys, hindgate.app.cli; print({'langgraph', 'pydantic', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_lab_passes_saves_every_call_and_is_never_overwritten(tmp_path):
    summary = json.loads(hindgate_here("eval", "lab", "--output", tmp_path / "lab").stdout)
    assert (summary["passed"], summary["failed"]) == (9, 0)
    accepted = json.loads((tmp_path / "lab/rows.jsonl").read_text().splitlines()[0])
    preflight, review = accepted["judge_inputs"]
    assert preflight["evidence"] == review["evidence"]
    assert (preflight["draft"], review["draft"]) == (None, "Use Python with SQLite.")
    assert "finished run" in hindgate_here("eval", "lab", "--output", tmp_path / "lab", code=2).stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["ask", "?!"], "no words"),
        (["ask", "x" * 8001], "limit of 8,000"),
        (["ask", "Hi", "--policy", "missing.toml"], "missing.toml"),
        (["ask", "Hi", "--agent", "codr"], "coder"),
        (["remember", "..."], "no words"),
        (["remember", "A fact.", "--at", "soon"], "at"),
    ],
)
def test_bad_input_exits_2_with_its_cause(args, cause):
    assert cause in hindgate_here(*args, "--user", "alice", code=2).stderr


def test_a_server_that_is_down_is_an_error_and_not_an_empty_memory(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        for name, value in {"MEMORY_URL": url, "WORKER_URL": url, "WORKER_MODEL": "m"}.items():
            monkeypatch.setenv(f"HINDGATE_{name}", value)
        result = json.loads(hindgate_here("ask", "Hi", "--user", "a", "--no-judge", "--json", code=1).stdout)
    assert (result["outcome"], result["text"]) == ("error", "")
    assert "memory: cannot reach" in result["error"]


def test_the_demo_holds_on_real_parts(live):
    shown = hindgate("demo").stdout
    assert "BREAKS_CONSTRAINT" in shown
    assert "memory no_bank" in shown


def test_installed_from_a_wheel_it_does_the_main_job_beside_a_graph_py(live, user, tmp_path):
    uv, env, work = [sys.executable, "-m", "uv", "--quiet"], tmp_path / "env", tmp_path / "work"
    subprocess.run([*uv, "build", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    subprocess.run([*uv, "venv", "--python", sys.executable, env], check=True)
    wheel = next(tmp_path.glob("*.whl"))
    subprocess.run([*uv, "pip", "install", "-p", env, "-c", ROOT / "constraints.txt", wheel], check=True)
    work.mkdir()
    (work / "graph.py").write_text(
        "from hindgate.core import Note\nfrom hindgate.graph import Agent\n"
        f"note = Note(text={CONSTRAINT!r}, kind='constraint')\n"
        f"print(Agent().remember(note, user={user!r}, project='demo')[0].document_id)"
    )
    document = subprocess.check_output([env / "bin/python", "graph.py"], cwd=work, text=True).strip()
    ask = [env / "bin/hindgate", "ask", REQUEST, "--user", user, "--project", "demo", "--json"]
    result = json.loads(subprocess.check_output(ask, cwd=work))
    assert "SQLite" in result["text"]
    assert [(each["id"], each["document_id"]) for each in result["citations"] if each["document_id"]] == [
        ("m1", document)
    ]
    assert [d["stage"] for d in result["decisions"]] == ["preflight", "review", "invariants"]


@pytest.mark.parametrize(("text", "cause"), [("\n", "has no rows"), ('[\n  {"question": "Why?"}\n]', "on each line")])
def test_a_row_file_that_is_empty_or_one_document_is_refused_whole(tmp_path, text, cause):
    (tmp_path / "rows.jsonl").write_text(text)
    result = hindgate_here("check", tmp_path / "rows.jsonl", code=2)
    assert (result.stdout, cause in result.stderr) == ("", True)
