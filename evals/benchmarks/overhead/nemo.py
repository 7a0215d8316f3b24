"""NeMo Guardrails as an arm. It has its own environment in the cache, and idles between turns."""

import functools
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hindgate.adapters.embedded.cache import Cache
from hindgate.core import ProviderError
from hindgate.evals.benchmarks.overhead.arms import Arm, Request
from hindgate.wiring.settings import Settings

PINS = Path(__file__).with_name("nemo-requirements.txt")
_OFFLINE = {"NEMO_GUARDRAILS_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_OFFLINE": "1"}


def install(logs: Path) -> Path:
    """Install NeMo Guardrails in the cache if need be, and return the path of its Python."""
    cache = Cache(Settings.load().cache, logs, functools.partial(print, file=sys.stderr))
    return cache.environment("nemo", PINS, "0.3 GB") / "bin/python"


@contextmanager
def running(python: Path, log: Path) -> Iterator[Arm]:
    """Start NeMo under the interpreter `python`, and yield an arm that times a request there.

    The child's errors go to the file `log`.
    """
    script = Path(__file__).with_name("nemo_rails.py")
    command = [str(python), "-I", str(script)]
    pipe = subprocess.PIPE
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, env=_OFFLINE, text=True) as process,
    ):

        def arm(request: Request) -> float:
            """Send the request to NeMo's process, and return the milliseconds that it reports."""
            assert process.stdin and process.stdout
            print(json.dumps([request.message, request.draft]), file=process.stdin, flush=True)
            line = process.stdout.readline()
            if not line:
                raise ProviderError("nemo", f"it stopped; see {log}, or pass --no-nemo")
            return float(line)

        yield arm
