"""`eval listening`: what a policy with `learn` keeps of preferences, and of ordinary messages."""

import itertools
from functools import partial
from pathlib import Path

from hindgate.adapters.files.json_rows import read_json_lines
from hindgate.core import InputError, Scope
from hindgate.core.runtime.waiting import run_blocking
from hindgate.evals import stats
from hindgate.evals.benchmarks.consent.sets import is_held_back, task_of
from hindgate.evals.runner import Row, RunFolder, Summary
from hindgate.nodes.memory.learning import notes_to_store
from hindgate.policies.memory import learning
from hindgate.wiring.parts import Wiring, wire

_SCOPE = Scope(user="eval-listening")


def _read_preferences_and_messages(data: Path) -> tuple[list[str], list[str]]:
    """Return PrefEval's preferences, and the customers' messages in the held-back tasks."""
    try:
        preferences = [fact for row in read_json_lines(data / "prefeval/drafts.jsonl") for fact in row["facts"]]
        runs = [run for run in read_json_lines(data / "conversations/runs.jsonl") if is_held_back(task_of(run))]
        messages = [message for run in runs for message in run["messages"]]
        texts = [message["content"] for message in messages if message["role"] == "user" and message["content"]]
    except KeyError as error:
        raise InputError(f"a row in {data} has no {error}; see docs/evals.md for the format") from None
    return list(dict.fromkeys(preferences)), texts


def _kept_texts(message: str, judge: bool, parts: Wiring) -> list[str]:
    """Return the texts of the notes that memory would keep from a customer's message."""
    unread_message = learning.note_to_queue(message, "", "", parts.clock(), judge=judge)
    if unread_message is None:
        return []
    return [note.text for note in run_blocking(notes_to_store(_SCOPE, unread_message, parts))]


def _measure(step: tuple[str, str, str], judge: bool, parts: Wiring) -> Row:
    """Return what is kept of a message. A step is (group, message, the part that counts)."""
    group, message, counted_part = step
    return {"group": group, "kept": [text for text in _kept_texts(message, judge, parts) if text in counted_part]}


def run(data: Path, output: Path, judge: bool = True) -> Summary:
    """Return the share of preferences, and of ordinary messages, from which memory keeps a note.

    Each preference is said at the end of a recorded message, and counts if one of its own sentences
    is kept. With `judge` false, only the words are read.
    """
    stats.require_extra()
    preferences, ordinary = _read_preferences_and_messages(data)
    parts = wire()
    folder = RunFolder(output, "listening", judge=parts.judge().name if judge else "words", policy=parts.policy.version)
    cases = [("ordinary", message, message) for message in ordinary]
    for preference, message in zip(preferences, itertools.cycle(ordinary)):
        cases.append(("preferences", f"{message}\n{preference}", preference))
    steps = {str(number): case for number, case in enumerate(cases)}
    folder.run_steps(steps, partial(_measure, judge=judge, parts=parts), label="listening")
    summary = {}
    for group in ("preferences", "ordinary"):
        rows = [row for row in folder.rows.values() if row["group"] == group]
        summary[f"{group}_kept"] = stats.share([bool(row["kept"]) for row in rows])
    return folder.finish(summary)
