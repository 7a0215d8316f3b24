"""The environments and downloads that all homes share."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hindgate.adapters.embedded.files import Say, digest, locked
from hindgate.adapters.embedded.processes import Command, Job

WAIT_SECONDS = 2 * 3600
"""How long to wait for another command that is installing the same thing."""

_UV_NAME_OF_PIP_SETTING = {"PIP_INDEX_URL": "UV_DEFAULT_INDEX", "PIP_CERT": "SSL_CERT_FILE"}


@dataclass(frozen=True)
class Cache:
    """A folder of virtual environments and models, each of which is built once.

    Attributes:
        logs: The folder for the installers' output.
        say: Shows the user a line of progress.
    """

    folder: Path
    logs: Path
    say: Say

    def download(self, service: str, activity: str) -> Job:
        """Return a job, not yet run, for a step that needs the network, such as "downloading X"."""
        fix = "Check the network, any proxy and the free disk space, then run the command again."
        return Job(service, activity, fix, self.logs / f"{service}-install.log", self.say)

    def build_once(self, service: str, name: str, needed_file: str, build: Callable[[Path], None]) -> Path:
        """Return the cache's folder `name`, after calling `build(folder)` unless it is finished.

        A folder that is half-built, or has lost its `needed_file`, is deleted and built afresh.
        """
        target = self.folder / name
        marker = target / ".finished"

        def is_finished() -> bool:
            return marker.exists() and (target / needed_file).exists()

        if is_finished():
            return target
        with locked(self.folder / f"{name}.lock", service, self.say, WAIT_SECONDS):
            if not is_finished():  # Another command may have built it while we waited.
                marker.unlink(missing_ok=True)
                shutil.rmtree(target, ignore_errors=True)
                build(target)
                marker.touch()
        return target

    def environment(self, service: str, pins: Path, size: str) -> Path:
        """Return the folder of a virtual environment for a service, installing it if need be.

        Args:
            pins: A requirements file. Its whole text, comments too, names the folder, so any edit
                makes every cache install the environment again.
            size: The disk space to announce to the user, such as "1.5 GB".
        """

        def install(target: Path) -> None:
            """Create the environment in `target`, and install the pinned packages there."""
            from uv import find_uv_bin

            self.say(f"Installing the packages for {service} (about {size} on disk, once) in {target}.")
            uv = [find_uv_bin(), "--directory", str(self.folder)]
            env = _installer_variables()
            job = self.download(service, "installing and compiling packages")
            job.run(Command([*uv, "venv", "--no-project", "--python", sys.executable, target], env))
            job.run(Command([*uv, "pip", "install", "--compile-bytecode", "-p", target, "-r", pins], env))

        python = f"py{sys.version_info.major}.{sys.version_info.minor}"
        name = f"envs/{service}-{python}-{digest(pins.read_text())}"
        return self.build_once(service, name, "bin/python", install)


def _installer_variables() -> dict[str, str]:
    """Return the caller's environment variables, plus pip's under the names that uv reads."""
    defaults = {"UV_SYSTEM_CERTS": "1"}
    for pip_name, uv_name in _UV_NAME_OF_PIP_SETTING.items():
        if value := os.environ.get(pip_name):
            defaults[uv_name] = value
    return {**defaults, **os.environ, "NO_COLOR": "1"}
