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


@dataclass(frozen=True)
class Cache:
    folder: Path
    logs: Path
    say: Say

    def download(self, service: str, doing: str) -> Job:
        fix = "Check the network, any proxy and the free disk space, then run the command again."
        return Job(service, doing, fix, self.logs / f"{service}-install.log", self.say)

    def build_once(self, service: str, name: str, needed: str, build: Callable[[Path], None]) -> Path:
        """Return a finished folder that holds the file `needed`. A half-built one is built afresh."""
        target = self.folder / name
        marker = target / ".finished"

        def finished() -> bool:
            return marker.exists() and (target / needed).exists()

        if not finished():
            with locked(self.folder / f"{name}.lock", service, self.say, WAIT_SECONDS):
                if not finished():
                    marker.unlink(missing_ok=True)
                    shutil.rmtree(target, ignore_errors=True)
                    build(target)
                    marker.touch()
        return target

    def environment(self, service: str, pins: Path, size: str) -> Path:
        """A virtual environment with exactly these pins."""

        def install(target: Path) -> None:
            from uv import find_uv_bin

            self.say(f"Installing the packages for {service} (about {size} on disk, once) in {target}.")
            uv, env = [find_uv_bin(), "--directory", str(self.folder)], _installer_environment()
            job = self.download(service, "installing and compiling packages")
            job.run(Command([*uv, "venv", "--no-project", "--python", sys.executable, target], env))
            job.run(Command([*uv, "pip", "install", "--compile-bytecode", "-p", target, "-r", pins], env))

        python = f"py{sys.version_info.major}.{sys.version_info.minor}"
        name = f"envs/{service}-{python}-{digest(pins.read_text())}"
        return self.build_once(service, name, "bin/python", install)


def _installer_environment() -> dict[str, str]:
    """The caller's environment, with pip's settings under the names that uv reads."""
    renamed = {"PIP_INDEX_URL": "UV_DEFAULT_INDEX", "PIP_CERT": "SSL_CERT_FILE"}
    from_pip = {uv: os.environ[pip] for pip, uv in renamed.items() if os.environ.get(pip)}
    return {"UV_SYSTEM_CERTS": "1", **from_pip, **os.environ, "NO_COLOR": "1"}
