"""NeMo Guardrails as an arm. It has its own environment in the cache, and idles between turns."""

import functools
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hindgate.adapters.embedded.cache import Cache
from hindgate.core import ProviderError
from hindgate.evals.benchmarks.overhead.arms import Arm
from hindgate.wiring.settings import Settings

PINS = Path(__file__).with_name("nemo-requirements.txt")
_OFFLINE = {"NEMO_GUARDRAILS_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1"}


def install(logs: Path) -> Path:
    """Install NeMo Guardrails in the cache if need be, and return the path of its Python."""
    cache = Cache(Settings.load().cache, logs, functools.partial(print, file=sys.stderr))
    return cache.environment("nemo", PINS, "0.3 GB") / "bin/python"


@contextmanager
def conversing(python: Path, script: Path, log: Path, *arguments: str) -> Iterator[Callable[[object], Any]]:
    """Start a script under NeMo's interpreter `python`. Yield a function that sends it a value, and gives its answer.

    Each is one line of JSON. The script's errors go to the file `log`.
    """
    command = [str(python), "-I", str(script), *arguments]
    pipe = subprocess.PIPE
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, env=_OFFLINE, text=True) as process,
    ):

        def ask(value: object) -> Any:
            assert process.stdin and process.stdout
            print(json.dumps(value), file=process.stdin, flush=True)
            line = process.stdout.readline()
            if not line:
                raise ProviderError("nemo", f"it stopped; see {log}, or pass --no-nemo")
            return json.loads(line)

        yield ask


@contextmanager
def running(python: Path, log: Path) -> Iterator[Arm]:
    """Start NeMo on instant providers, and yield an arm that gives the milliseconds of a request there."""
    with conversing(python, Path(__file__).with_name("nemo_rails.py"), log) as ask:
        yield lambda request: float(ask([request.message, request.draft]))
