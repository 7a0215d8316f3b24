"""What nodes work with: the parts of a graph, and the trusted facts of one run."""

import asyncio
import inspect
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from hindgate.core.actions import Call
from hindgate.core.case import Context
from hindgate.core.conversation import Message
from hindgate.core.errors import HindgateError, ProviderError
from hindgate.core.protocols import Check, Hold, Judge, Ledger, Memory, Recall, RecordLoader, Tools, Worker
from hindgate.core.reviews import Effect
from hindgate.core.values import Scope
from hindgate.core.waiting import spawn, wait_for
from hindgate.policies.policy import Policy

T = TypeVar("T")


@dataclass(frozen=True)
class Judging:
    """Providers are fetched when needed, so that a request with the judge off never starts one."""

    policy: Policy
    judge: Callable[[], Judge]
    word_judge: Judge  # runs in process, and finds reports of actions when no judge does


@dataclass(frozen=True)
class Parts(Judging):
    memory: Callable[[], Memory]
    worker: Callable[[], Worker]
    tools: Tools
    records: RecordLoader | None
    recall: Recall | None
    checks: Sequence[Check]
    ledger: Ledger
    deliver: Callable[[int], int]
    recorded: Callable[[], None]
    clock: Callable[[], datetime]


@dataclass(frozen=True)
class Run:
    """One pass through the graph. It travels outside state, where no update can reach it."""

    context: Context
    scope: Scope
    thread_id: str = ""
    continues: str | None = None
    proposes: Call | None = None
    given: tuple[Message, ...] = ()  # what calling code sent, of which `messages` gets only the spoken text
    loop: asyncio.AbstractEventLoop | None = None
    deadline: float = math.inf
    by_operator: bool = False  # an operator typed the message, as the customer
    hold: Hold = field(default_factory=Hold)
    tries: int = 0  # how often recovery has run this continuation, this run included
    carried: list[Call] = field(default_factory=list)  # the writes that an earlier attempt had started
    wrote: dict[str, Effect] = field(default_factory=dict)  # known here even when the database is away

    def check_deadline(self) -> None:
        if time.monotonic() >= self.deadline:
            raise ProviderError("tool", "the request has no time left to run it; raise limits.request_seconds")

    def call(self, provider: str, seconds: float, function: Callable[[], T | Awaitable[T]]) -> T:
        """Call the outside world within a deadline. Every failure becomes an error that names it."""
        left = self.deadline - time.monotonic()
        limit = "request_seconds" if left < seconds else f"{provider.replace('records', 'tool')}_seconds"
        seconds = min(seconds, left)
        try:
            if seconds <= 0:
                raise TimeoutError
            result = spawn(function).result(seconds)
            return wait_for(result, seconds, self.loop) if inspect.isawaitable(result) else result
        except HindgateError:
            raise
        except TimeoutError as error:
            fix = f"check that it is up, or raise limits.{limit} in the policy"
            raise ProviderError(provider, f"no reply in time; {fix}") from error
        except Exception as error:
            raise ProviderError(provider, f"failed with {type(error).__name__}; check its set-up") from error
