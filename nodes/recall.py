"""Read memory once, into the snapshot that every later node sees."""

from hindgate.core.case import Request
from hindgate.core.evidence import Fact, Snapshot
from hindgate.core.protocols import Memory
from hindgate.core.state import State
from hindgate.core.values import Scope
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import snapshot
from hindgate.policies.policy import Recall

_LONGEST_CHAIN = 20
_MOST_STANDING = 500


def recall(state: State, run: Run, parts: Parts) -> State:
    if not state["request"].memory:
        return {}
    return {"evidence": take_snapshot(state["request"], run, parts)}


def take_snapshot(request: Request, run: Run, parts: Parts) -> Snapshot:
    memory, policy = parts.memory(), parts.policy
    query = snapshot.query(request.message, request.dialogue, policy.recall.earlier_turns)
    return run.call("memory", policy.limits.memory_seconds, lambda: _read(memory, run.scope, query, policy.recall))


def _read(memory: Memory, scope: Scope, query: str, settings: Recall) -> Snapshot:
    ranked = memory.recall(scope, query)
    if ranked is None:
        return Snapshot.of([], "no_bank")
    best = list(ranked[: settings.facts])
    keys = {fact.key for fact in best}
    others = [f for f in memory.listing(scope, [snapshot.STANDING], limit=_MOST_STANDING) if f.key not in keys]
    standing, omitted = snapshot.standing(others, ranked, settings.standing)
    return Snapshot.of(snapshot.superseded(_with_successors(memory, scope, best + standing)), omitted=omitted)


def _with_successors(memory: Memory, scope: Scope, facts: list[Fact]) -> list[Fact]:
    """Add whatever supersedes these facts, though it may share no word with the question."""
    fresh = facts
    for _ in range(_LONGEST_CHAIN):
        if not fresh:
            break
        known = len(facts)
        successors = memory.listing(scope, [snapshot.successor_tag(fact.document_id) for fact in fresh])
        facts = snapshot.distinct([*facts, *successors])
        fresh = facts[known:]
    return facts
