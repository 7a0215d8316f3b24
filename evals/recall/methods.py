"""The methods that are compared. None adds standing constraints, and each keeps at most `walk.facts`."""

from collections.abc import Callable, Sequence

from hindgate.core import Fact
from hindgate.core.case import Request
from hindgate.nodes.recall import Reader
from hindgate.nodes.shared.run import Parts
from hindgate.nodes.shared.walking import judged, walk_from
from hindgate.policies.memory import snapshot, walk

Method = Callable[[Request, Reader, Parts], Sequence[Fact]]


def _search(request: Request, reader: Reader, earlier_turns: int) -> list[Fact]:
    return reader.search(snapshot.query(request.message, request.dialogue, earlier_turns)) or []


def server_order(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    return sorted(_search(request, reader, 0), key=lambda fact: fact.scores.get("server_rank", 0))


def semantic(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    return _search(request, reader, 0)


def with_history(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    return _search(request, reader, 2)


def reranked(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """The search's first facts, in the judge's order. The local judge answers with a reranker."""
    start = walk.first_level(_search(request, reader, 2), parts.policy.walk)
    found = judged(start, [], request, reader.run, parts)[0] if start else []
    return sorted(found, key=lambda fact: -fact.scores["judge"])


def all_at_once(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """Every level is read first, led by search order alone, and then judged in one call."""
    limits = parts.policy.walk
    levels = [walk.first_level(_search(request, reader, 2), limits)]
    for _ in range(limits.depth):
        leaders = walk.scored(levels[-1][: limits.leaders], [1.0] * len(levels[-1][: limits.leaders]))
        seen = {fact.key for level in levels for fact in level}
        levels.append(walk.next_level(leaders, reader.neighbours(leaders), seen, limits))
    every = [fact for level in levels for fact in level]
    found = judged(every, [], request, reader.run, parts)[0] if every else []
    by_depth = [[fact for fact in found if len(fact.path) == depth] for depth in range(len(levels))]
    return walk.keep(by_depth, parts.policy.thresholds(parts.judge().name), parts.policy)


def walked(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    start = _search(request, reader, parts.policy.recall.earlier_turns)
    return walk_from(start, reader.neighbours, request, reader.run, parts) if start else []


# The walk comes first, so that it gains nothing from scores that a judge has kept from the others.
METHODS: dict[str, Method] = {
    "walk": walked,
    "server_order": server_order,
    "semantic": semantic,
    "with_history": with_history,
    "reranked": reranked,
    "all_at_once": all_at_once,
}
