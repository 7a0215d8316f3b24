"""Making a message's calls take turns in the order written, though the host starts them all at once."""

import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from hindgate.core.runtime import waiting

_ARRIVAL_SECONDS = 5.0  # other middleware may have answered an earlier call, which then never comes


class _Signals:
    """Two futures, which tell other calls that one call has reached the gate, and that it has ended."""

    def __init__(self) -> None:
        self.arrived: Future[None] = Future()
        self.ended: Future[None] = Future()


class _SignalsByCall(defaultdict[str, _Signals]):
    """The signals of one message's calls, by call id. Unlike its base class, it can be weakly referenced."""


# An entry lasts while any of the message's calls is running.
_signals_by_message: WeakValueDictionary[object, _SignalsByCall] = WeakValueDictionary()
_lock = threading.Lock()


@asynccontextmanager
async def in_order(
    message_key: object, call_id: str, calls_ahead: Callable[[], Awaitable[Sequence[str]]]
) -> AsyncIterator[None]:
    """Enter the block once the calls ahead of this one have left it, or one has failed to arrive in time.

    Args:
        message_key: Is the same for all the calls of one message.
        calls_ahead: Gives the ids of the message's earlier calls that still have no result.
    """
    with _lock:
        signals = _signals_by_message.setdefault(message_key, _SignalsByCall(_Signals))
        this_call = signals[call_id]
    waiting.settle(this_call.arrived, lambda: None)
    try:
        for earlier_id in await calls_ahead():
            with _lock:
                earlier_call = signals[earlier_id]
            if not await waiting.ended(earlier_call.arrived, _ARRIVAL_SECONDS):
                break
            await waiting.ended(earlier_call.ended)
        yield
    finally:
        waiting.settle(this_call.ended, lambda: None)
