import subprocess
import sys

import pytest

from hindgate.adapters.embedded import Services
from hindgate.adapters.embedded.cache import Cache
from hindgate.adapters.embedded.files import SCRIPTS, locked
from hindgate.adapters.embedded.processes import Command, Identity, Job, inherited_environment
from hindgate.core.errors import ProviderError
from support.polling import poll_until


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache", tmp_path / "logs", lambda _: None)


def test_an_interrupted_build_is_redone_and_a_finished_one_is_kept(cache):
    def interrupted(target):
        target.mkdir()
        (target / "tool").touch()
        (target / "half").touch()
        raise KeyboardInterrupt

    def build(target):
        target.mkdir()
        (target / "tool").touch()

    with pytest.raises(KeyboardInterrupt):
        cache.build_once("x", "x", "tool", interrupted)
    assert not (cache.build_once("x", "x", "tool", build) / "half").exists()
    assert cache.build_once("x", "x", "tool", interrupted) == cache.folder / "x"


def test_an_environment_follows_its_pins(cache, tmp_path):
    pins = tmp_path / "pins.txt"
    pins.write_text("# none\n")
    first = cache.environment("x", pins, "0 GB")
    pins.write_text("# still none\n")
    assert cache.environment("x", pins, "0 GB") != first
    assert (
        subprocess.check_output([first / "bin/python", "-c", "import sys; print(sys.prefix)"], text=True)
        == f"{first}\n"
    )


def test_a_failed_job_names_the_cause_the_log_and_the_fix(cache):
    job = cache.download("x", "fetching")
    with pytest.raises(ProviderError, match=r"status 3 \(no route\).*x-install\.log.*Check the network"):
        job.run(Command(["/bin/sh", "-c", "echo no route; exit 3"], {}))


def test_a_job_has_a_deadline(tmp_path):
    job = Job("x", "fetching", "Try again.", tmp_path / "log", lambda _: None, seconds=0.2)
    with pytest.raises(ProviderError, match="did not finish"):
        job.run(Command(["/bin/sleep", "600"], {}))


def test_a_job_dies_with_the_command_that_ran_it(tmp_path):
    log = tmp_path / "log"
    code = (
        "import sys, pathlib; from hindgate.adapters.embedded.processes import Command, Job;"
        "Job('x', 'x', 'x', pathlib.Path(sys.argv[1]), print)"
        ".run(Command(['/bin/sh', '-c', 'echo $$; exec /bin/sleep 600'], {}))"
    )
    with subprocess.Popen([sys.executable, "-c", code, log]) as command:
        poll_until(lambda: log.exists() and log.read_text())
        job = Identity.of(int(log.read_text()))
        command.kill()
    poll_until(lambda: not job.alive())


def test_a_held_lock_is_announced_and_then_given_up_on(tmp_path):
    said = []
    with (
        locked(tmp_path / "lock", "x", said.append, 1),
        pytest.raises(ProviderError, match="another command"),
        locked(tmp_path / "lock", "x", said.append, 0.1),
    ):
        pass
    assert said == ["Waiting for another hindgate command that is setting up x."]


def test_servers_inherit_the_way_to_the_network_and_no_keys(monkeypatch):
    kept = {"HF_ENDPOINT", "https_proxy", "NO_PROXY", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"}
    dropped = {"OPENAI_API_KEY", "HINDSIGHT_API_HOST", "PYTHONPATH", "PGPASSWORD"}
    for name in kept | dropped:
        monkeypatch.setenv(name, "x")
    assert inherited_environment().keys() & (kept | dropped) == kept


def test_hindsight_errors_are_logged_without_their_text():
    code = (
        "import logging, runpy, sys;"
        "logging.setLogRecordFactory(runpy.run_path(sys.argv[1])['without_text'])\n"
        "try: raise KeyError(sys.argv[2])\n"
        "except KeyError: logging.getLogger('hindsight_api').exception('Query: %s', sys.argv[2])"
    )
    argv = [sys.executable, "-c", code, SCRIPTS / "run_hindsight.py", "zanzibar"]
    logged = subprocess.check_output(argv, stderr=subprocess.STDOUT, text=True)
    assert "KeyError" in logged
    assert "zanzibar" not in logged


def test_an_unused_home_reports_nothing_running_and_is_not_created(tmp_path):
    services = Services(tmp_path / "home", tmp_path / "cache")
    assert [each.running for each in services.status()] == [False] * 3
    assert services.down() == []
    assert list(tmp_path.iterdir()) == []


def test_a_home_that_is_a_file_is_explained(tmp_path):
    (tmp_path / "home").touch()
    with pytest.raises(ProviderError, match="folders that you can write to"):
        Services(tmp_path / "home", tmp_path / "cache").memory()
