"""Our servers as real processes: `langgraph dev` on the project's own langgraph.json, and `hindgate serve`."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from support.polling import poll_until

CONFIG = Path(__file__).parents[2] / "langgraph.json"


def _is_up(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


def dev_server(folder, **settings):
    shutil.copy(CONFIG, folder)
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    return _running(command, "/ok", folder, settings)


def service(folder, **settings):
    return _running([sys.executable, "-m", "hindgate.app", "serve"], "/health", folder, settings)


@contextmanager
def _running(command, health, folder, settings):
    """Yields the server's URL and its log. `settings` are its only HINDGATE_* variables, beside the cache."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    theirs = ("HINDGATE_", "LANGSMITH_", "LANGCHAIN_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(theirs) or name == "HINDGATE_CACHE"}
    env |= {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}
    env |= {name: str(value) for name, value in settings.items()}
    command = [*command, "--host", "127.0.0.1", "--port", str(port)]
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output, start_new_session=True)
    try:
        poll_until(lambda: server.poll() is not None or _is_up(url + health), 120)
        assert _is_up(url + health), log.read_text()[-4000:]
        yield url, log
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
