"""Reading one scope's memory as it was at one time. Every read goes through here, so nothing later leaks in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from hindgate.core.evidence import Fact
from hindgate.core.protocols import Memory
from hindgate.nodes.shared.run import Parts, Run
from hindgate.policies.memory import snapshot

_LONGEST_CHAIN = 20


@dataclass(frozen=True)
class Reader:
    memory: Memory
    run: Run
    parts: Parts
    as_of: datetime | None = None

    async def search(self, query: str) -> list[Fact] | None:
        scope, tags = self.run.scope, snapshot.days_until(self.as_of) if self.as_of else ()
        found = await self.parts.call("memory", self.run, lambda: self.memory.recall(scope, query, tags=tags))
        return None if found is None else snapshot.known(found, self.as_of)

    async def tagged(self, tags: Sequence[str], limit: int | None = None) -> list[Fact]:
        found = await self.parts.call(
            "memory", self.run, lambda: self.memory.listing(self.run.scope, tags, limit=limit)
        )
        return snapshot.known(found, self.as_of)

    async def neighbours(self, facts: Sequence[Fact]) -> Mapping[str, Sequence[Fact]]:
        if not facts:
            return {}
        scope, most = self.run.scope, self.parts.policy.walk.commonest_name
        linked = await self.parts.call(
            "memory", self.run, lambda: self.memory.neighbours(scope, facts, most, self.as_of)
        )
        return {entity: snapshot.known(found, self.as_of) for entity, found in linked.items()}

    async def with_successors(self, facts: list[Fact]) -> list[Fact]:
        """Add whatever supersedes these facts, though it may share no word with the question."""
        fresh = facts
        for _ in range(_LONGEST_CHAIN):
            if not fresh:
                break
            before, found = len(facts), await self.tagged([snapshot.successor_tag(f.document_id) for f in fresh])
            facts = snapshot.distinct([*facts, *found])
            fresh = facts[before:]
        return snapshot.superseded(facts)
