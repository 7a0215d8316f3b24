"""Install and start the server of the local models, whose code is in `adapters/local_models`."""

import functools
import http.client
import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from hindgate.adapters.embedded.cache import WAIT_SECONDS, Cache
from hindgate.adapters.embedded.daemon import Daemon, Endpoint, State
from hindgate.adapters.embedded.files import SCRIPTS, digest, locked
from hindgate.adapters.embedded.processes import Command, inherited_environment
from hindgate.core.errors import ProviderError

NAME = "models"

_PACKAGE = Path(__file__).parent.with_name("local_models")
_PINS = _PACKAGE / "requirements.txt"
_ASK_SECONDS = 60
_GIGABYTES = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": 3.4,
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7": 0.6,
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": 0.4,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": 0.5,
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

    Installs and starts the server, and prepares the models, as far as each is needed. The server
    goes on answering while a model is prepared.
    """
    endpoint = _running_server(daemon, cache)
    for name in _missing_models(endpoint, model_names):
        with locked(cache.folder / "models.lock", NAME, cache.say, WAIT_SECONDS):
            # It may have come meanwhile: by another command, or as the base of an earlier name.
            if public_name := _missing_models(endpoint, [name]).get(name):
                _prepare_model(cache, name, public_name)
    return endpoint


def _running_server(daemon: Daemon, cache: Cache) -> Endpoint:
    """Return the model server's endpoint, after installing and starting it if need be."""
    if state := daemon.current(_revision()):
        return state.endpoint
    program = _install_program(cache)

    def make_command(state: State) -> Command:
        """Return the command that runs the model server with the state's port and key."""
        env = inherited_environment() | {"HINDGATE_MODELS_KEY": state.key}
        return Command([*program, "serve", "--cache", cache.folder, "--port", str(state.port)], env)

    return daemon.start(_revision(), make_command).endpoint


def _missing_models(endpoint: Endpoint, model_names: Sequence[str]) -> dict[str, str]:
    """Return the public model to download for each of the names that the server cannot serve yet.

    Raises `ProviderError` if the server does not answer, or refuses a name.
    """
    if not model_names:
        return {}
    body = json.dumps({"models": list(model_names)})
    with closing(http.client.HTTPConnection(urlsplit(endpoint.url).netloc, timeout=_ASK_SECONDS)) as connection:
        try:
            connection.request("POST", "/missing", body, {"Authorization": f"Bearer {endpoint.key}"})
            reply = json.load(connection.getresponse())
        except (OSError, http.client.HTTPException, ValueError) as error:
            raise ProviderError(NAME, f"{endpoint.url} did not list its models ({error}); try again.") from error
    if "error" in reply:
        raise ProviderError(NAME, reply["error"]["message"])
    return dict(reply["missing"])


def export(cache: Cache, model_name: str, target: Path) -> None:
    """Download an embedding model, and write it to the folder `target` as Hindsight runs it."""
    argv = [*_install_program(cache), "export", model_name, target]
    command = Command(argv, inherited_environment())
    cache.download(NAME, f"converting {model_name}").run(command)


def _install_program(cache: Cache) -> list[str | Path]:
    """Install the model server if need be, and return the argv that runs its command line."""
    return [environment(cache) / "bin/python", "-I", "-u", SCRIPTS / "run_models.py", _PACKAGE]


def _prepare_model(cache: Cache, name: str, public_name: str) -> None:
    """Download and convert the public model that serves `name`, with the server's `prepare`."""
    size = f"about {_GIGABYTES[public_name]} GB" if public_name in _GIGABYTES else "its weights"
    cache.say(f"Preparing {public_name} in {folder(cache)} (downloads {size}, unless already there).")
    argv = [*_install_program(cache), "prepare", "--cache", cache.folder, "--", name]
    command = Command(argv, inherited_environment())
    cache.download(NAME, f"preparing {public_name}").run(command)
