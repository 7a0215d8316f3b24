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
        self._free = count
        self._times_returned = 0
        self._lock = threading.Lock()
        self._queue: dict[Future[None], None] = {}  # an ordered set: each waiter's future ends when it has a slot

    async def take(self, patience: float, deadline: float) -> None:
        """Take a slot, waiting in line if none is free.

        Raises:
            TimeoutError: The `deadline` passed, or no slot came back for `patience` seconds.
        """
        with self._lock:
            if self._free:
                self._free -= 1
                return
            ticket: Future[None] = Future()
            self._queue[ticket] = None
            returns_seen = self._times_returned
        try:
            while not await waiting.ended(ticket, min(patience, deadline - time.monotonic())):
                if returns_seen == self._times_returned or time.monotonic() >= deadline:
                    raise TimeoutError
                returns_seen = self._times_returned
        except BaseException:
            with self._lock:
                was_served = ticket not in self._queue
                self._queue.pop(ticket, None)
            if was_served:
                self.give_back()
            raise

    def give_back(self) -> None:
        """Hand a slot to the first in line, or free it if nobody waits."""
        with self._lock:
            self._times_returned += 1
            first = next(iter(self._queue), None)
            if first is None:
                self._free += 1
                return
            del self._queue[first]
        first.set_result(None)


class Reservation:
    """Room for one call. Closing `call_slot` or `thread_slot` gives that slot back."""

    def __init__(self) -> None:
        self.call_slot = ExitStack()
        self.thread_slot = ExitStack()

    def start(self, function: Callable[[], T | Awaitable[T]], seconds: float) -> Future[T]:
        """Call the function in a thread, and return a future that ends when the call has really ended.

        If the function returns an awaitable, the thread is freed, and that is awaited for up to `seconds`.
        Cancelling the future cancels an awaitable, but cannot stop a thread.
        """
        outcome: Future[T] = Future()
        loop = waiting.running_loop()

        def call_function() -> Any:
            callers_loop.set(loop)
            value = function()
            return waiting.schedule(value, seconds, loop) if inspect.isawaitable(value) else value

        def on_stage_ended(stage: Future[Any]) -> None:
            """Settle the outcome with a stage's result, or follow that result if it is a scheduled task."""
            thread_slot.close()
            has_result = not stage.cancelled() and not stage.exception()
            if has_result and isinstance(task := stage.result(), Future):
                outcome.add_done_callback(lambda _: task.cancel())
                task.add_done_callback(on_stage_ended)
            else:
                call_slot.close()
                waiting.settle(outcome, stage.result)

        in_thread = waiting.spawn(call_function)
        # From here the call owns the slots, and leaving `Capacity.reserved` no longer gives them back.
        call_slot = self.call_slot.pop_all()
        thread_slot = self.thread_slot.pop_all()
        in_thread.add_done_callback(on_stage_ended)
        return outcome


class Capacity:
    """At most `calls` at once. Of those that come from an event loop, at most `threads` block a thread.

    A caller that blocks has a thread of its own waiting, so whoever started those has bounded them.
    """

    def __init__(self, calls: int, threads: int) -> None:
        """Allow `calls` at once, of which `threads` may block a thread for an event loop."""
        self._calls = _Slots(calls)
        self._threads = _Slots(threads)

    @asynccontextmanager
    async def reserved(self, patience: float = math.inf, deadline: float = math.inf) -> AsyncIterator[Reservation]:
        """Wait for room for one call, and yield it. If no call is started in it, it is given back.

        Raises:
            TimeoutError: The `deadline` passed, or no other call ended for `patience` seconds.
        """
        room = Reservation()
        with room.call_slot, room.thread_slot:
            await self._calls.take(patience, deadline)
            room.call_slot.callback(self._calls.give_back)
            if waiting.running_loop():
                await self._threads.take(patience, deadline)
                room.thread_slot.callback(self._threads.give_back)
            yield room

    async def run(self, function: Callable[[], T]) -> T:
        """Call a blocking function with no deadline, and return its result. From a loop, it takes a slot."""

        async def in_thread() -> T:
            async with self.reserved() as room:
                return await waiting.result(room.start(function, math.inf))

        return await waiting.either(function, in_thread)
