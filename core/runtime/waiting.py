"""Waiting, for code that is written once as `async` and also serves callers that have no event loop.

Such code awaits only what this module offers. On a loop, these functions suspend it. Under `run_blocking` they block
the caller's own thread, so it runs from start to end in one step. Everything here can be shared by threads and loops.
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
_MOST_IDLE = 32
_caller = threading.local()


def is_blocking() -> bool:
    """Whether the code that asks runs under `run_blocking`."""
    return getattr(_caller, "blocks", False)


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine in this thread, with no event loop."""
    before, _caller.blocks = is_blocking(), True
    try:
        work.send(None)
    except StopIteration as ended:
        return cast(T, ended.value)
    finally:
        _caller.blocks = before
    work.close()
    raise RuntimeError(f"{work!r} awaited something that needs an event loop")


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The async function as a plain one."""
    return functools.wraps(function)(lambda *args, **kwargs: run_blocking(function(*args, **kwargs)))


@contextmanager
def blocking_context(manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
    """The async context manager as a plain one."""
    value = run_blocking(manager.__aenter__())
    with ExitStack() as stack:
        stack.push(blocking(manager.__aexit__))
        yield value


async def ended(future: Future[Any], seconds: float = math.inf) -> bool:
    """Wait for a future, and say whether it ended in time. Giving up does not cancel it."""
    if future.done():
        return True
    timeout = None if seconds == math.inf else max(0, seconds)
    with suppress(TimeoutError):
        if is_blocking():
            future.exception(timeout)
        else:
            loop, done = asyncio.get_running_loop(), asyncio.Event()
            future.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(done.set))
            async with asyncio.timeout(timeout):
                await done.wait()
    return future.done()


async def sleep(seconds: float) -> None:
    await ended(Future(), seconds)


async def uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """Put off the caller's cancellation until the work has ended."""
    return await (work if is_blocking() else _seen_through(asyncio.create_task(work)))


async def _seen_through(future: Future[T] | asyncio.Task[T]) -> T:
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


@asynccontextmanager
async def ahead(work: Coroutine[Any, Any, T]) -> AsyncIterator[Callable[[], Awaitable[T]]]:
    """Start work whose result may not be needed. Gives the function that waits for it."""
    future = spawn(lambda: run_blocking(work)) if is_blocking() else _on_loop(work, asyncio.get_running_loop())
    try:
        yield functools.partial(result, future)
    finally:
        future.cancel()


async def result(future: Future[T], seconds: float = math.inf) -> T:
    """The future's result, or TimeoutError."""
    await ended(future, seconds)
    return future.result(0)


@functools.cache
def _pool(name: str) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_POOL_THREADS[name], f"hindgate-{name}")


def _submit(name: str, function: Callable[[], T]) -> Future[T]:
    return _pool(name).submit(contextvars.copy_context().run, function)


async def in_pool(name: Literal["compute", "start"], function: Callable[[], T]) -> T:
    """Keep a call of our own off the event loop: a check on long text, or the start of a provider."""
    return function() if is_blocking() else await asyncio.wrap_future(_submit(name, function))


async def sql(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Use the database. A cancelled caller waits for this, so that nothing is written after it has left."""
    query = functools.partial(function, *args, **kwargs)
    return query() if is_blocking() else await _seen_through(_submit("sql", query))


@asynccontextmanager
async def locked(lock: Callable[[], AbstractContextManager[T]], seconds: float) -> AsyncIterator[T]:
    """Hold a lock in the database. While it raises ConflictError it is tried again, and no thread waits."""
    held, give_up, pause = ExitStack(), time.monotonic() + seconds, 0.002
    try:
        while True:
            try:
                value = await sql(lambda: held.enter_context(lock()))
                break
            except ConflictError:
                if time.monotonic() >= give_up:
                    raise
            await sleep(pause := min(0.2, pause * 2))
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
    while True:
        inbox.get()()
        if len(_idle) >= _MOST_IDLE:
            return
        _idle.append(inbox)


def spawn(function: Callable[[], T]) -> Future[T]:
    """Start a call in another thread, under the caller's context so that traces stay nested."""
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
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hindgate-loop", daemon=True).start()
    return loop


_loop_lock, _on_loop = threading.Lock(), asyncio.run_coroutine_threadsafe


def schedule(work: Awaitable[T], seconds: float, loop: asyncio.AbstractEventLoop | None = None) -> Future[T]:
    """Await work, and cancel it after `seconds`: on `loop`, or else on one that lives as long as the process.

    Async clients belong to the first loop that uses them, so it must always be the same one.
    """
    with _loop_lock:
        return _on_loop(asyncio.wait_for(work, seconds), loop or _shared_loop())


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    for _reset in (_idle.clear, _shared_loop.cache_clear, _pool.cache_clear):
        os.register_at_fork(after_in_child=_reset)
