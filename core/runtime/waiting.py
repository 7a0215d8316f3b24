"""Waiting, for code that is written once as `async` and also serves callers that have no event loop.

Such code awaits only what this module offers. On a loop, these functions suspend it. Under
`run_blocking` they block the caller's own thread, so the code runs from start to end in one step.
Only this module knows which kind of caller it serves. Everything here can be shared by threads and loops.
"""

import asyncio
import contextvars
import functools
import math
import os
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    ExitStack,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from queue import SimpleQueue
from typing import Any, Literal, ParamSpec, TypeVar, cast

import anyio

from hindgate.core.errors import ConflictError

P = ParamSpec("P")
T = TypeVar("T")

_POOL_THREADS = {"sql": 8, "compute": 2, "start": 2}
_MOST_IDLE_THREADS = 32
_FIRST_PAUSE_SECONDS = 0.004
_LONGEST_PAUSE_SECONDS = 0.2
_caller = threading.local()


def _is_blocking() -> bool:
    """Return whether the code that asks runs under `run_blocking`."""
    return getattr(_caller, "blocks", False)


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end in this thread, with no event loop, and return its result.

    Raises:
        RuntimeError: It awaited something that is not from this module, and needs a loop.
    """
    was_blocking = _is_blocking()
    _caller.blocks = True
    try:
        work.send(None)
    except StopIteration as stop:
        return cast(T, stop.value)
    finally:
        _caller.blocks = was_blocking
    work.close()
    raise RuntimeError(f"{work!r} awaited something that needs an event loop")


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """Return a plain function that runs this async one under `run_blocking`."""
    return functools.wraps(function)(lambda *args, **kwargs: run_blocking(function(*args, **kwargs)))


@contextmanager
def blocking_context(manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
    """Enter an async context manager from plain code, under `run_blocking`, and yield its value."""
    value = run_blocking(manager.__aenter__())
    with ExitStack() as stack:
        stack.push(blocking(manager.__aexit__))
        yield value


def for_caller(plain: Callable[P, T], awaited: Callable[P, Awaitable[T]]) -> Callable[P, T | Awaitable[T]]:
    """Return the one of two twin functions that suits the present caller, to be called later or elsewhere."""
    return plain if _is_blocking() else awaited


async def either(plain: Callable[P, T], awaited: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Call the one of two twin functions that suits the caller, as with `invoke` and `ainvoke`. Return its result."""
    if _is_blocking():
        return plain(*args, **kwargs)
    return await awaited(*args, **kwargs)


def running_loop() -> asyncio.AbstractEventLoop | None:
    """Return the event loop that the caller waits on, or None if it blocks its own thread."""
    return None if _is_blocking() else asyncio.get_running_loop()


async def ended(future: Future[Any], seconds: float = math.inf) -> bool:
    """Wait for a future, and return whether it ended in time. Giving up does not cancel it."""
    if future.done():
        return True
    timeout = None if seconds == math.inf else max(0, seconds)
    with suppress(TimeoutError):
        if (loop := running_loop()) is None:
            future.exception(timeout)
        else:
            is_done = asyncio.Event()
            future.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(is_done.set))
            async with asyncio.timeout(timeout):
                await is_done.wait()
    return future.done()


async def sleep(seconds: float) -> None:
    await ended(Future(), seconds)


async def uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """Return the work's result. If the caller is cancelled, raise that once the work has ended."""
    if _is_blocking():
        return await work
    return await _wait_despite_cancellation(asyncio.create_task(work))


