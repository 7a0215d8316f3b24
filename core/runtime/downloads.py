"""Downloads that a judge finds it needs in the middle of a call.

A download may outlast any deadline of a call. So it has a thread of its own, and a caller with a
deadline gives up its call, waits, and calls again. Any other caller just waits.
"""

import os
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextvars import ContextVar
from typing import TypeVar

from hindgate.core.errors import ProviderError
from hindgate.core.runtime import waiting

T = TypeVar("T")

_caller_waits_itself = ContextVar("caller_waits_itself", default=False)
_latest: dict[Hashable, Future[None]] = {}
_lock = threading.Lock()


class DownloadPending(ProviderError):
    """The call needs something that is being downloaded. Wait for `download`, then call again.

    Attributes:
        name: What is being downloaded.
        download: Ends with the download, and holds its error if it failed.
    """

    def __init__(self, name: str, download: Future[None]) -> None:
        super().__init__("judge", f"{name} is missing; run `hindgate up`, then try again")
        self.name = name
        self.download = download


def need(name: str, fetch: Callable[[str], None]) -> None:
    """Start `fetch(name)` unless it is under way, and wait for it. Its error is raised.

    Under `without_waiting`, this raises `DownloadPending` at once, and the download goes on.
    """
    with _lock:
        download = _latest.get((fetch, name))
        if download is None or download.done():
            download = _latest[fetch, name] = waiting.spawn(lambda: fetch(name))
    if _caller_waits_itself.get():
        raise DownloadPending(name, download)
    download.result()


def without_waiting(function: Callable[[], T]) -> T:
    """Return the function's result, or raise `DownloadPending` if it needs a download."""
    token = _caller_waits_itself.set(True)
    try:
        return function()
    finally:
        _caller_waits_itself.reset(token)


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_latest.clear)
