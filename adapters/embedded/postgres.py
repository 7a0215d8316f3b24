"""The PostgreSQL and pgvector that pg0 bundles.

pg0 only unpacks them. `pg0 start` would show the password in the process list, and start a
server whose pid we learn too late to record.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from hindgate.adapters.embedded.daemon import HOST, Daemon, State
from hindgate.adapters.embedded.files import Say, digest, write_private
from hindgate.adapters.embedded.processes import Account, Command, Job
from hindgate.core.errors import ProviderError

_SHARED = Path("/var/lib/hindgate")
_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "fsync": "on",
    "timezone": "UTC",
    "work_mem": "32MB",
    "log_min_messages": "log",  # Above ERROR, whose messages quote values.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


class Postgres:
    def __init__(self, home: Path, state_folder: Path, say: Say) -> None:
        self.daemon = Daemon("postgres", state_folder, say, self._ready, signal.SIGINT, stop_seconds=60)
        self._link = home / "postgres"
        self._created = state_folder / "postgres.created"
        self._say = say

    @property
    def folder(self) -> Path:
        return self._link.resolve()

    @property
    def exists(self) -> bool:
        return self._created.exists()

    @property
    def note(self) -> str:
        if self.folder.parent != _SHARED.resolve():
            return ""
        return (
            f"The database is in {self.folder}, linked from {self._link}: "
            "PostgreSQL refuses root, and the user nobody cannot reach that home."
        )

    def url(self, environment: Callable[[], Path]) -> str:
        """Start the server if need be. `environment` installs the packages that include pg0."""
        revision = digest(_SETTINGS)
        state = self.daemon.current(revision)
        if state is None:
            pg0 = next(environment().glob("lib/*/site-packages/pg0/bin/pg0"))
            state = self.daemon.start(revision, lambda state: self._command(pg0, state))
        return f"postgresql://postgres:{state.key}@{HOST}:{state.port}/postgres"

    def delete(self) -> None:
        self._created.unlink(missing_ok=True)
        for name in ("cluster", "cluster.new", "programs", "programs.new"):
            with suppress(FileNotFoundError):
                shutil.rmtree(self.folder / name)
        with suppress(OSError):  # A folder that holds anything else is the user's.
            self.folder.rmdir()
        if self._link.is_symlink():
            self._link.unlink()

    @property
    def _data(self) -> Path:
        return self.folder / "cluster" / "data"

    def _pid_file(self) -> list[str]:
        try:
            return [line.strip() for line in (self._data / "postmaster.pid").read_text().splitlines()]
        except FileNotFoundError:
            return []

    def _ready(self, state: State) -> bool:
        """Read the server's own report, as pg_ctl does: its pid is on line 1 and its status on line 8."""
        lines = self._pid_file()
        return state.server is not None and lines[:1] == [str(state.server.pid)] and lines[7:8] == ["ready"]

    def _command(self, pg0: Path, state: State) -> Command:
        account = _account()
        if self._created.exists() and not self._data.exists():
            raise ProviderError(
                "postgres",
                f"the database in {self.folder} is missing. "
                f"Restore it, or delete {self._created} to start with an empty memory.",
            )
        self._place(account)
        programs = self._unpack(pg0, account, state.port)
        env = {"LD_LIBRARY_PATH": str(programs / "lib"), "LC_ALL": "C"}
        if not self._data.exists():
            self._initialise(programs, env, account, state.key)
        self._created.touch()
        self._drop_stale_pid_file()
        settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
        argv = [str(programs / "bin/postgres"), "-D", str(self._data), "-p", str(state.port), *settings]
        return Command(argv, env, account)

    def _place(self, account: Account | None) -> None:
        """Make the database's folder where its account can reach it, without opening up the user's own."""
        if account and not os.path.lexists(self._link) and not _can_enter(account, self.folder.parent):
            self._link.symlink_to(_SHARED / secrets.token_hex(8))
            self._say(self.note)
        for folder in (_SHARED, self.folder) if self.note else (self.folder,):
            if self.note or not folder.exists():
                folder.mkdir(exist_ok=True)
                folder.chmod(0o711 if account else 0o700)

    def _job(self, doing: str) -> Job:
        fix = "Check the free disk space and what the log names, then run the command again."
        return Job("postgres", doing, fix, self.daemon.folder / "postgres-install.log", self._say, 120)

    def _unpack(self, pg0: Path, account: Account | None, port: int) -> Path:
        """Keep the programs beside the data, so the two always match and one account reaches both."""
        programs, draft = self.folder / "programs", self.folder / "programs.new"
        if not programs.exists():
            _make_empty(draft)
            copy = Path(shutil.copy(pg0, draft))
            _hand_over(account, copy, draft)
            # pg0 has no command to unpack only. An unknown setting ends its start right after that step.
            argv = [str(copy), "start", "--port", str(port), "--config", "unpack_only=on"]
            job = self._job("unpacking PostgreSQL")
            job.attempt(Command(argv, {"HOME": str(draft), "PATH": os.defpath}, account))
            vector = next(draft.glob(".pg0/installation/*/share/extension/vector.control"), None)
            if vector is None:
                raise job.failure("failed")
            vector.parents[2].rename(programs)
            shutil.rmtree(draft)
        return programs

    def _initialise(self, programs: Path, env: dict[str, str], account: Account | None, key: str) -> None:
        draft = self.folder / "cluster.new"
        password = draft / "password"
        _make_empty(draft)
        write_private(password, key)
        _hand_over(account, password, draft)
        locale = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"
        options = [
            "--username=postgres",
            f"--pwfile={password}",
            "--auth=scram-sha-256",
            f"--locale={locale}",
        ]
        command = Command([programs / "bin/initdb", *options, draft / "data"], env, account)
        self._job("creating the database").run(command)
        password.unlink()
        draft.rename(self._data.parent)

    def _drop_stale_pid_file(self) -> None:
        """PostgreSQL would take a zombie, or a stranger with the old pid, for a running server."""
        with suppress(psutil.NoSuchProcess, IndexError, ValueError):
            owner = psutil.Process(int(self._pid_file()[0]))
            if owner.name() == "postgres" and owner.status() != psutil.STATUS_ZOMBIE:
                return
        (self._data / "postmaster.pid").unlink(missing_ok=True)


def _account() -> Account | None:
    """Whom to run as, if not ourselves: PostgreSQL refuses root."""
    if os.geteuid() != 0:
        return None
    import pwd

    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        raise ProviderError(
            "postgres", "it refuses root, and there is no user nobody. Add one, or run as an ordinary user."
        ) from None
    return Account(nobody.pw_uid, nobody.pw_gid)


def _can_enter(account: Account, folder: Path) -> bool:
    test = ["/bin/sh", "-c", 'test -x "$1"', "sh", str(folder)]
    return subprocess.call(test, cwd="/", env={}, user=account.uid, group=account.gid, extra_groups=[]) == 0


def _make_empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)


def _hand_over(account: Account | None, *paths: Path) -> None:
    if account:
        for path in paths:
            os.chown(path, *account)
