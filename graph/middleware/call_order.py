"""The host starts a message's calls all at once. They take turns here, in the order in which they were written."""

import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from hindgate.core.runtime import waiting

_ARRIVAL_SECONDS = 5.0  # other middleware may have answered an earlier call, which then never comes


class _Line:
    """For each call: that it has come, and that it has ended."""

    def __init__(self) -> None:
        self.calls: defaultdict[str, tuple[Future[None], Future[None]]] = defaultdict(lambda: (Future(), Future()))


_lines: WeakValueDictionary[object, _Line] = WeakValueDictionary()
_lock = threading.Lock()


@asynccontextmanager
async def in_order(step: object, id: str, earlier: Callable[[], Awaitable[Sequence[str]]]) -> AsyncIterator[None]:
    """Wait for the `earlier` calls of this step of the host: those that still have no result."""
    with _lock:
        line = _lines.setdefault(step, _Line())
        mine = line.calls[id]
    waiting.settle(mine[0], lambda: None)
    try:
        for other in await earlier():
            with _lock:
                came, ended = line.calls[other]
            if not await waiting.ended(came, _ARRIVAL_SECONDS):
                break
            await waiting.ended(ended)
        yield
    finally:
        waiting.settle(mine[1], lambda: None)
