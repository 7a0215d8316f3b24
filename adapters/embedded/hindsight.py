"""Install and start a Hindsight server that needs no provider's key.

We do not use Hindsight's own `hindsight-embed` launcher. It passes on the caller's whole
environment, and starts pg0 with its defaults, which refuse root and turn fsync off.
"""

from collections.abc import Mapping
from pathlib import Path

from hindgate.adapters.embedded import embedders
from hindgate.adapters.embedded.cache import Cache
from hindgate.adapters.embedded.daemon import HOST, Daemon, Endpoint, State
from hindgate.adapters.embedded.files import SCRIPTS, digest
from hindgate.adapters.embedded.processes import Command, inherited_environment

NAME = "hindsight"

_PINS = Path(__file__).with_name("hindsight-requirements.txt")
_SETTINGS = {
    "HINDSIGHT_API_LLM_PROVIDER": "none",
    "HINDSIGHT_API_RERANKER_PROVIDER": "rrf",
    "HINDSIGHT_API_EMBEDDINGS_PROVIDER": "onnx",
    "HINDSIGHT_API_EMBEDDINGS_ONNX_QUERY_PREFIX": "",
    "HINDSIGHT_API_EMBEDDINGS_ONNX_PASSAGE_PREFIX": "",
    "HINDSIGHT_API_MCP_ENABLED": "false",
    "HINDSIGHT_API_OTEL_TRACES_ENABLED": "false",
    "HINDSIGHT_API_LOG_LEVEL": "warning",
    # A stable id lets a restarted server take up its unfinished tasks.
    "HINDSIGHT_API_WORKER_ID": "hindgate",
    # The default would take every connection that PostgreSQL has.
    "HINDSIGHT_API_DB_POOL_MAX_SIZE": "40",
    "HINDSIGHT_API_TENANT_EXTENSION": "hindsight_api.extensions.builtin.tenant:ApiKeyTenantExtension",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "PYTHON_DOTENV_DISABLED": "1",
}


def environment(cache: Cache) -> Path:
    """Return the folder of Hindsight's virtual environment, installing it if need be."""
    return cache.environment(NAME, _PINS, "1.5 GB")


def start(daemon: Daemon, cache: Cache, database_url: str, embedder: str, extra_env: Mapping[str, str]) -> Endpoint:
    """Return the endpoint of a running Hindsight server, installed and started if need be.

    `extra_env` adds to our environment variables for the server, or overrides them. A server that
    runs with other packages or settings is restarted.
    """
    settings = {**_SETTINGS, "HINDSIGHT_API_DATABASE_URL": database_url, **extra_env}
    settings["HINDSIGHT_API_EMBEDDINGS_ONNX_MODEL_ID"] = embedders.MODELS[embedder]
    revision = digest(_PINS.read_text(), sorted(settings.items()))
    if state := daemon.current(revision):
        return state.endpoint

    python = environment(cache) / "bin/python"
    model_folder = embedders.download_once(cache, embedder, python)

    def make_command(state: State) -> Command:
        """Return the command that runs Hindsight with the state's port and key."""
        env = {
            **inherited_environment(),
            "HINDSIGHT_API_EMBEDDINGS_ONNX_MODEL_PATH": str(model_folder / embedders.WEIGHTS),
            "HINDSIGHT_API_EMBEDDINGS_ONNX_TOKENIZER_NAME_OR_PATH": str(model_folder),
            **settings,
            "HINDSIGHT_API_TENANT_API_KEY": state.key,
        }
        script = SCRIPTS / "run_hindsight.py"
        return Command([python, "-I", "-u", script, "--host", HOST, "--port", str(state.port)], env)

    return daemon.start(revision, make_command).endpoint
