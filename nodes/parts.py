"""What nodes work with: the policy, the providers and the ledger, and how a provider is called in time."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeVar

from hindgate.core.errors import HindgateError, ProviderError
from hindgate.core.protocols import Check, Judge, Ledger, Memory, Outbox, Recall, RecordLoader, Tools, Worker
from hindgate.core.record_reads import RecordReader
from hindgate.core.runtime import waiting
from hindgate.core.runtime.capacity import Capacity, Reservation
from hindgate.nodes.run import Run
from hindgate.policies.actions.record_reads import Records
from hindgate.policies.policy import Policy

T = TypeVar("T")
Provider = Literal["memory", "worker", "judge", "tool", "records"]

# The key under `[limits]` that gives each provider's time for one call.
_TIME_LIMITS: dict[Provider, str] = {
    "memory": "memory_seconds",
    "worker": "worker_seconds",
    "judge": "judge_seconds",
    "tool": "tool_seconds",
    "records": "tool_seconds",
}


@dataclass(frozen=True)
class Judging:
    """The parts that checking a draft needs.

    Attributes:
        judge: Gives the judge, and starts it if need be. No node calls this with the judge off.
        word_judge: Runs in this process, and stands in where the judge is off.
        capacity: How many calls of each provider may run at once.
    """

    policy: Policy
    judge: Callable[[], Judge]
    word_judge: Judge
    capacity: Mapping[str, Capacity]

    def with_word_judge(self) -> "Judging":
        """Return these parts with the word judge in the judge's place."""
        return Judging(self.policy, lambda: self.word_judge, self.word_judge, self.capacity)

    def _seconds_for(self, provider: Provider) -> float:
        seconds: float = getattr(self.policy.limits, _TIME_LIMITS[provider])
        return seconds

    @asynccontextmanager
    async def reserved(self, provider: Provider, run: Run) -> AsyncIterator[Reservation]:
        """Wait for room to make one call of a provider, and yield that room.

        The wait counts against the request's time, and not against the call's.

        Raises:
            ProviderError: No room came free in time.
        """
        room = None
        try:
            async with self.capacity[provider].reserved(self._seconds_for(provider), run.deadline) as room:
                yield room
        except TimeoutError:
            if room:  # the caller's own block timed out
                raise
            fix = "check that it is up, or allow more calls or threads at once"
            raise ProviderError(provider, f"earlier calls gave no reply in time; {fix}") from None

    async def call(self, provider: Provider, run: Run, function: Callable[[], T | Awaitable[T]]) -> T:
        """Call a provider through `function`, plain or async, and return its result.

        The call has the provider's time limit, or what is left of the request's if that is less.

        Raises:
            ProviderError: The call failed or took too long. The error names the provider.
        """
        async with self.reserved(provider, run) as room:
            limit, seconds = _TIME_LIMITS[provider], self._seconds_for(provider)
            if run.seconds_left < seconds:
                limit, seconds = "request_seconds", run.seconds_left
            fix = f"check that it is up, or raise limits.{limit} in the policy"
            too_late = ProviderError(provider, f"no reply in time; {fix}")
            if seconds <= 0:
                raise too_late
            future = room.start(function, seconds)
        try:
            return await waiting.result(future, seconds)
        except HindgateError:
            raise
        except TimeoutError as error:
            raise too_late from error
        except Exception as error:
            raise ProviderError(provider, f"failed with {type(error).__name__}; check its set-up") from error
        finally:
            future.cancel()


@dataclass(frozen=True)
class Parts(Judging):
    """All the parts of a graph.

    Attributes:
        memory: Gives the memory, and starts it if need be. So does `worker`, for the worker.
        records: The user's loader of current records.
        reader: Makes the reads from which the policy takes records.
        records_before_call: In monitor mode, the records as they were before the host made the call.
        recall: The user's own search, in place of the default one.
        checks: The user's own invariants.
        is_non_answer: Tells whether a message is a polite no, an acknowledgement or an automatic reply.
        could_be_a_name: Tells whether a line in capitalised words may be part of a signature.
        ledger: Its methods block, so a node calls them through `waiting.sql`.
        wake_governance: Tells the governance bank that the audit log has grown.
        in_middleware: These parts serve someone else's agent, and not our graph.
        replies_in_prose: False where a reply can be neither streamed nor shortened, as with a structured answer.
        editions: For each shared knowledge, the edition last seen and until when that is trusted.
    """

    memory: Callable[[], Memory]
    worker: Callable[[], Worker]
    tools: Tools
    records: RecordLoader | None
    reader: RecordReader
    records_before_call: Records | None = field(default=None, kw_only=True)
    recall: Recall | None
    checks: Sequence[Check]
    is_non_answer: Callable[[str], bool]
    could_be_a_name: Callable[[str], bool]
    ledger: Ledger
    outbox: Outbox
    wake_governance: Callable[[], None]
    clock: Callable[[], datetime]
    in_middleware: bool
    replies_in_prose: bool = field(default=True, kw_only=True)
    editions: dict[str, tuple[str, float]]
