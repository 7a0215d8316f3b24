"""Finds Chromium for the console's tests. Run as a script, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

MISSING = "The console's tests need Chromium: run `make browser`, install it yourself, or set CHROMIUM to its path."


def find(playwright):
    if chosen := os.environ.get("CHROMIUM"):
        return shutil.which(chosen)
    names = ("chromium", "google-chrome", playwright.chromium.executable_path)
    return next(filter(None, map(shutil.which, names)), None)


def _is_there():
    with sync_playwright() as playwright:
        return find(playwright) is not None


def _run(*command):
    return subprocess.run(command).returncode == 0


def _apt():
    # Ubuntu's package only points to a snap, which a container cannot run.
    if not shutil.which("apt-get") or "ID=ubuntu" in Path("/etc/os-release").read_text():
        return False
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if as_root and not shutil.which("sudo"):
        return False
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    return _run(*apt, "update") and _run(
        *apt, "install", "-y", "--no-install-recommends", "chromium", "fonts-liberation"
    )


def main():
    if _is_there():
        return None
    if os.environ.get("CHROMIUM"):
        return f"CHROMIUM is {os.environ['CHROMIUM']}, which is not a program; correct it or unset it."
    print("Installing Chromium for the console's tests.", flush=True)
    installed = _apt() or _run(sys.executable, "-m", "playwright", "install", "chromium")
    return None if installed and _is_there() else MISSING


if __name__ == "__main__":
    sys.exit(main())
