"""The facts of one pass through the nodes: who asks, what they sent, and what has happened so far."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar, cast

from hindgate.core.actions import Call
from hindgate.core.audit import Record
from hindgate.core.case import Context
from hindgate.core.conversation import Message
from hindgate.core.protocols import Hold, Writing
from hindgate.core.reviews import Effect
from hindgate.core.runtime import waiting
from hindgate.core.streaming import Callbacks, Listener, Sent
from hindgate.core.values import Scope
from hindgate.policies.policy import Policy

T = TypeVar("T")


class PendingRecord(NamedTuple):
    """An audit record that has yet to be written, and whether its request uses memory.

    With `is_of_a_start`, it is about the streamed start of a draft, and gives way to the record of the whole.
    """

    record: Record
    uses_memory: bool
    is_of_a_start: bool = False


@dataclass
class Run:
    """One pass through the nodes. It travels outside graph state, where no update can reach it.

    A run starts from one of `input_messages`, `proposed_call` and `continued_review`.

    Attributes:
        input_messages: All that calling code sent. The graph's `messages` get only the spoken text.
        proposed_call: A tool call from code.
        continued_review: The id of a review whose request is to carry on.
        by_operator: An operator typed the message, as the customer.
        relayed: Another agent's model wrote the message.
        crossed_last_reply: The message was written before the thread's last reply was sent, so it
            cannot answer that reply. See `nodes/actions/untold.py` for what that means for writes.
        recovery_tries: How often recovery has set out to do this, this run included. 0 outside recovery.
        request_name: Names a request in someone else's agent, each of whose steps is a run.
        is_subgraph: A parent graph runs this one, and passes its resumes on unchecked.
        monitor_only: Decisions are recorded, and nothing follows from them.
        deadline: When the request runs out of time, by `time.monotonic`.
        download_seconds: How long it has waited for downloads, which counts against no time limit.
        hold: The run's hold on its thread.
        span: The OpenTelemetry span that the nodes' spans belong to.
        listener: Whoever follows the run's progress and the pieces of its reply.
        sent: What the customer has had of the reply so far.
        head_start: The worker's call, if the preflight has begun it for the `worker` node.
        writes: This run's writes by idempotency key. They are known here even when the ledger is away.
        queued: What the run has put in the outbox, which is woken as the run ends.
        pending_records: Audit records that wait to share a commit.
    """

    context: Context
    thread_id: str = ""
    input_messages: tuple[Message, ...] = ()
    proposed_call: Call | None = None
    continued_review: str | None = None

    by_operator: bool = False
    relayed: bool = False
    crossed_last_reply: bool = False
    recovery_tries: int = 0
    request_name: str = ""
    is_subgraph: bool = False
    monitor_only: bool = False

    deadline: float = math.inf
    download_seconds: float = 0.0
    hold: Hold = field(default_factory=Hold)
    span: Any = None
    listener: Listener | None = None
    sent: Sent = field(default_factory=Sent)
    head_start: Writing | None = None
    writes: dict[str, Effect] = field(default_factory=dict)
    queued: Literal["outcome", "message"] | None = None
    pending_records: list[PendingRecord] = field(default_factory=list)
    _providers: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def scope(self) -> Scope:
        return self.context.scope

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def stream_to(self, listener: Listener) -> None:
        """Give the run a graph's streams as its listener, unless `Agent`'s caller follows it."""
        if not isinstance(self.listener, Callbacks):
            self.listener = listener

    def start_clock(self, policy: Policy) -> None:
        """Set the deadline to the policy's time for one request, counted from now."""
        self.deadline = time.monotonic() + policy.limits.request_seconds

    def clock(self) -> float:
        """Return `time.monotonic`, less the time that the run has waited for downloads."""
        return time.monotonic() - self.download_seconds

    async def wait_for_download(self, download: Future[None]) -> None:
        """Wait for a download, and put the deadline off by as long. Raises the download's error."""
        started = time.monotonic()
        try:
            await waiting.result(download)
        finally:
            seconds = time.monotonic() - started
            self.download_seconds += seconds
            self.deadline += seconds

    def seconds_to_wait(self, policy: Policy) -> float:
        """Return how long to wait for a thread or a write turn that another request has.

        Recovery does not wait, since it comes back later.
        """
        return 0 if self.recovery_tries else policy.limits.thread_wait_seconds

    async def provider(self, get_provider: Callable[[], T]) -> T:
        """Return the memory, worker or judge that `get_provider` gives.

        Getting one may start a service, so a run does that once, and off the event loop.
        """
        if get_provider not in self._providers:
            self._providers[get_provider] = await waiting.in_pool("start", get_provider)
        return cast(T, self._providers[get_provider])
