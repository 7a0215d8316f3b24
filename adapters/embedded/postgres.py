"""Install and start the PostgreSQL, with pgvector, that the package pg0 bundles.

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

# Holds the database when we run as root, and the user nobody cannot reach the home.
_FALLBACK_FOLDER = Path("/var/lib/hindgate")
_JOB_SECONDS = 120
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
    """The database server of one home, and its files."""

    def __init__(self, home: Path, state_folder: Path, say: Say) -> None:
        self.daemon = Daemon(
            "postgres", state_folder, say, ready=self._is_ready, stop_signal=signal.SIGINT, stop_seconds=60
        )
        self._path_in_home = home / "postgres"  # The database's folder, or a link to it.
        self._created_marker = state_folder / "postgres.created"
        self._say = say

    @property
    def folder(self) -> Path:
        """Return the real path of the folder that holds the database and PostgreSQL's programs."""
        return self._path_in_home.resolve()

    @property
    def was_created(self) -> bool:
        """Return whether this home has had a database created, even if it is lost since."""
        return self._created_marker.exists()

    @property
    def location_note(self) -> str:
        """Return why the database is in our fallback folder, for the user, or "" if it is not."""
        if not self._is_in_fallback_folder:
            return ""
        return (
            f"The database is in {self.folder}, linked from {self._path_in_home}: "
            "PostgreSQL refuses root, and the user nobody cannot reach that home."
        )

    def start(self, install_environment: Callable[[], Path]) -> str:
        """Make sure that PostgreSQL runs with our settings, and return its URL, with the password.

        `install_environment` gives the folder of a virtual environment that includes pg0. It is
        called unless such a server is ready already. One with other settings is restarted.
        """
        revision = digest(_SETTINGS)
        state = self.daemon.current(revision)
        if state is None:
            pg0 = next(install_environment().glob("lib/*/site-packages/pg0/bin/pg0"))
            state = self.daemon.start(revision, lambda state: self._prepare_command(pg0, state))
        return f"postgresql://postgres:{state.key}@{HOST}:{state.port}/postgres"

    def delete(self) -> None:
        """Delete the database and PostgreSQL's programs. The server must have been stopped."""
        self._created_marker.unlink(missing_ok=True)
        for name in ("cluster", "cluster.new", "programs", "programs.new"):
            with suppress(FileNotFoundError):
                shutil.rmtree(self.folder / name)
        with suppress(OSError):  # A folder that holds anything else is the user's.
            self.folder.rmdir()
        if self._path_in_home.is_symlink():
            self._path_in_home.unlink()

    @property
    def _is_in_fallback_folder(self) -> bool:
        return self.folder.parent == _FALLBACK_FOLDER.resolve()

    @property
    def _data_folder(self) -> Path:
        return self.folder / "cluster" / "data"

    def _read_pid_file(self) -> list[str]:
        """Return the lines of PostgreSQL's postmaster.pid, or none if there is no such file."""
        try:
            text = (self._data_folder / "postmaster.pid").read_text()
        except FileNotFoundError:
            return []
        return [line.strip() for line in text.splitlines()]

    def _is_ready(self, state: State) -> bool:
        """Return whether the recorded server reports that it takes connections.

        As pg_ctl does, this reads the pid file: the pid is on line 1 and the status on line 8.
        """
        lines = self._read_pid_file()
        if state.server is None or len(lines) < 8:
            return False
        return lines[0] == str(state.server.pid) and lines[7] == "ready"

    def _prepare_command(self, pg0: Path, state: State) -> Command:
        """Install PostgreSQL and create the database if need be, and return the server's command.

        Raises `ProviderError` if a database that was created earlier is missing.
        """
        account = _unprivileged_account()
        if self.was_created and not self._data_folder.exists():
            raise ProviderError(
                "postgres",
                f"the database in {self.folder} is missing. "
                f"Restore it, or delete {self._created_marker} to start with an empty memory.",
            )
        self._make_folder(account)
        programs = self._unpack_programs(pg0, account, state.port)
        env = {"LD_LIBRARY_PATH": str(programs / "lib"), "LC_ALL": "C"}
        if not self._data_folder.exists():
            self._create_database(programs, env, account, state.key)
        self._created_marker.touch()
        self._drop_stale_pid_file()
        argv = [str(programs / "bin/postgres"), "-D", str(self._data_folder), "-p", str(state.port)]
        argv += [f"--{name}={value}" for name, value in _SETTINGS.items()]
        return Command(argv, env, account)

    def _make_folder(self, account: Account | None) -> None:
        """Make the database's folder where the account can reach it. None is our own account.

        If it cannot enter the home, we link to a folder outside rather than open up the home.
        """
        is_first_use = not os.path.lexists(self._path_in_home)
        if account and is_first_use and not _can_enter(account, self.folder.parent):
            self._path_in_home.symlink_to(_FALLBACK_FOLDER / secrets.token_hex(8))
            self._say(self.location_note)
        mode = 0o711 if account else 0o700
        if self._is_in_fallback_folder:
            for folder in (_FALLBACK_FOLDER, self.folder):
                folder.mkdir(exist_ok=True)
                folder.chmod(mode)
        elif not self.folder.exists():
            self.folder.mkdir(exist_ok=True)
            self.folder.chmod(mode)

    def _install_job(self, activity: str) -> Job:
        """Return a job, not yet run, for a step of the set-up, such as "creating the database"."""
        fix = "Check the free disk space and what the log names, then run the command again."
        log = self.daemon.folder / "postgres-install.log"
        return Job("postgres", activity, fix, log, self._say, _JOB_SECONDS)

    def _unpack_programs(self, pg0: Path, account: Account | None, port: int) -> Path:
        """Return the folder of PostgreSQL's programs, unpacking them from pg0 the first time.

        They lie beside the data, so that the two always match and one account reaches both. `port`
        is a free one for pg0's start, which is made to fail.
        """
        programs = self.folder / "programs"
        if programs.exists():
            return programs
        scratch = self.folder / "programs.new"
        _make_empty_folder(scratch)
        pg0_copy = Path(shutil.copy(pg0, scratch))
        _set_owner(account, pg0_copy, scratch)
        # pg0 has no command that only unpacks. An unknown setting ends its start right after that
        # step, so its exit status tells us nothing.
        argv = [str(pg0_copy), "start", "--port", str(port), "--config", "unpack_only=on"]
        job = self._install_job("unpacking PostgreSQL")
        job.run_unchecked(Command(argv, {"HOME": str(scratch), "PATH": os.defpath}, account))
        pgvector = next(scratch.glob(".pg0/installation/*/share/extension/vector.control"), None)
        if pgvector is None:
            raise job.failure("failed")
        installation = pgvector.parents[2]
        installation.rename(programs)
        shutil.rmtree(scratch)
        return programs

    def _create_database(self, programs: Path, env: dict[str, str], account: Account | None, password: str) -> None:
        """Create an empty database with initdb, and move it into place once it is complete."""
        new_cluster = self.folder / "cluster.new"
        password_file = new_cluster / "password"
        _make_empty_folder(new_cluster)
        write_private(password_file, password)
        _set_owner(account, password_file, new_cluster)
        locale = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"
        options = [
            "--username=postgres",
            f"--pwfile={password_file}",
            "--auth=scram-sha-256",
            f"--locale={locale}",
        ]
        command = Command([programs / "bin/initdb", *options, new_cluster / "data"], env, account)
        self._install_job("creating the database").run(command)
        password_file.unlink()
        new_cluster.rename(self._data_folder.parent)

    def _drop_stale_pid_file(self) -> None:
        """Delete the pid file, unless it names a live PostgreSQL process.

        PostgreSQL would take a zombie, or a stranger with the old pid, for a running server.
        """
        with suppress(psutil.NoSuchProcess, IndexError, ValueError):
            process = psutil.Process(int(self._read_pid_file()[0]))
            if process.name() == "postgres" and process.status() != psutil.STATUS_ZOMBIE:
                return
        (self._data_folder / "postmaster.pid").unlink(missing_ok=True)


def _unprivileged_account() -> Account | None:
    """Return the user nobody if we are root, which PostgreSQL refuses. None means our own user."""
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
    """Return whether the account may enter the folder, by asking a shell that runs as it."""
    argv = ["/bin/sh", "-c", 'test -x "$1"', "sh", str(folder)]
    status = subprocess.call(argv, cwd="/", env={}, user=account.uid, group=account.gid, extra_groups=[])
    return status == 0


def _make_empty_folder(folder: Path) -> None:
    """Create a private folder, deleting any that is already there."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)


def _set_owner(account: Account | None, *paths: Path) -> None:
    """Make the account the owner of each path. With no account, they stay ours."""
    if account:
        for path in paths:
            os.chown(path, account.uid, account.gid)
