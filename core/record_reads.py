"""The reads that the gate makes for itself, to get a call's record."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Protocol

from hindgate.core.actions import Call
from hindgate.core.case import Context


@dataclass(frozen=True)
class ReadResult:
    """What a read gave the gate.

    Attributes:
        text: The result as a worker would read it.
        returned: False if the tool reported an error.
        value: The Python value that the tool's function returned, if that is known.
    """

    text: str
    returned: bool = True
    value: object = None


class RecordReader(Protocol):
    """Runs the user's reads out of sight of the worker, the conversation and every stream."""

    def problem(self, call: Call, user: str) -> str | None:
        """Return why the call's arguments do not fit the read's schema, or None if they fit."""

    def completed(self, call: Call, user: str) -> Call:
        """Return the call with the arguments that the read will get, after its validators and defaults."""

    def read(self, call: Call, context: Context, thread_id: str) -> ReadResult | Awaitable[ReadResult]:
        """Run a read for the context's user, and return its result. Raise if the tool does."""
