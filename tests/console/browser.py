"""Finds Chromium for the console's tests. Run as a script, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from support.programs import apt_install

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
    is_ubuntu = shutil.which("apt-get") and "ID=ubuntu" in Path("/etc/os-release").read_text()
    return not is_ubuntu and apt_install("chromium", "fonts-liberation")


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
