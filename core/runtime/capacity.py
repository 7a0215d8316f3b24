"""How many calls of one provider run at once."""

import asyncio
import inspect
import math
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from hindgate.core.runtime import waiting

T = TypeVar("T")

callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
"""Within a provider's call: the loop on which an awaitable result will be awaited. None: the caller blocks."""


class _Slots:
    """A semaphore, first come first served. Unlike asyncio's, it belongs to no loop."""

    def __init__(self, count: int) -> None:
        self._free, self._returned, self._lock = count, 0, threading.Lock()
        self._queue: dict[Future[None], None] = {}

    async def take(self, patience: float, deadline: float) -> None:
        """Raises TimeoutError at the deadline, or when the queue has stood still for `patience` seconds."""
        with self._lock:
            if self._free:
                self._free -= 1
                return
            mine: Future[None] = Future()
            self._queue[mine], seen = None, self._returned
        try:
            while not await waiting.ended(mine, min(patience, deadline - time.monotonic())):
                if seen == self._returned or time.monotonic() >= deadline:
                    raise TimeoutError
                seen = self._returned
        except BaseException:
            with self._lock:
                was_served = self._queue.pop(mine, True)
            if was_served:
                self.give_back()
            raise

    def give_back(self) -> None:
        with self._lock:
            self._returned += 1
            if (first := next(iter(self._queue), None)) is None:
                self._free += 1
                return
            del self._queue[first]
        first.set_result(None)


class Reservation:
    """Room for one call."""

    def __init__(self) -> None:
        self.call, self.thread = ExitStack(), ExitStack()  # closing each gives its slot back

    def start(self, function: Callable[[], T | Awaitable[T]], seconds: float) -> Future[T]:
        """Call the function in a thread. An awaitable result frees the thread, and is cancelled after `seconds`.

        The future ends when the call has really ended. Cancelling it cancels an awaitable, but cannot stop a thread.
        """
        outcome: Future[T] = Future()
        loop = None if waiting.is_blocking() else asyncio.get_running_loop()

        def begin() -> Any:
            callers_loop.set(loop)
            value = function()
            return waiting.schedule(value, seconds, loop) if inspect.isawaitable(value) else value

        def follow(stage: Future[Any]) -> None:
            thread.close()
            if not stage.cancelled() and not stage.exception() and isinstance(task := stage.result(), Future):
                outcome.add_done_callback(lambda _: task.cancel())
                task.add_done_callback(follow)
            else:
                call.close()
                waiting.settle(outcome, stage.result)

        begun = waiting.spawn(begin)
        call, thread = self.call.pop_all(), self.thread.pop_all()
        begun.add_done_callback(follow)
        return outcome


class Capacity:
    """At most `calls` at once. Of those that come from an event loop, at most `threads` block a thread.

    A caller that blocks has a thread of its own waiting, so whoever started those has bounded them.
    """

    def __init__(self, calls: int, threads: int) -> None:
        self._calls, self._threads = _Slots(calls), _Slots(threads)

    @asynccontextmanager
    async def reserved(self, patience: float = math.inf, deadline: float = math.inf) -> AsyncIterator[Reservation]:
        """Wait for room. If no call is started in it, it is given back."""
        room = Reservation()
        with room.call, room.thread:
            await self._calls.take(patience, deadline)
            room.call.callback(self._calls.give_back)
            if not waiting.is_blocking():
                await self._threads.take(patience, deadline)
                room.thread.callback(self._threads.give_back)
            yield room

    async def run(self, function: Callable[[], T]) -> T:
        """A blocking call that has no deadline."""
        if waiting.is_blocking():
            return function()
        async with self.reserved() as room:
            return await waiting.result(room.start(function, math.inf))
