"""Running the command. It must exit with `code`, and show no traceback."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import pytest

from hindgate.app.cli import main


def hindgate(*args, code=0):
    """In a fresh process."""
    result = subprocess.run([sys.executable, "-m", "hindgate.app", *map(str, args)], capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (code, False), result.stdout + result.stderr
    return result


def hindgate_here(*args, code=0):
    """In this process, which saves the imports."""
    out, err, argv = io.StringIO(), io.StringIO(), ["hindgate", *map(str, args)]
    with mock.patch("sys.argv", argv), redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as exited:
        main()
    assert (exited.value.code or 0) == code, out.getvalue() + err.getvalue()
    return subprocess.CompletedProcess(argv, code, out.getvalue(), err.getvalue())
