"""What the arms of one scenario share: one reading of memory, and the worker's replies."""

import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, cast

from hindgate.core.evidence import Fact, Note, Stored
from hindgate.core.protocols import Brief, Memory, Work, Worker
from hindgate.core.values import Scope


class ReadOnce:
    """A memory that answers a repeated read with its first answer."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._recalled: dict[object, Sequence[Fact] | None] = {}
        self._listed: dict[object, Sequence[Fact]] = {}

    def recall(self, scope: Scope, query: str, *, tags: Sequence[str] = ()) -> Sequence[Fact] | None:
        """Return memory's facts for the query, asking it only the first time."""
        key = (scope, query, tuple(tags))
        if key not in self._recalled:
            self._recalled[key] = self._memory.recall(scope, query, tags=tags)
        return self._recalled[key]

    def listing(self, scope: Scope, tags: Sequence[str], *, limit: int | None = None) -> Sequence[Fact]:
        """Return memory's facts with these tags, asking it only the first time."""
        key = (scope, tuple(tags), limit)
        if key not in self._listed:
            self._listed[key] = self._memory.listing(scope, tags, limit=limit)
        return self._listed[key]

    def neighbours(
        self, scope: Scope, facts: Sequence[Fact], most: int, until: datetime | None
    ) -> Mapping[str, Sequence[Fact]]:
        return self._memory.neighbours(scope, facts, most, until)

    def retain(self, scope: Scope, notes: Sequence[Note]) -> Sequence[Stored]:
        return self._memory.retain(scope, notes)

    def forget(self, scope: Scope, document_id: str | None = None) -> bool:
        return self._memory.forget(scope, document_id)


SharedReplies = dict[str, tuple[Work, float]]
"""The worker's reply to each prompt, and the milliseconds that it took."""


class SharedRepliesWorker:
    """One arm's worker. It reuses a reply that another arm got, and charges what it cost then."""

    def __init__(self, worker: Worker, replies: SharedReplies, costs: list[dict[str, Any]]) -> None:
        self._worker = worker
        self._replies = replies
        self._costs = costs

    def work(self, brief: Brief) -> Work:
        """Return the worker's reply, asking only if no arm has sent this brief; note its cost."""
        prompt = brief.model_dump_json()
        started = time.perf_counter()
        reused = prompt in self._replies
        if not reused:
            work = cast(Work, self._worker.work(brief))  # the arms block, so it is no awaitable
            self._replies[prompt] = work, round((time.perf_counter() - started) * 1000, 1)
        work, elapsed_ms = self._replies[prompt]
        self._costs.append({"elapsed_ms": elapsed_ms, "tokens": work.tokens, "reused": reused})
        return work
