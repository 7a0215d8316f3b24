"""`remember --file` with real Hindsight."""

import subprocess
import sys

from hindgate.adapters.memory.hindsight import HindsightMemory
from hindgate.core.values import Scope
from support.cli import hindgate


def test_an_import_killed_midway_and_run_again_stores_each_note_once(live, live_services, user, tmp_path):
    texts = [f"Crate {n} is in aisle {n % 7}." for n in range(120)]
    (tmp_path / "a.csv").write_text("\n".join(["text", *texts]))
    (tmp_path / "b.md").write_text("\r\n".join(f"- {text}" for text in texts), encoding="utf-16")
    endpoint = live_services.memory()
    memory = HindsightMemory(endpoint.url, endpoint.key)

    def stored():
        return sorted(fact.text for fact in memory._list(Scope(user=user), None))

    command = [sys.executable, "-m", "hindgate.app", "remember", "--user", user, "--file", tmp_path / "a.csv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as first:
        assert any(line.endswith(" of 120\n") for line in first.stderr)
        first.kill()
    assert 0 < len(stored()) < 120

    again = hindgate("remember", "--user", user, "--file", tmp_path / "b.md")
    assert again.stdout == "Stored 120 notes as 120 facts.\n"
    assert stored() == sorted(texts)
    memory.forget(Scope(user=user))
    memory.close()
