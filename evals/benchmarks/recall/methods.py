"""The ways to fill a snapshot that `eval recall` compares.

The benchmark keeps at most `walk.facts` from all but `wide`. Only `whole` adds constraints.
"""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from hindgate.core import Fact
from hindgate.core.case import Request
from hindgate.nodes.memory.reader import Reader
from hindgate.nodes.memory.recall import take_snapshot
from hindgate.nodes.memory.walk import judge_level, walk_from, wide_from
from hindgate.nodes.parts import Parts
from hindgate.policies.memory import snapshot, walk

Method = Callable[[Request, Reader, Parts], Coroutine[Any, Any, Sequence[Fact]]]


async def _search(request: Request, reader: Reader, earlier_turns: int) -> list[Fact]:
    """Return the facts that search finds for the message together with that many earlier turns."""
    return await reader.search(snapshot.query(request.message, request.dialogue, earlier_turns)) or []


async def _judge_once(facts: list[Fact], request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """Return the facts with the judge's score on each, from one call, or none if there are none."""
    if not facts:
        return []
    return (await judge_level(facts, [], request, reader.run, parts))[0]


async def server_order(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """Return the facts found for the message alone, in the order that Hindsight gave them."""
    return sorted(await _search(request, reader, 0), key=lambda fact: fact.scores.get("server_rank", 0))


async def semantic(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """Return the facts found for the message alone, by semantic score or Hindsight's reranker."""
    return await _search(request, reader, 0)


async def with_history(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """Return the facts found for the message together with the two turns before it."""
    return await _search(request, reader, 2)


async def reranked(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """Return the search's first facts, in the judge's order. The local judge uses a reranker."""
    first_facts = walk.first_level(await _search(request, reader, 2), parts.policy.walk)
    judged_facts = await _judge_once(first_facts, request, reader, parts)
    return sorted(judged_facts, key=lambda fact: -fact.scores["judge"])


async def all_at_once(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """Return the facts that the judge keeps when it sees every level of links in one call.

    The levels are all read first, led by search order alone.
    """
    limits = parts.policy.walk
    levels = [walk.first_level(await _search(request, reader, 2), limits)]
    for _ in range(limits.depth):
        best_facts = levels[-1][: limits.leaders]
        leaders = walk.scored(best_facts, [1.0] * len(best_facts))
        seen = {fact.key for level in levels for fact in level}
        levels.append(walk.next_level(leaders, await reader.neighbours(leaders), seen, limits))
    all_facts = [fact for level in levels for fact in level]
    judged_facts = await _judge_once(all_facts, request, reader, parts)
    by_depth = [[fact for fact in judged_facts if len(fact.path) == depth] for depth in range(len(levels))]
    return walk.choose_kept(by_depth, parts.policy.thresholds(parts.judge().name), parts.policy)


async def walked(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """Return the facts that the walk keeps: it follows links from the search, led by the judge."""
    first_facts = await _search(request, reader, parts.policy.recall.earlier_turns)
    return await walk_from(first_facts, reader.neighbours, request, reader.run, parts) if first_facts else []


async def wide(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """Return up to `walk.wide_facts` facts, found or linked, unjudged, as for a chat judge."""
    first_facts = await _search(request, reader, parts.policy.recall.earlier_turns)
    return await wide_from(first_facts, reader.neighbours, parts.policy)


async def whole(request: Request, reader: Reader, parts: Parts) -> Sequence[Fact]:
    """Return the whole snapshot that a request gets by plain search, as with the judge off."""
    return (await take_snapshot(request, reader.run, parts, walking=False)).facts


# The walk comes first, so that it gains nothing from scores that a judge cached for the others.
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
