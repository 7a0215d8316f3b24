"""The walk's round trips. Its rules are in `policies/memory/walk.py`."""

import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any

from hindgate.core.case import Request
from hindgate.core.evidence import Fact
from hindgate.core.runtime.waiting import ahead
from hindgate.nodes.judge import consult
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.memory import walk
from hindgate.policies.policy import Policy

Neighbours = Callable[[Sequence[Fact]], Coroutine[Any, Any, Mapping[str, Sequence[Fact]]]]


async def judged(
    level: Sequence[Fact], kept: Sequence[Fact], request: Request, run: Run, parts: Parts
) -> tuple[list[Fact], float]:
    """One call: the level with its scores, best first, and the chance that the answer is in hand."""
    questions, evidence = walk.questions(level, kept)
    answers = (await consult("recall", questions, request, evidence, run, parts)).answers
    *chances, in_hand = map(answers.yes, questions)
    return walk.scored(level, chances), in_hand


async def walk_from(
    start: Sequence[Fact], neighbours: Neighbours, request: Request, run: Run, parts: Parts
) -> list[Fact]:
    policy, limits = parts.policy, parts.policy.walk
    thresholds, stop_at = policy.thresholds((await run.provider(parts.judge)).name), time.monotonic() + limits.seconds
    level = walk.first_level(start, limits)
    levels: list[list[Fact]] = []
    kept: list[Fact] = []
    seen = {fact.key for fact in level}
    for depth in range(limits.depth + 1):
        # The likeliest leaders' neighbours are read while the judge works, and dropped if not needed.
        likely = level[: limits.leaders] if depth < limits.depth else []
        async with ahead(neighbours(likely)) as foreseen:
            level, in_hand = await judged(level, kept, request, run, parts)
            levels.append(level)
            kept = walk.keep(levels, thresholds, policy)
            leaders = walk.above(level, thresholds.lead)[: limits.leaders]
            if not likely or not leaders or (kept and in_hand >= thresholds.enough) or time.monotonic() > stop_at:
                break
            unforeseen = [fact for fact in leaders if fact.key not in {each.key for each in likely}]
            linked = {**await neighbours(unforeseen), **await foreseen()}
        # A neighbour that search also found, and ranked low, is judged again beside its leader.
        strong = walk.above(level[: limits.facts // 2], thresholds.keep)
        passed_over = {fact.key for fact in level if fact not in strong} if depth == 0 else set()
        if not (level := walk.next_level(leaders, linked, seen - passed_over, limits)):
            break
        seen |= {fact.key for fact in level}
    return kept


async def wide_from(start: Sequence[Fact], neighbours: Neighbours, policy: Policy) -> list[Fact]:
    """Many of search's facts, and those that share a name with its best. No judge is asked."""
    limits = policy.walk
    hops: list[list[Fact]] = []
    leaders, seen = list(start[: limits.leaders]), {fact.key for fact in start[: limits.leaders]}
    while leaders and len(hops) < limits.depth:
        hops.append(walk.next_level(leaders, await neighbours(leaders), seen, limits))
        leaders = hops[-1][: limits.leaders]
        seen |= {fact.key for fact in leaders}
    return walk.widest(start, hops, policy)
