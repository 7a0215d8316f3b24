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
    record = logging.LogRecord(*args, **kwargs)
    if not record.name.startswith("uvicorn"):  # Its messages are fixed, or say why a start failed.
        record.msg, record.args = f"{record.funcName}, line {record.lineno} (message withheld)", ()
    if record.exc_info and record.exc_info[1]:
        record.exc_text = _outline(record.exc_info[1], record.exc_info[2])
        record.exc_info = None
    return record


def _outline(error: BaseException | None, frames: TracebackType | None) -> str:
    return "".join(traceback.format_tb(frames)) + type(error).__name__


def _print_outline(*_args: object, **_kwargs: object) -> None:
    print(_outline(*sys.exc_info()[1:]), file=sys.stderr)


if __name__ == "__main__":
    logging.setLogRecordFactory(without_text)
    traceback.print_exc = _print_outline  # Hindsight prints some failures past the logger.
    importlib.import_module("hindsight_api.main").main()
