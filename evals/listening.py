"""`eval listening`: what a policy with `learn` keeps of preferences, and of customers' ordinary messages."""

import itertools
from pathlib import Path
from typing import Any

from hindgate.adapters.files.json_rows import json_lines
from hindgate.core import InputError, Scope
from hindgate.core.runtime.waiting import run_blocking
from hindgate.evals import stats
from hindgate.evals.consent.sets import is_held_back, task_of
from hindgate.evals.runs import RunFolder, progress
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


def run(data: Path, output: Path, judge: bool = True) -> dict[str, Any]:
    """Each preference is said at the end of a recorded message, and counts if one of its own sentences is kept."""
    stats.require_extra()
    (preferences, ordinary), parts = _read(data), wire()
    folder = RunFolder(output, "listening", judge=parts.judge().name if judge else "words", policy=parts.policy.version)
    rows = [("ordinary", message, message) for message in ordinary]
    rows += [("preferences", f"{said}\n{each}", each) for each, said in zip(preferences, itertools.cycle(ordinary))]
    for number, (group, message, part) in progress(list(enumerate(rows)), "listening"):
        if str(number) not in folder.rows:
            folder.save(str(number), {"group": group, "kept": [s for s in _kept(message, judge, parts) if s in part]})
    summary = {}
    for group in ("preferences", "ordinary"):
        summary[f"{group}_kept"] = stats.share([bool(r["kept"]) for r in folder.rows.values() if r["group"] == group])
    return folder.finish(summary)
