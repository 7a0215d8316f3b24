"""Install and start the server of the local models, whose code is in `adapters/local_models`."""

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
    """Return the folder in which the model server keeps its models."""
    return cache.folder / "models"


def environment(cache: Cache) -> Path:
    """Return the folder of the model server's virtual environment, installing it if need be."""
    return cache.environment(NAME, _PINS, "0.2 GB")


@functools.cache
def _revision() -> str:
    """Return a digest of the model server's pinned packages, code and trained adapters."""
    files = [_PINS, *sorted(_PACKAGE.rglob("*.py")), *sorted(_PACKAGE.rglob("*.safetensors"))]
    return digest(*(path.read_bytes() for path in files))


def start(daemon: Daemon, cache: Cache, model_names: Sequence[str]) -> Endpoint:
    """Return the endpoint of a running model server that has these models ready to serve.

    Installs the server, prepares the models and starts the server, as far as each is needed.
    """
    revision = _revision()
    # A marker file says that a model is prepared. Markers lie among the models, so that deleting
    # the models deletes them too.
    markers = {name: folder(cache) / ".prepared" / digest(revision, name) for name in model_names}
    missing_markers = {name: marker for name, marker in markers.items() if not marker.exists()}
    if not missing_markers:
        state = daemon.current(revision)
        if state:
            return state.endpoint

    program = _install_program(cache)
    for name, marker in missing_markers.items():
        with locked(cache.folder / "models.lock", NAME, cache.say, WAIT_SECONDS):
            if not marker.exists():  # Another command may have prepared it while we waited.
                _prepare_model(cache, program, name)
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.touch()

    def make_command(state: State) -> Command:
        """Return the command that runs the model server with the state's port and key."""
        env = inherited_environment() | {"HINDGATE_MODELS_KEY": state.key}
        return Command([*program, "serve", "--cache", cache.folder, "--port", str(state.port)], env)

    return daemon.start(revision, make_command).endpoint


def export(cache: Cache, model_name: str, target: Path) -> None:
    """Download an embedding model, and write it to the folder `target` as Hindsight runs it."""
    argv = [*_install_program(cache), "export", "--cache", cache.folder, model_name, target]
    command = Command(argv, inherited_environment())
    cache.download(NAME, f"converting {model_name}").run(command)


def _install_program(cache: Cache) -> list[str | Path]:
    """Install the model server if need be, and return the argv that runs its command line."""
    return [environment(cache) / "bin/python", "-I", "-u", SCRIPTS / "run_models.py", _PACKAGE]


def _prepare_model(cache: Cache, program: Sequence[str | Path], name: str) -> None:
    """Download and convert a model with the `prepare` command of the model server, `program`."""
    size = f"about {_GIGABYTES[name]} GB" if name in _GIGABYTES else "its weights"
    cache.say(f"Preparing {name} in {folder(cache)} (downloads {size}, unless already there).")
    argv = [*program, "prepare", "--cache", cache.folder, "--", name]
    command = Command(argv, inherited_environment())
    cache.download(NAME, f"preparing {name}").run(command)
