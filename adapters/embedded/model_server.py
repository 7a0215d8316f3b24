"""The server of the local models, run from `adapters/local_models` in an environment of its own."""

import functools
from collections.abc import Sequence
from pathlib import Path

from hindgate.adapters.embedded.cache import WAIT_SECONDS, Cache
from hindgate.adapters.embedded.daemon import Daemon, Endpoint, State
from hindgate.adapters.embedded.files import SCRIPTS, digest, locked
from hindgate.adapters.embedded.processes import Command, inherited_environment

NAME = "models"

_PACKAGE = Path(__file__).parent.with_name("local_models")
_PINS = _PACKAGE / "requirements.txt"
_GIGABYTES = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": 3.4,
    "cross-encoder/nli-deberta-v3-base": 0.7,
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": 0.4,
    "hindgate/checker": 0.4,
    "hindgate/roles": 0.1,
    "hindgate/stances": 0.5,
    "hindgate/lasting": 0.5,
    "hindgate/updates": 0.4,
    "sentence-transformers/all-MiniLM-L12-v2": 0.1,
    "deepset/roberta-base-squad2": 0.5,
    "cross-encoder/ms-marco-MiniLM-L6-v2": 0.1,
}


def folder(cache: Cache) -> Path:
    """Where the model server keeps its models, given this cache."""
    return cache.folder / "models"


def environment(cache: Cache) -> Path:
    return cache.environment(NAME, _PINS, "0.2 GB")


@functools.cache
def _revision() -> str:
    files = [_PINS, *sorted(_PACKAGE.rglob("*.py")), *sorted(_PACKAGE.rglob("*.safetensors"))]
    return digest(*(path.read_bytes() for path in files))


def start(daemon: Daemon, cache: Cache, names: Sequence[str]) -> Endpoint:
    revision = _revision()
    # Markers lie among the models, so that deleting the models deletes them too.
    markers = {name: folder(cache) / ".prepared" / digest(revision, name) for name in names}
    missing = {name: marker for name, marker in markers.items() if not marker.exists()}
    if not missing and (state := daemon.current(revision)):
        return state.endpoint

    program = _program(cache)
    for name, marker in missing.items():
        with locked(cache.folder / "models.lock", NAME, cache.say, WAIT_SECONDS):
            if not marker.exists():
                _prepare(cache, program, name)
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.touch()

    def command(state: State) -> Command:
        env = inherited_environment() | {"HINDGATE_MODELS_KEY": state.key}
        return Command([*program, "serve", "--cache", cache.folder, "--port", str(state.port)], env)

    return daemon.start(revision, command).endpoint


def _program(cache: Cache) -> list[str | Path]:
    return [environment(cache) / "bin/python", "-I", "-u", SCRIPTS / "run_models.py", _PACKAGE]


def export(cache: Cache, name: str, target: Path) -> None:
    command = Command([*_program(cache), "export", "--cache", cache.folder, name, target], inherited_environment())
    cache.download(NAME, f"converting {name}").run(command)


def _prepare(cache: Cache, program: Sequence[str | Path], name: str) -> None:
    size = f"about {_GIGABYTES[name]} GB" if name in _GIGABYTES else "its weights"
    cache.say(f"Preparing {name} in {folder(cache)} (downloads {size}, unless already there).")
    command = Command([*program, "prepare", "--cache", cache.folder, "--", name], inherited_environment())
    cache.download(NAME, f"preparing {name}").run(command)
