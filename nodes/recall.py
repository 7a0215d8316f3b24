"""Read memory once, into the snapshot that every later node sees."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from hindgate.core.case import Request
from hindgate.core.evidence import Fact, Snapshot
from hindgate.core.protocols import Memory
from hindgate.core.state import State
from hindgate.nodes.shared.run import Parts, Run
from hindgate.nodes.shared.walking import walk_from
from hindgate.policies.answers import focus
from hindgate.policies.memory import snapshot, walk
from hindgate.policies.policy import Policy

T = TypeVar("T")

_LONGEST_CHAIN = 20
_MOST_STANDING = 500


@dataclass(frozen=True)
class Reader:
    """One scope's memory as it was at one time. Every read goes through here, so nothing later leaks in."""

    memory: Memory
    run: Run
    policy: Policy
    as_of: datetime | None = None

    def _call(self, read: Callable[[], T]) -> T:
        return self.run.call("memory", self.policy.limits.memory_seconds, read)

    def search(self, query: str) -> list[Fact] | None:
        tags = snapshot.days_until(self.as_of) if self.as_of else ()
        found = self._call(lambda: self.memory.recall(self.run.scope, query, tags=tags))
        return None if found is None else snapshot.known(found, self.as_of)

    def tagged(self, tags: Sequence[str], limit: int | None = None) -> list[Fact]:
        return snapshot.known(self._call(lambda: self.memory.listing(self.run.scope, tags, limit=limit)), self.as_of)

    def neighbours(self, facts: Sequence[Fact]) -> Mapping[str, Sequence[Fact]]:
        if not facts:
            return {}
        most = self.policy.walk.commonest_name
        linked = self._call(lambda: self.memory.neighbours(self.run.scope, facts, most, self.as_of))
        return {entity: snapshot.known(found, self.as_of) for entity, found in linked.items()}

    def with_successors(self, facts: list[Fact]) -> list[Fact]:
        """Add whatever supersedes these facts, though it may share no word with the question."""
        fresh = facts
        for _ in range(_LONGEST_CHAIN):
            if not fresh:
                break
            before = len(facts)
            facts = snapshot.distinct([*facts, *self.tagged([snapshot.successor_tag(f.document_id) for f in fresh])])
            fresh = facts[before:]
        return snapshot.superseded(facts)


def recall(state: State, run: Run, parts: Parts) -> State:
    reads = state["request"].memory or parts.recall
    return {"evidence": take_snapshot(state["request"], run, parts)} if reads else {}


def take_snapshot(
    request: Request,
    run: Run,
    parts: Parts,
    walking: bool | None = None,
    as_of: datetime | None = None,
    limit: int | None = None,
) -> Snapshot:
    policy = parts.policy
    if own := parts.recall:
        facts = run.call("memory", policy.limits.memory_seconds, lambda: own(request.message, run.context))
        taken = Snapshot.of(snapshot.known(facts, as_of)[:limit])
        return taken if request.memory else taken.model_copy(update={"status": "off"})
    reader = Reader(parts.memory(), run, policy, as_of)
    ranked = reader.search(snapshot.query(request.message, request.dialogue, policy.recall.earlier_turns))
    if ranked is None:
        return Snapshot.of([], "no_bank")
    if ranked and request.judge and walking is not False and walk.applies(policy, parts.judge().name, walking):
        best = snapshot.distinct(walk_from(ranked, reader.neighbours, focus.lately(request), run, parts))[:limit]
    else:
        best = snapshot.distinct(ranked[: limit or policy.recall.facts])
    keys = {fact.key for fact in best}
    others = [fact for fact in reader.tagged([snapshot.STANDING], _MOST_STANDING) if fact.key not in keys]
    room = policy.recall.standing if limit is None else min(policy.recall.standing, limit - len(best))
    standing, omitted = snapshot.standing(others, ranked, room)
    return Snapshot.of(reader.with_successors(snapshot.distinct(best + standing)), omitted=omitted)