async def _wait_despite_cancellation(future: Future[T] | asyncio.Task[T]) -> T:
    """Return the future's result. If the caller is cancelled meanwhile, raise that once the future has ended."""
    try:
        await ended(cast(Future[T], future))
    except asyncio.CancelledError as first:
        cancelled = first
    else:
        return future.result()
    # An anyio scope, as in Starlette or an MCP server, cancels its task at every turn of the loop, unless shielded.
    with anyio.CancelScope(shield=True):
        while not future.done():
            try:
                await ended(cast(Future[T], future))
            except asyncio.CancelledError as later:
                cancelled = later
    raise cancelled from (None if future.cancelled() else future.exception())


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Start work beside the caller, and return its future.

    On a loop, cancelling the future cancels the work. For a caller that blocks, the work has a thread
    of its own, and runs to its end.
    """
    if (loop := running_loop()) is None:
        return spawn(lambda: run_blocking(work))
    return asyncio.run_coroutine_threadsafe(work, loop)


@asynccontextmanager
async def ahead(work: Coroutine[Any, Any, T]) -> AsyncIterator[Callable[[], Awaitable[T]]]:
    """`start` work whose result may not be needed, and yield a function that waits for it. Leaving cancels it."""
    future = start(work)
    try:
        yield functools.partial(result, future)
    finally:
        future.cancel()


async def result(future: Future[T], seconds: float = math.inf) -> T:
    """Wait for a future and return its result. Raise `TimeoutError` if it has none after `seconds`."""
    await ended(future, seconds)
    return future.result(0)


@functools.cache
def _pool(name: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_POOL_THREADS[name], f"hindgate-{name}")


def _submit(name: str, function: Callable[[], T]) -> Future[T]:
    """Start a call in the named pool of threads, in the caller's context. Return its future."""
    return _pool(name).submit(contextvars.copy_context().run, function)


async def in_pool(name: Literal["compute", "start"], function: Callable[[], T]) -> T:
    """Call a slow function off the event loop, and return its result.

    `name` picks the pool of threads: `compute` for a check on long text, `start` for starting a provider.
    """
    if _is_blocking():
        return function()
    return await asyncio.wrap_future(_submit(name, function))


async def sql(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a function that uses the database, off the event loop, and return its result.

    A caller that is cancelled still waits for it, so that nothing is written after the caller has left.
    """
    query = functools.partial(function, *args, **kwargs)
    if _is_blocking():
        return query()
    return await _wait_despite_cancellation(_submit("sql", query))


@asynccontextmanager
async def locked(lock: Callable[[], AbstractContextManager[T]], seconds: float) -> AsyncIterator[T]:
    """Hold a lock in the database for the length of the block, and yield the lock's value.

    While taking it raises `ConflictError`, try again for up to `seconds`. No pool thread waits meanwhile.
    """
    held = ExitStack()
    give_up_at = time.monotonic() + seconds
    pause = _FIRST_PAUSE_SECONDS
    try:
        while True:
            try:
                value = await sql(lambda: held.enter_context(lock()))
                break
            except ConflictError:
                if time.monotonic() >= give_up_at:
                    raise
            await sleep(pause)
            pause = min(_LONGEST_PAUSE_SECONDS, pause * 2)
        yield value
    finally:
        await sql(held.close)


def settle(future: Future[T], outcome: Callable[[], T]) -> None:
    """Give a future what `outcome` returns or raises, unless it has been cancelled."""
    with suppress(InvalidStateError):
        try:
            value = outcome()
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(value)


# The inboxes of threads that have nothing to do. They are daemons, unlike an executor's threads,
# so a provider's call that never returns cannot keep the process from exiting.
_idle: list[SimpleQueue[Callable[[], None]]] = []


def _serve(inbox: SimpleQueue[Callable[[], None]]) -> None:
    """Run each function that arrives in a thread's inbox. Return when enough other threads are idle."""
    while True:
        function = inbox.get()
        function()
        if len(_idle) >= _MOST_IDLE_THREADS:
            return
        _idle.append(inbox)


def spawn(function: Callable[[], T]) -> Future[T]:
    """Start a call in another thread, and return its future. It has the caller's context, so traces stay nested."""
    future: Future[T] = Future()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="hindgate-call", daemon=True).start()
    inbox.put(functools.partial(contextvars.copy_context().run, settle, future, function))
    return future


@functools.cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    """Return the process's background event loop, which starts on first use."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hindgate-loop", daemon=True).start()
    return loop


_loop_lock = threading.Lock()


def schedule(work: Awaitable[T], seconds: float, loop: asyncio.AbstractEventLoop | None = None) -> Future[T]:
    """Start awaiting work on a loop, and return its future. The work is cancelled after `seconds`.

    With no `loop`, use one that lives as long as the process. Async clients belong to the first loop
    that uses them, so it must always be the same one.
    """
    with _loop_lock:
        return asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, seconds), loop or _shared_loop())


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    for _reset in (_idle.clear, _shared_loop.cache_clear, _pool.cache_clear):
        os.register_at_fork(after_in_child=_reset)
