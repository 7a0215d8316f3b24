"""What `hindgate eval --help` lists, and in which order."""

import subprocess
import sys

import pytest

from support.cli import hindgate_here


@pytest.fixture
def sections(monkeypatch):
    """The lines under each heading that follows the options, on a terminal of 80 columns."""
    monkeypatch.setenv("COLUMNS", "80")
    _, _, options_and_commands = hindgate_here("eval", "--help").stdout.partition("Options:")
    blocks = [block.splitlines() for block in options_and_commands.split("\n\n")[1:]]
    return {heading: lines for heading, *lines in blocks}


def test_the_commands_for_a_user_come_first_and_the_benchmarks_follow(sections):
    first, *others = sections
    names = [line.split()[0] for line in sections[first]]
    assert first == "For your own agent:"
    assert names == ["judge", "conversations", "review", "preflight", "latency"]
    assert others and all(heading.startswith("Benchmarks") for heading in others)


def test_each_command_has_a_whole_sentence_on_one_line(sections):
    lines = [line for section in sections.values() for line in section]
    assert [line for line in lines if not line.endswith(".") or line.endswith("...")] == []


def test_the_help_imports_no_eval():
    code = "import sys, hindgate.app.cli; print('hindgate.evals' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
