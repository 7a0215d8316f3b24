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
        if (key := (scope, query, tuple(tags))) not in self._recalled:
            self._recalled[key] = self._memory.recall(scope, query, tags=tags)
        return self._recalled[key]

    def listing(self, scope: Scope, tags: Sequence[str], *, limit: int | None = None) -> Sequence[Fact]:
        if (key := (scope, tuple(tags), limit)) not in self._listed:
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


Replies = dict[str, tuple[Work, float]]


class AskedOnce:
    """One arm's worker. A reply that another arm already got is reused, and charged at what it cost then."""

    def __init__(self, worker: Worker, replies: Replies, costs: list[dict[str, Any]]) -> None:
        self._worker, self._replies, self._costs = worker, replies, costs

    def work(self, brief: Brief) -> Work:
        prompt, started = brief.model_dump_json(), time.perf_counter()
        if not (reused := prompt in self._replies):
            work = cast(Work, self._worker.work(brief))  # the arms block, so it is no awaitable
            self._replies[prompt] = work, round((time.perf_counter() - started) * 1000, 1)
        work, elapsed_ms = self._replies[prompt]
        self._costs.append({"elapsed_ms": elapsed_ms, "tokens": work.tokens, "reused": reused})
        return work
