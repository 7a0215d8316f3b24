"""The methods that are compared. All but `wide` keep at most `walk.facts`, and only the last adds constraints."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from hindgate.core import Fact
from hindgate.core.case import Request
from hindgate.nodes.memory.reader import Reader
from hindgate.nodes.memory.recall import take_snapshot
from hindgate.nodes.memory.walk import judged, walk_from, wide_from
from hindgate.nodes.parts import Parts
from hindgate.policies.memory import snapshot, walk

Method = Callable[[Request, Reader, Parts], Coroutine[Any, Any, Sequence[Fact]]]


async def _search(request: Request, reader: Reader, earlier_turns: int) -> list[Fact]:
    return await reader.search(snapshot.query(request.message, request.dialogue, earlier_turns)) or []


async def server_order(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    return sorted(await _search(request, reader, 0), key=lambda fact: fact.scores.get("server_rank", 0))


async def semantic(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    return await _search(request, reader, 0)


async def with_history(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    return await _search(request, reader, 2)


async def reranked(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """The search's first facts, in the judge's order. The local judge answers with a reranker."""
    start = walk.first_level(await _search(request, reader, 2), parts.policy.walk)
    found = (await judged(start, [], request, reader.run, parts))[0] if start else []
    return sorted(found, key=lambda fact: -fact.scores["judge"])


async def all_at_once(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """Every level is read first, led by search order alone, and then judged in one call."""
    limits = parts.policy.walk
    levels = [walk.first_level(await _search(request, reader, 2), limits)]
    for _ in range(limits.depth):
        leaders = walk.scored(levels[-1][: limits.leaders], [1.0] * len(levels[-1][: limits.leaders]))
        seen = {fact.key for level in levels for fact in level}
        levels.append(walk.next_level(leaders, await reader.neighbours(leaders), seen, limits))
    every = [fact for level in levels for fact in level]
    found = (await judged(every, [], request, reader.run, parts))[0] if every else []
    by_depth = [[fact for fact in found if len(fact.path) == depth] for depth in range(len(levels))]
    return walk.keep(by_depth, parts.policy.thresholds(parts.judge().name), parts.policy)


async def walked(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    start = await _search(request, reader, parts.policy.recall.earlier_turns)
    return await walk_from(start, reader.neighbours, request, reader.run, parts) if start else []


async def wide(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """As with a chat judge: up to `walk.wide_facts`, and no call."""
    start = await _search(request, reader, parts.policy.recall.earlier_turns)
    return await wide_from(start, reader.neighbours, parts.policy)


async def whole(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """All that a request reads by plain search, as with the judge off."""
    return (await take_snapshot(request, reader.run, parts, walking=False)).facts


# The walk comes first, so that it gains nothing from scores that a judge has kept from the others.
METHODS: dict[str, Method] = {
    "walk": walked,
    "server_order": server_order,
    "semantic": semantic,
    "with_history": with_history,
    "reranked": reranked,
    "all_at_once": all_at_once,
    "wide": wide,
    "whole": whole,
}
