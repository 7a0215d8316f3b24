"""The walk's calls to memory and the judge. Its rules are in `policies/memory/walk.py`."""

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
"""Takes facts, and gives for each name in them all the facts that have that name."""


async def judge_level(
    level: Sequence[Fact], kept: Sequence[Fact], request: Request, run: Run, parts: Parts
) -> tuple[list[Fact], float]:
    """Ask the judge, in one call, how far each fact of a level bears on the request.

    Returns:
        The level's facts with their scores, best first, and the chance that they and the facts
        already `kept` hold the answer.
    """
    questions, evidence = walk.level_questions(level, kept)
    consultation = await consult("recall", questions, request, evidence, run, parts)
    *relevance, answerable = map(consultation.answers.chance_of_yes, questions)
    return walk.scored(level, relevance), answerable


async def walk_from(
    search_results: Sequence[Fact], neighbours: Neighbours, request: Request, run: Run, parts: Parts
) -> list[Fact]:
    """Return the facts that the judge finds relevant, among search's and those linked to them.

    Each round judges one level of facts, and follows the names of its best to the next level. The
    walk ends when the answer is in hand, nothing leads on, or it reaches its depth or time limit.
    """
    policy = parts.policy
    limits = policy.walk
    judge = await run.provider(parts.judge)
    thresholds = policy.thresholds(judge.name)
    deadline = run.clock() + limits.seconds

    level = walk.first_level(search_results, limits)
    sure = walk.best_for_a_follow_up(level, request)
    judged_levels: list[list[Fact]] = []
    kept: list[Fact] = []
    seen = _keys(level)
    for depth in range(limits.depth + 1):
        # The likeliest leaders' neighbours are read while the judge works, and may go unused.
        likely_leaders = level[: limits.leaders] if depth < limits.depth else []
        async with ahead(neighbours(likely_leaders)) as wait_for_likely:
            level, answerable = await judge_level(level, kept, request, run, parts)
            judged_levels.append(level)
            kept = walk.choose_kept(judged_levels, thresholds, policy, sure)
            leaders = walk.judged_above(level, thresholds.lead)[: limits.leaders]

            can_go_on = bool(likely_leaders and leaders)
            has_answer = bool(kept) and answerable >= thresholds.enough
            if not can_go_on or has_answer or run.clock() > deadline:
                break
            likely_keys = _keys(likely_leaders)
            other_leaders = [fact for fact in leaders if fact.key not in likely_keys]
            linked = {**await neighbours(other_leaders), **await wait_for_likely()}

        passed_over: set[tuple[str, str]] = set()
        if depth == 0:
            # A neighbour that search also found, and ranked low, is judged again beside its leader.
            strong = walk.judged_above(level[: limits.facts // 2], thresholds.keep)
            passed_over = {fact.key for fact in level if fact not in strong}
        level = walk.next_level(leaders, linked, seen - passed_over, limits)
        if not level:
            break
        seen |= _keys(level)
    return kept


async def wide_from(search_results: Sequence[Fact], neighbours: Neighbours, policy: Policy) -> list[Fact]:
    """Return many of search's facts, and those that share a name with its best.

    No judge is asked.
    """
    limits = policy.walk
    hops: list[list[Fact]] = []
    leaders = list(search_results[: limits.leaders])
    seen = _keys(leaders)
    while leaders and len(hops) < limits.depth:
        hop = walk.next_level(leaders, await neighbours(leaders), seen, limits)
        hops.append(hop)
        leaders = hop[: limits.leaders]
        seen |= _keys(leaders)
    return walk.choose_wide(search_results, hops, policy)


def _keys(facts: Sequence[Fact]) -> set[tuple[str, str]]:
    return {fact.key for fact in facts}
