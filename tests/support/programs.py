"""Installs the programs that tests need from the system's packages."""

import os
import shutil
import subprocess


def apt_install(*packages):
    """Whether that worked. RUNLEVEL keeps a package from starting its service."""
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if not all(map(shutil.which, ["apt-get", *as_root[:1]])):
        return False
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "RUNLEVEL=1", "apt-get", "-qq"]
    steps = (["update"], ["install", "-y", "--no-install-recommends", *packages])
    return all(subprocess.run([*apt, *step]).returncode == 0 for step in steps)
