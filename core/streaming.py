"""What checked streaming works with: a draft that is being written, what has been sent, and who listens."""

import asyncio
import inspect
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import Field

from hindgate.core.evidence import Citation
from hindgate.core.judging import Decision
from hindgate.core.runtime import waiting
from hindgate.core.values import Frozen

Activity = Literal["recalling", "writing", "checking", "revising", "acting", "waiting"]
"""What a request is doing, in a word that a customer may be shown. `waiting` is for a person's decision."""


class Sent(Frozen):
    """What the customer has received of a reply that is not finished.

    Attributes:
        text: All of it, as they saw it, and `citations` its sources.
        draft: The start of the present draft, as the model wrote it, with which `text` ends. It is empty
            if the model has gone on to call a tool, after which a new draft begins.
        review: The judge's decision on `draft`, so that it is not asked about those sentences again.
        checks: How many pieces of the reply have been checked, sent or not.
        message_id: The id under which the reply is streamed and stored.
    """

    text: str = ""
    citations: tuple[Citation, ...] = ()
    draft: str = ""
    review: Decision | None = None
    checks: int = 0
    message_id: str = Field(default_factory=lambda: uuid.uuid4().hex)


class Listener(Protocol):
    """Whoever follows a request as it runs."""

    @property
    def wants_text(self) -> bool:
        """Whether anyone would read the pieces of a reply."""

    async def show_activity(self, activity: Activity) -> None:
        """Tell what the request has begun to do."""

    async def show_text(self, piece: str, message_id: str) -> None:
        """Pass on a piece of the reply, which has been checked."""

    def when_gone(self, callback: Callable[[], None]) -> None:
        """Have `callback` called if the listener stops reading without cancelling the request's task."""


@dataclass(frozen=True)
class Callbacks:
    """A `Listener` that calls the functions, plain or async, that `Agent.ask` was given."""

    on_text: Callable[[str], object] | None
    on_activity: Callable[[Activity], object] | None

    @property
    def wants_text(self) -> bool:
        return self.on_text is not None

    async def show_activity(self, activity: Activity) -> None:
        if self.on_activity and inspect.isawaitable(shown := self.on_activity(activity)):
            await shown

    async def show_text(self, piece: str, message_id: str) -> None:
        if self.on_text and inspect.isawaitable(shown := self.on_text(piece)):
            await shown

    def when_gone(self, callback: Callable[[], None]) -> None:
        """Do nothing: a caller leaves by cancelling the request, or by raising from its function."""


class LiveDraft:
    """The text that a model has written so far. One thread or task writes it while another reads."""

    def __init__(self) -> None:
        self._text = ""
        self._has_ended = False
        self._is_abandoned = False
        self._changed: Future[None] = Future()
        self._lock = threading.Lock()

    def write(self, text: str) -> None:
        """Replace the text. Raise `CancelledError`, which stops the model, if the draft has been abandoned."""
        if self._is_abandoned:
            raise asyncio.CancelledError
        self._text = text
        self._wake_reader()

    def end(self) -> None:
        """Tell the reader that the model has finished, or failed."""
        self._has_ended = True
        self._wake_reader()

    def abandon(self) -> None:
        """Stop the writer and the reader, since nobody waits for the reply any more."""
        self._is_abandoned = True
        self._wake_reader()

    async def next_text(self) -> str | None:
        """Wait until more has been written, and return all the text. Return None once the model has ended.

        Raises `CancelledError` if the draft has been abandoned.
        """
        await waiting.ended(self._changed)
        with self._lock:
            self._changed = Future()
        if self._is_abandoned:
            raise asyncio.CancelledError
        return None if self._has_ended else self._text

    def _wake_reader(self) -> None:
        with self._lock:
            if not self._changed.done():
                self._changed.set_result(None)
