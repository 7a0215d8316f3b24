"""The runner that every eval shares: its output folder, resuming, progress and the summary."""

import importlib.metadata
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from hindgate.core import InputError
from hindgate.core.values import digest

T = TypeVar("T")

Row = dict[str, Any]
"""The result of one step of an eval, which is one line of rows.jsonl."""

Summary = dict[str, Any]
"""An eval's figures by name. A true value under `failed` makes its command exit 1."""

_SECONDS_BETWEEN_PROGRESS_LINES = 5
_FINGERPRINT_CHARS = 16


class RunFolder:
    """The output folder of one run of an eval.

    It holds run.json from the start, a line of rows.jsonl for each finished step, and at the end
    summary.json. Opening the folder of an interrupted run with the same settings resumes that run.

    Attributes:
        manifest: What run.json holds: the `suite`, its `settings`, hindgate's `revision`, and when
            the run first `started`.
        rows: The row of each finished step by its key, with those from before an interruption.
    """

    def __init__(self, path: Path, suite: str, **settings: Any) -> None:
        """Start or resume a run of the eval named `suite`. Its results depend on `settings`.

        Raises:
            InputError: The folder holds a finished run, or a run with other settings.
        """
        if (path / "summary.json").exists():
            raise InputError(f"{path} holds a finished run; choose another --output")
        self._path = path
        self.manifest = _read_or_create_manifest(path, suite, settings)
        self.rows = _recover_rows(path / "rows.jsonl")

    def unfinished(self, steps: Mapping[str, T]) -> dict[str, T]:
        """Return those of the steps, by key, that have no saved row yet."""
        return {key: step for key, step in steps.items() if key not in self.rows}

    def run_steps(self, steps: Mapping[str, T], measure: Callable[[T], Row], label: str | None = None) -> None:
        """Call `measure` on each step that has no row yet, and save its row under the step's key.

        With a `label`, progress is shown under that name.
        """
        keys = list(self.unfinished(steps))
        keys_in_turn: Iterable[str] = progress(keys, label) if label else keys
        for key in keys_in_turn:
            self.save(key, measure(steps[key]))

    def save(self, key: str, row: Row) -> None:
        """Add a finished step's row to `rows` and to rows.jsonl, with its key under `key`."""
        self.rows[key] = to_jsonable_python({"key": key, **row})
        with (self._path / "rows.jsonl").open("a") as file:
            file.write(json.dumps(self.rows[key]) + "\n")

    def scratch_user(self, name: str) -> str:
        """Return a user for this run's scratch bank called `name`.

        A resumed run gets the same user, so it reuses the bank that a kill left, and can remove it.
        """
        return f"eval-{fingerprint(self.manifest['started'], name)}"

    def finish(self, figures: Summary) -> Summary:
        """Write the manifest and the figures together as summary.json, and return that summary."""
        summary: Summary = to_jsonable_python({**self.manifest, **figures})
        _write_json_atomically(self._path / "summary.json", summary)
        return summary


def progress(items: Sequence[T], label: str) -> Iterator[T]:
    """Yield the items, and print how many are done every few seconds and after the last."""
    started = time.monotonic()
    last_printed = started
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - last_printed > _SECONDS_BETWEEN_PROGRESS_LINES or done == len(items):
            last_printed = now
            print_progress(label, done, len(items), now - started)


def print_progress(label: str, done: int, total: int, seconds: float) -> None:
    """Print a line such as "review: 40/200 in 12 s" to standard error. It suits a log too."""
    print(f"{label}: {done}/{total} in {seconds:.0f} s", file=sys.stderr, flush=True)


def sample(items: Sequence[T], limit: int | None) -> list[T]:
    """Return at most `limit` of the items, in their order, or all of them if `limit` is None.

    The choice is random but the same every time, so that a resumed run has the same steps.
    """
    if limit is None or limit >= len(items):
        return list(items)
    positions = random.Random(0).sample(range(len(items)), limit)
    return [items[position] for position in sorted(positions)]


def fingerprint(*values: object) -> str:
    """Return a short digest of the values, such as stands for a data set in a run's settings."""
    return digest(*values)[:_FINGERPRINT_CHARS]


def _read_or_create_manifest(folder: Path, suite: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the contents of the folder's run.json, after creating both if the run is new.

    Raises:
        InputError: run.json is of another suite, or has other settings.
    """
    path = folder / "run.json"
    identity = to_jsonable_python({"suite": suite, "settings": settings})
    if path.exists():
        manifest: dict[str, Any] = json.loads(path.read_text())
        if any(manifest.get(key) != value for key, value in identity.items()):
            raise InputError(f"{folder} holds a run with other settings; choose another --output")
        return manifest
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # its rows may hold customers' words
    manifest = {**identity, "revision": _revision(), "started": datetime.now(UTC).isoformat()}
    _write_json_atomically(path, manifest)
    return manifest


def _recover_rows(path: Path) -> dict[str, Row]:
    """Return the rows of a rows.jsonl by key, or none if there is no such file.

    A last line that a kill left unfinished is cut from the file.
    """
    if not path.exists():
        return {}
    whole_lines, last_newline, _torn_line = path.read_bytes().rpartition(b"\n")
    os.truncate(path, len(whole_lines) + len(last_newline) if whole_lines else 0)
    rows = map(json.loads, whole_lines.splitlines())
    return {row["key"]: row for row in rows}


def _write_json_atomically(path: Path, value: object) -> None:
    partial_path = path.with_suffix(".partial")
    partial_path.write_text(json.dumps(value, indent=2) + "\n")
    partial_path.replace(path)


def _revision() -> str:
    """Return hindgate's version, with the commit if it runs from a checkout: "0.4.0+7ac0f95"."""
    version = importlib.metadata.version("hindgate")
    root = Path(__file__).resolve().parents[1]
    if not (root / ".git").exists():
        return version
    command = ["git", "describe", "--always", "--dirty"]
    try:
        git = subprocess.run(command, cwd=root, capture_output=True, text=True)
    except OSError:
        return version
    return f"{version}+{git.stdout.strip()}"
