"""Run Hindsight with a log that says where something failed, and not with what text.

No log level does that: a failed recall logs its query as an error.
"""

import importlib
import logging
import sys
import traceback
from types import TracebackType
from typing import Any


def without_text(*args: Any, **kwargs: Any) -> logging.LogRecord:
    """Return a `LogRecord` of these arguments, without the parts that may quote a user.

    Its message becomes the function and line that logged it, unless Uvicorn logged it. Its
    exception loses its message.
    """
    record = logging.LogRecord(*args, **kwargs)
    # Uvicorn's messages are fixed, or say why a start failed.
    if not record.name.startswith("uvicorn"):
        record.msg = f"{record.funcName}, line {record.lineno} (message withheld)"
        record.args = ()
    if record.exc_info:
        _, error, frames = record.exc_info
        if error:
            record.exc_text = _format_without_message(error, frames)
            record.exc_info = None
    return record


def _format_without_message(error: BaseException | None, frames: TracebackType | None) -> str:
    """Return an error's traceback and the name of its class, but not its message."""
    return "".join(traceback.format_tb(frames)) + type(error).__name__


def _print_exc_without_message(*_args: object, **_kwargs: object) -> None:
    """Print the current exception without its message, in place of `traceback.print_exc`."""
    _, error, frames = sys.exc_info()
    print(_format_without_message(error, frames), file=sys.stderr)


if __name__ == "__main__":
    logging.setLogRecordFactory(without_text)
    # Hindsight prints some failures past the logger.
    traceback.print_exc = _print_exc_without_message
    importlib.import_module("hindsight_api.main").main()
