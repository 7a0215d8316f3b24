import json
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from hindgate.adapters.embedded.daemon import Daemon
from hindgate.adapters.embedded.processes import Command, Identity, detach
from hindgate.core.errors import ProviderError
from support.polling import poll_until

STAND_IN = Path(__file__).with_name("stand_in.py")


def serve(state):
    return Command([sys.executable, STAND_IN, "serve", str(state.port)], {"KEY": state.key})


def shell(script):
    return lambda state: Command(["/bin/sh", "-c", script], {"PATH": "/usr/bin:/bin"})


def launcher(daemon):
    return subprocess.Popen([sys.executable, STAND_IN, "start", daemon.folder], stdout=subprocess.PIPE)


@pytest.fixture
def daemon(tmp_path):
    daemon = Daemon("stand-in", tmp_path, lambda _: None, start_seconds=30)
    yield daemon
    daemon.stop()


def test_commands_that_start_at_once_share_one_server_that_outlives_them(daemon):
    pids = {int(each.communicate(timeout=60)[0]) for each in [launcher(daemon) for _ in range(3)]}
    assert pids == {daemon.current("1").server.pid}


def test_the_server_of_a_killed_command_is_adopted(daemon):
    with FileLock(daemon.folder / "hold"), launcher(daemon) as first:
        poll_until(lambda: daemon.state() and "serve" in command_line(daemon.state().server))
        first.kill()
        first.wait()
        orphan = daemon.state().server
    assert daemon.start("1", serve).server == orphan


def command_line(identity):
    argv = psutil.Process(identity.pid).cmdline()
    return [] if argv[:1] == ["/bin/sh"] else argv


def test_a_server_that_could_not_be_recorded_never_runs(tmp_path):
    seen = []

    def record(*processes):
        seen.extend(processes)
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        detach(Command(["/usr/bin/touch", tmp_path / "ran"], {}), tmp_path / "log", record)
    poll_until(lambda: not any(process.alive() for process in seen))
    assert not (tmp_path / "ran").exists()


def test_a_killed_server_comes_back_with_its_port_and_key(daemon):
    first = daemon.start("1", serve)
    first.server.send(signal.SIGKILL)
    poll_until(lambda: not first.running)
    second = daemon.start("1", serve)
    assert second.server != first.server
    assert second.endpoint == first.endpoint


def test_a_port_that_was_taken_meanwhile_is_replaced(daemon):
    first = daemon.start("1", serve)
    daemon.stop()
    with socket.create_server(("127.0.0.1", first.port)):
        assert daemon.start("1", serve).port != first.port


def test_a_new_revision_replaces_the_server(daemon):
    first = daemon.start("1", serve)
    assert daemon.current("2") is None
    assert daemon.start("2", serve).running
    assert not first.running


def test_a_stranger_with_the_recorded_pid_is_left_alone(daemon):
    daemon.start("1", serve)
    daemon.stop()
    file = daemon.folder / "stand-in.json"
    port, revision, server, writer = json.loads(file.read_text())
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        file.write_text(json.dumps([port, revision, [stranger.pid, server[1]], writer]))
        assert daemon.stop() is False
        assert stranger.poll() is None


def test_stop_kills_a_server_and_children_that_ignore_the_signal(daemon):
    stubborn = replace(daemon, ready=lambda state: len(state.server.family()) > 1, stop_seconds=0.2)
    state = stubborn.start("1", shell("trap '' TERM; sleep 600 & wait"))
    family = [*state.server.family(), state.log_writer]
    assert stubborn.stop() is True
    assert not any(map(Identity.alive, family))


def test_a_crash_at_start_names_the_cause_and_the_log(daemon):
    with pytest.raises(ProviderError, match=r"exited while starting \(no such model\)") as failure:
        daemon.start("1", shell("echo no such model >&2; exit 1"))
    assert str(daemon.log) in str(failure.value)


def test_a_server_that_never_answers_is_stopped_and_reported(daemon):
    with pytest.raises(ProviderError, match="gave no answer"):
        replace(daemon, start_seconds=0.3).start("1", shell("exec sleep 600"))
    assert not daemon.state().running


def test_a_log_keeps_its_end_and_stays_bounded(daemon):
    with pytest.raises(ProviderError, match="the end"):
        daemon.start("1", shell("yes chatter | head -c 5000000; echo the end"))
    assert sum(log.stat().st_size for log in daemon.folder.glob("*.log*")) <= 2_000_000


def test_the_key_is_private(daemon):
    state = daemon.start("1", serve)
    holders = [file for file in daemon.folder.iterdir() if state.key in file.read_text()]
    assert [file.stat().st_mode & 0o777 for file in holders] == [0o600]
    assert state.key not in repr(state) + repr(state.endpoint)


def test_a_damaged_state_file_is_reported_with_its_fix(tmp_path):
    (tmp_path / "stand-in.json").write_text("[1, ")
    with pytest.raises(ProviderError, match=r"stand-in\.json is damaged.*delete"):
        Daemon("stand-in", tmp_path, print).state()
