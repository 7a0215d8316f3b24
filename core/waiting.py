"""Deadlines for blocking calls, and a way for synchronous nodes to await."""

import asyncio
import contextvars
import functools
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")

# The inboxes of threads that have nothing to do. They are daemons, unlike an executor's threads,
# so a call that never returns cannot keep the process from exiting.
_idle: list[SimpleQueue[Callable[[], None]]] = []
_MOST_IDLE = 32


def _serve(inbox: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        inbox.get()()
        if len(_idle) >= _MOST_IDLE:
            return
        _idle.append(inbox)


def spawn(function: Callable[[], T]) -> Future[T]:
    """Start a call in another thread, under the caller's context so that traces stay nested."""
    future: Future[T] = Future()
    context = contextvars.copy_context()

    future.set_running_or_notify_cancel()  # a thread cannot be stopped, so a caller's cancelling must not mark it so

    def run() -> None:
        try:
            future.set_result(context.run(function))
        except BaseException as error:
            future.set_exception(error)

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="hindgate-call", daemon=True).start()
    inbox.put(run)
    return future


@functools.cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hindgate-loop", daemon=True).start()
    return loop


_loop_lock = threading.Lock()


def wait_for(work: Awaitable[T], seconds: float, loop: asyncio.AbstractEventLoop | None = None) -> T:
    """Await from synchronous code, on `loop` or else on one that lives as long as the process.

    Async clients belong to the first loop that uses them, so it must always be the same one.
    """
    if loop is None:
        with _loop_lock:
            loop = _shared_loop()
    return asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, seconds), loop).result()


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_shared_loop.cache_clear)
