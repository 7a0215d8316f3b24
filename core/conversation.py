"""A thread's messages as the worker sees them, in a form that can be stored."""

import itertools
import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from hindgate.core.actions import Call, Result
from hindgate.core.values import Frozen

ATTACHMENT_CHARS = 4000
"""How many characters an image or a file counts for, whatever its size."""


class Message(Frozen):
    """One message of a thread.

    Attributes:
        text: Its words. In a tool message it is our own remark on the `result`, or stands in for
            one.
        calls: The tool calls that it makes. A `tool` message follows for each of them, in order.
        call_ids: The ids of those calls. In a tool message, the id of the call that it answers.
        result: What a tool message's call returned.
        native: What a provider needs besides the text: content parts, images, thinking blocks and
            signatures.
        unspoken: The end of a draft's text that is checked and not sent. It has the fields of a
            structured answer that are no prose.
    """

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    id: str = ""
    calls: tuple[Call, ...] = ()
    call_ids: tuple[str, ...] = ()
    result: Result | None = None
    native: dict[str, Any] = {}
    unspoken: str = ""

    @property
    def spoken(self) -> bool:
        """Return whether the customer wrote this message or was sent it."""
        return self.role in ("user", "assistant") and not self.calls

    @property
    def attachments(self) -> list[dict[str, Any]]:
        """Return the images and files of a user's message. Other messages have none."""
        parts = self.native.get("content", ()) if self.role == "user" else ()
        return [part for part in parts if part["type"] != "text"]

    @property
    def size(self) -> int:
        """Return the message's length in characters, with its calls, result and attachments."""
        calls_size = _size_of_calls(self.calls)
        if self.role == "assistant" and self.native:
            return len(json.dumps(self.native, ensure_ascii=False)) + calls_size
        result_size = len(self.result.text) if self.result else 0
        return len(self.text) + result_size + calls_size + ATTACHMENT_CHARS * len(self.attachments)


def _size_of_calls(calls: Iterable[Call]) -> int:
    """Return how many characters the calls' names and JSON arguments take."""
    return sum(len(call.name) + len(json.dumps(call.args, ensure_ascii=False)) for call in calls)


def last_turns(messages: Sequence[Message], chars: int) -> list[Message]:
    """Return the newest whole turns that fit in `chars` characters, or all messages if all fit.

    A turn starts at a user's message.
    """
    running_sizes = itertools.accumulate(message.size for message in reversed(messages))
    fitting_count = sum(size <= chars for size in running_sizes)
    if fitting_count == len(messages):
        return list(messages)
    newest = messages[len(messages) - fitting_count :]
    return list(itertools.dropwhile(lambda message: message.role != "user", newest))
