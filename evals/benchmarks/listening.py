"""`eval listening`: what a policy with `learn` keeps of preferences, and of customers' ordinary messages."""

import itertools
from functools import partial
from pathlib import Path
from typing import Any

from hindgate.adapters.files.json_rows import json_lines
from hindgate.core import InputError, Scope
from hindgate.core.runtime.waiting import run_blocking
from hindgate.evals import stats
from hindgate.evals.benchmarks.consent.sets import is_held_back, task_of
from hindgate.evals.runner import Row, RunFolder
from hindgate.nodes.memory import learning as listening
from hindgate.policies.memory import learning
from hindgate.wiring.parts import Wiring, wire

_SCOPE = Scope(user="eval-listening")


def _read(data: Path) -> tuple[list[str], list[str]]:
    """The preferences, and the customers' messages in the tasks on which nothing is trained."""
    try:
        stated = [fact for row in json_lines(data / "prefeval/drafts.jsonl") for fact in row["facts"]]
        runs = [run for run in json_lines(data / "conversations/runs.jsonl") if is_held_back(task_of(run))]
        said = [
            each["content"] for run in runs for each in run["messages"] if each["role"] == "user" and each["content"]
        ]
    except KeyError as error:
        raise InputError(f"a row in {data} has no {error}; see docs/evals.md for the format") from None
    return list(dict.fromkeys(stated)), said


def _kept(message: str, judge: bool, parts: Wiring) -> list[str]:
    if (heard := learning.unread(message, "", "", parts.clock(), judge=judge)) is None:
        return []
    return [note.text for note in run_blocking(listening.lasting(_SCOPE, heard, parts))]


def _measure(step: tuple[str, str, str], judge: bool, parts: Wiring) -> Row:
    """Return what is kept of a message. A step is its group, the message, and the part that counts."""
    group, message, counted_part = step
    return {"group": group, "kept": [text for text in _kept(message, judge, parts) if text in counted_part]}


def run(data: Path, output: Path, judge: bool = True) -> dict[str, Any]:
    """Each preference is said at the end of a recorded message, and counts if one of its own sentences is kept."""
    stats.require_extra()
    (preferences, ordinary), parts = _read(data), wire()
    folder = RunFolder(output, "listening", judge=parts.judge().name if judge else "words", policy=parts.policy.version)
    rows = [("ordinary", message, message) for message in ordinary]
    rows += [("preferences", f"{said}\n{each}", each) for each, said in zip(preferences, itertools.cycle(ordinary))]
    steps = {str(number): row for number, row in enumerate(rows)}
    folder.run_steps(steps, partial(_measure, judge=judge, parts=parts), label="listening")
    summary = {}
    for group in ("preferences", "ordinary"):
        summary[f"{group}_kept"] = stats.share([bool(r["kept"]) for r in folder.rows.values() if r["group"] == group])
    return folder.finish(summary)
