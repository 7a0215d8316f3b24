"""Running the command."""

import subprocess
import sys


def hindgate(*args, code=0):
    """In a fresh process. It must exit with `code`, and show no traceback."""
    result = subprocess.run([sys.executable, "-m", "hindgate.app", *map(str, args)], capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (code, False), result.stdout + result.stderr
    return result
