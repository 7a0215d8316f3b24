"""What every node is given: the facts of one run, and the parts of its graph. And what a node gives back."""

import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, TypedDict, TypeVar, cast

from hindgate.core.actions import Action, Call
from hindgate.core.audit import Record
from hindgate.core.case import Case, Context, Reply, Request
from hindgate.core.conversation import Message
from hindgate.core.errors import HindgateError, ProviderError
from hindgate.core.evidence import Ruling, Snapshot
from hindgate.core.judging import Decision
from hindgate.core.protocols import Check, Hold, Judge, Ledger, Memory, Outbox, Recall, RecordLoader, Tools, Worker
from hindgate.core.reviews import Effect, Review
from hindgate.core.runtime import waiting
from hindgate.core.runtime.capacity import Capacity, Reservation
from hindgate.core.values import Scope
from hindgate.policies.policy import Policy

T = TypeVar("T")
Provider = Literal["memory", "worker", "judge", "tool", "records"]


class Changes(TypedDict, total=False):
    """The fields of the `Case` that a node has changed, and what is to follow."""

    request: Request
    evidence: Snapshot
    rulings: tuple[Ruling, ...]
    actions: tuple[Action, ...]
    draft: str
    drafts: tuple[str, ...]
    decisions: tuple[Decision, ...]
    written: tuple[Message, ...]
    failure: str
    worker_ms: float
    worker_tokens: int

    case: Case  # takes the place of the whole case
    route: str  # the next node, when this one has worked it out for the audit log
    reply: Reply  # for the customer
    waits_for: Review  # call the node again once a person has settled this


def changed(case: Case, changes: Changes) -> Case:
    return case.model_copy(update=changes)


@dataclass
class Run:
    """One pass through the nodes. It travels outside graph state, where no update can reach it."""

    context: Context
    thread_id: str = ""
    given: tuple[Message, ...] = ()  # what calling code sent, of which `messages` gets only the spoken text
    proposes: Call | None = None  # a call from code, in place of a message
    continues: str | None = None  # a review, in place of a message
    by_operator: bool = False  # an operator typed the message, as the customer
    relayed: bool = False  # another agent's model wrote the message
    tries: int = 0  # how often recovery has set out to do this, this run included
    name: str = ""  # of a request in someone else's agent, each of whose steps is a run
    nested: bool = False  # a parent graph runs this one, and passes its resumes on unchecked
    watches: bool = False  # monitor mode: decisions are recorded, and nothing follows from them

    deadline: float = math.inf
    hold: Hold = field(default_factory=Hold)
    span: Any = None  # the OpenTelemetry span that its nodes' spans belong to
    route: str | None = None  # of the last node's `Changes`
    carried: list[Call] = field(default_factory=list)  # the writes that an earlier attempt had started
    wrote: dict[str, Effect] = field(default_factory=dict)  # known here even when the database is away
    queued: Literal["outcome", "message"] | None = None  # for the outbox, which is woken as the run ends
    unrecorded: list[tuple[Record, bool]] = field(default_factory=list)  # each with whether its request uses memory
    started: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def scope(self) -> Scope:
        return self.context.scope

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def patience(self, policy: Policy) -> float:
        """How long to wait for a thread or a turn that another request has. Recovery comes back later."""
        return 0 if self.tries else policy.limits.thread_wait_seconds

    async def provider(self, get: Callable[[], T]) -> T:
        """The memory, worker or judge that `get` gives. Getting it may start a service, so a run does that once."""
        if get not in self.started:
            self.started[get] = await waiting.in_pool("start", get)
        return cast(T, self.started[get])


@dataclass(frozen=True)
class Judging:
    """The parts that checking a draft needs. A request with the judge off never starts one."""

    policy: Policy
    judge: Callable[[], Judge]
    word_judge: Judge  # runs in process, and finds reports of actions when no judge does
    capacity: Mapping[str, Capacity]

    def by_words(self) -> "Judging":
        return Judging(self.policy, lambda: self.word_judge, self.word_judge, self.capacity)

    def _limit(self, provider: Provider) -> tuple[str, float]:
        name = f"{provider.replace('records', 'tool')}_seconds"
        return name, getattr(self.policy.limits, name)

    @asynccontextmanager
    async def reserved(self, provider: Provider, run: Run) -> AsyncIterator[Reservation]:
        """Room for a call. Waiting for it counts against the request's time, and not against the call's."""
        room = None
        try:
            async with self.capacity[provider].reserved(self._limit(provider)[1], run.deadline) as room:
                yield room
        except TimeoutError:
            if room:
                raise
            fix = "check that it is up, or allow more calls or threads at once"
            raise ProviderError(provider, f"earlier calls gave no reply in time; {fix}") from None

    async def call(self, provider: Provider, run: Run, function: Callable[[], T | Awaitable[T]]) -> T:
        """Call the outside world within a deadline. Every failure becomes an error that names the provider."""
        async with self.reserved(provider, run) as room:
            limit, seconds = min(self._limit(provider), ("request_seconds", run.seconds_left), key=lambda each: each[1])
            late = ProviderError(
                provider, f"no reply in time; check that it is up, or raise limits.{limit} in the policy"
            )
            if seconds <= 0:
                raise late
            call = room.start(function, seconds)
        try:
            return await waiting.result(call, seconds)
        except HindgateError:
            raise
        except TimeoutError as error:
            raise late from error
        except Exception as error:
            raise ProviderError(provider, f"failed with {type(error).__name__}; check its set-up") from error
        finally:
            call.cancel()


@dataclass(frozen=True)
class Parts(Judging):
    """All the parts. The ledger's methods block, so a node calls them through `waiting.sql`."""

    memory: Callable[[], Memory]
    worker: Callable[[], Worker]
    tools: Tools
    records: RecordLoader | None
    recall: Recall | None
    checks: Sequence[Check]
    is_non_answer: Callable[[str], bool]  # whether a message is a polite no, an acknowledgement or an automatic reply
    could_be_a_name: Callable[[str], bool]  # whether a line in capitalised words may be part of a signature
    ledger: Ledger
    outbox: Outbox
    recorded: Callable[[], None]  # tells the governance bank that the audit log has grown
    clock: Callable[[], datetime]
    in_middleware: bool
    editions: dict[str, tuple[str, float]]  # of each knowledge, the one last seen and until when it is trusted


Node = Callable[[Case, Run, Parts], Awaitable[Changes]]
