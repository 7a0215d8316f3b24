"""Calling a Hindsight server from any thread, with a time limit, retries and plain errors."""

import json
from collections.abc import Awaitable, Callable, Container
from typing import Any, TypeVar

import stamina
from hindsight_client import Hindsight

from hindgate.adapters.provider_errors import status_of, to_provider_error
from hindgate.core.runtime.waiting import schedule

T = TypeVar("T")


class Connection:
    """Blocking calls to one Hindsight server, through its async client.

    Attributes:
        timeout: The seconds that a call may take, unless it is given longer.
    """

    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        self._url = url
        self._key = key
        self.timeout = timeout
        self._client: Any = None

    def call(self, request: Callable[[Any], Awaitable[T]], absent: Container[str] = (), seconds: float = 0) -> T | None:
        """Call `request` with the client, wait for it, and return its result.

        Args:
            absent: The messages of a 404 that mean that the thing does not exist.
            seconds: A longer time limit. With one, a busy server is tried up to five times.

        Returns:
            None if the server answers with one of the `absent` messages.

        Raises:
            ProviderError: The call failed in any other way.
        """

        async def on_the_shared_loop() -> T:
            # The client belongs to the loop that first uses it.
            if self._client is None:
                self._client = Hindsight(self._url, self._key, timeout=3600, max_attempts=2)
            return await request(self._client)

        should_retry = _is_busy_or_deadlocked if seconds else _is_deadlocked
        retrying = stamina.AsyncRetryingCaller(attempts=5, timeout=None, wait_jitter=0.5).on(should_retry)
        try:
            return schedule(retrying(on_the_shared_loop), seconds or self.timeout).result()
        except Exception as error:
            if status_of(error) == 404 and error_detail(error) in absent:
                return None
            raise to_provider_error("memory", error, self._url) from error

    def close(self) -> None:
        """Close the connections. A later call opens new ones."""
        client = self._client
        if client is not None:
            self._client = None
            schedule(client.aclose(), self.timeout).result()


def error_detail(error: BaseException) -> str:
    """Return the `detail` message in the JSON body of a server's error, or "" if there is none."""
    try:
        return str(json.loads(getattr(error, "body", ""))["detail"])
    except (ValueError, KeyError, TypeError):
        return ""


def _is_deadlocked(error: BaseException) -> bool:
    """Return whether a call to Hindsight failed in a deadlock with its background work.

    All our calls are safe to repeat.
    """
    return status_of(error) == 500 and "deadlock" in error_detail(error).lower()


def _is_busy_or_deadlocked(error: BaseException) -> bool:
    return status_of(error) in (429, 503) or _is_deadlocked(error)
