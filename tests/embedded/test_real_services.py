"""One home with real PostgreSQL and Hindsight. Each test starts what it needs."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import platformdirs
import psutil
import psycopg
import pytest

from hindgate.adapters.embedded import Services
from hindgate.adapters.embedded.processes import Identity
from hindgate.core.errors import ProviderError
from support.polling import poll_until

pytestmark = pytest.mark.services

CACHE = Path(platformdirs.user_cache_dir("hindgate"))
START = """
import sys, pathlib
from hindgate.adapters.embedded import Services
services = Services(*map(pathlib.Path, sys.argv[1:]))
print(services.memory().url, *(each.pid for each in services.status()))
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("embedded") / "a home"


@pytest.fixture(scope="module")
def services(home):
    services = Services(home, CACHE)
    yield services
    services.destroy()


def pids(services):
    return {each.name: each.pid for each in services.status() if each.running}


def kill(pid):
    process = Identity.of(pid)
    process.send(signal.SIGKILL)
    poll_until(lambda: not process.alive())


def post(endpoint, path, body, key=None):
    headers = {"Authorization": f"Bearer {key or endpoint.key}"}
    url = f"{endpoint.url}/v1/default/banks/test/{path}"
    return httpx.post(url, json=body, headers=headers, timeout=60, trust_env=False)


def test_two_commands_at_once_get_one_server_whatever_their_environment(services, home):
    (home.parent / ".env").write_text("HINDSIGHT_API_LLM_PROVIDER=unknown\n")
    env = os.environ | {"HINDSIGHT_API_EMBEDDINGS_PROVIDER": "unknown", "OPENAI_API_KEY": "private"}
    argv = [sys.executable, "-c", START, home, CACHE]
    commands = [subprocess.Popen(argv, stdout=subprocess.PIPE, env=env, cwd=home.parent) for _ in range(2)]
    first, second = (command.communicate()[0].decode() for command in commands)
    assert first == second
    assert first.split()[0] == services.memory().url
    assert "OPENAI_API_KEY" not in psutil.Process(pids(services)["hindsight"]).environ()


def test_memory_needs_its_key(services):
    assert post(services.memory(), "memories/recall", {"query": "stack"}, key="wrong").status_code == 401


def test_postgres_needs_its_password_and_syncs_to_disk(services):
    with psycopg.connect(services.postgres()) as connection:
        assert connection.execute("show fsync").fetchone() == ("on",)
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(services.postgres(), password="postgres")


def test_both_listen_on_loopback_only(services):
    services.memory()
    sockets = psutil.Process(pids(services)["hindsight"]).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    with psycopg.connect(services.postgres()) as connection:
        assert connection.execute("show listen_addresses").fetchone() == ("127.0.0.1",)


def test_a_memory_survives_killing_both_servers_and_reaches_no_log(services, home):
    before = services.memory()
    post(before, "memories", {"items": [{"content": "Alice sails to Zanzibar."}]}).raise_for_status()
    for pid in pids(services).values():
        kill(pid)

    assert services.memory() == before
    recalled = post(before, "memories/recall", {"query": "Who sails to Zanzibar?"}).json()["results"]
    assert [fact["text"] for fact in recalled] == ["Alice sails to Zanzibar."]
    with psycopg.connect(services.postgres()) as connection, pytest.raises(psycopg.DataError):
        connection.execute("select 'Zanzibar'::int")
    logs = "".join(log.read_text() for log in home.glob("services/*.log*"))
    assert "ready to accept connections" in logs
    assert "zanzibar" not in logs.lower()
    assert before.key not in logs


def test_down_leaves_no_process_even_after_hindsight_was_killed(services, home):
    services.memory()
    family = [member for pid in pids(services).values() for member in Identity.of(pid).family()]
    kill(pids(services)["hindsight"])

    assert services.down() == ["postgres"]
    assert not any(member.alive() for member in family)
    command_lines = [" ".join(each.info["cmdline"] or []) for each in psutil.process_iter(["cmdline"])]
    assert [line for line in command_lines if str(home) in line] == []


def test_a_lost_database_is_reported_rather_than_replaced_and_destroy_removes_it(services):
    services.postgres()
    services.down()
    data = services.status()[0].data
    (data / "cluster").rename(data / "cluster.new")
    with pytest.raises(ProviderError, match="is missing"):
        services.postgres()
    services.destroy()
    assert not data.exists()


def test_the_model_server_starts_with_a_prepared_model_and_needs_its_key(services, home):
    said = []
    names = ["cross-encoder/ms-marco-MiniLM-L6-v2"]
    endpoint = services.models(names)
    assert Services(home, CACHE, said.append).models(names) == endpoint
    assert said == []
    assert list(services.status()[2].data.glob("cross-encoder--ms-marco*/*.onnx"))
    assert httpx.get(f"{endpoint.url}/health", trust_env=False).status_code == 401
    with pytest.raises(ProviderError, match="not a Hugging Face model name"):
        services.models(["not a name"])
    assert "models" in services.down()
