"""The rules of the walk, which follows shared names from search's facts to related ones.

Search's facts are the first level, and each hop adds a level. A level's leaders are the facts
whose names are followed. A fact that scores above the `lead` threshold but not above `keep` can be
a leader without entering the snapshot.

The judge reads at most `walk.chars` characters at a hop, and twice as many at the first level. It
always reads at least one fact.
"""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from hindgate.core.case import Request
from hindgate.core.evidence import Evidence, Fact, Step
from hindgate.core.judging import Question
from hindgate.policies.memory.snapshot import distinct
from hindgate.policies.policy import Policy, Thresholds, Walk

Method = Literal["search", "wide", "walk"]

_MOST_IN_HAND = 6
_SURE_OF_SEARCH = 4
_SIMILARITY_WEIGHT = 5
_LEAST_CHANCE = 1e-9  # keeps the log-odds finite


def choose_method(
    policy: Policy, judge_name: str, wants_walk: bool, message: str, search_results: Sequence[Fact]
) -> Method:
    """Return how to choose a request's facts from the search results.

    "search" takes the first few. "wide" takes many, and follows their names with no judge. "walk"
    asks the judge. `wants_walk` says that the caller asked for the walk.

    If all the results fit in `walk.facts` and `walk.chars`, no judge but the local one is asked,
    unless the caller wants the walk.
    """
    thresholds = policy.thresholds(judge_name)
    if policy.gate.questions != "claims":
        return "search"
    if wants_walk:
        return "walk"
    if thresholds.walk and judge_name != "local":
        fitting = _within_limits(search_results, policy.walk.facts, policy.walk.chars)
        return "wide" if len(fitting) == len(search_results) else "walk"
    # The local ranker reads only English, and would misjudge a message in another script.
    if thresholds.walk and _is_mostly_ascii(message):
        return "walk"
    return "wide" if thresholds.wide else "search"


def _is_mostly_ascii(message: str) -> bool:
    """Return whether at least half of the message's letters are ASCII."""
    letters = [character for character in message if character.isalpha()]
    return 2 * sum(map(str.isascii, letters)) >= len(letters)


def choose_wide(search_results: Sequence[Fact], hops: Sequence[Sequence[Fact]], policy: Policy) -> list[Fact]:
    """Return a wide recall's facts: search's best, the first few of each hop, then search's rest.

    `hops` has the facts reached by shared names at each step. The list ends at the policy's
    `walk.wide_facts` or `walk.chars`, but is never cut to fewer than `recall.facts`.
    """
    limits = policy.walk
    least = policy.recall.facts
    linked = [fact for hop in hops for fact in hop[: limits.leaders]]
    facts = distinct([*search_results[:least], *linked, *search_results[least:]])
    running_sizes = itertools.accumulate(len(fact.text) for fact in facts[: limits.wide_facts])
    fitting_count = sum(size <= limits.chars for size in running_sizes)
    return facts[: max(least, fitting_count)]


def first_level(search_results: Sequence[Fact], limits: Walk) -> list[Fact]:
    """Return the best search results, as many as the judge is to read at the start of the walk."""
    return _within_limits(search_results, limits.start, 2 * limits.chars)


def best_for_a_follow_up(level: Sequence[Fact], request: Request) -> list[Fact]:
    """Return search's first few facts if the message follows others, and otherwise none.

    Search has read the turns before the message. A small judge has not, and may miss what it refers to.
    """
    return list(level[:_SURE_OF_SEARCH]) if request.dialogue else []


def _within_limits(facts: Sequence[Fact], most_facts: int, most_chars: int) -> list[Fact]:
    """Return the first facts that fit both limits. The very first is kept even if too long.

    A fact's size includes the facts on its path, since a judge's time grows with all that it reads.
    """
    sizes = (len(fact.text) + sum(len(step.text) for step in fact.path) for fact in facts[:most_facts])
    fitting_count = sum(total <= most_chars for total in itertools.accumulate(sizes))
    return list(facts[: max(1, fitting_count)])


def level_questions(level: Sequence[Fact], kept: Sequence[Fact]) -> tuple[list[Question], list[Evidence]]:
    """Return the questions for the judge about one level of the walk, and the evidence they cite.

    Each fact has a question: does it bear on the message, beside the facts that led to it? The last
    question is whether the best facts so far hold the answer. The evidence also shows the judge
    what is already `kept`.
    """
    in_hand = [*kept[:_MOST_IN_HAND], *level[:_MOST_IN_HAND]]
    texts = [fact.text for fact in [*kept, *in_hand]]
    texts += [step.text for fact in level for step in fact.path]
    ids = {text: f"m{number}" for number, text in enumerate(dict.fromkeys(texts), 1)}

    questions = []
    for fact in level:
        path_ids = tuple(ids[step.text] for step in fact.path)
        questions.append(Question(kind="relevant", text=fact.text, evidence=path_ids))
    in_hand_ids = tuple(ids[fact.text] for fact in in_hand)
    questions.append(Question(kind="answerable", evidence=in_hand_ids))
    return questions, [Evidence(id=id, text=text) for text, id in ids.items()]


def scored(level: Sequence[Fact], chances: Sequence[float]) -> list[Fact]:
    """Return the facts best first, each with its chance of being relevant as its "judge" score."""
    facts = [
        fact.model_copy(update={"scores": {**fact.scores, "judge": chance}})
        for fact, chance in zip(level, chances, strict=True)
    ]
    return sorted(facts, key=_combined_score, reverse=True)


def _combined_score(fact: Fact) -> float:
    """Return a fact's rank in the walk: its judge score's log-odds plus its weighted similarity.

    Search and the judge err differently, so both count.
    """
    chance = min(1 - _LEAST_CHANCE, max(_LEAST_CHANCE, fact.scores["judge"]))
    return math.log(chance / (1 - chance)) + _SIMILARITY_WEIGHT * fact.scores.get("semantic", 0)


def judged_above(facts: Sequence[Fact], threshold: float) -> list[Fact]:
    """Return the facts whose chance of being relevant, by the judge, is over the threshold."""
    return [fact for fact in facts if fact.scores["judge"] > threshold]


def next_level(
    leaders: Sequence[Fact], linked: Mapping[str, Sequence[Fact]], seen: Collection[tuple[str, str]], limits: Walk
) -> list[Fact]:
    """Return the unseen facts that share a name with a leader, each with the path that led to it.

    The first leader's come first, and of those, the ones that share its rarest name.

    Args:
        linked: For each name, the facts that have it.
        seen: The keys of the facts to leave out.
    """
    rarest_first = sorted(linked, key=lambda name: (len(linked[name]), name))
    neighbours: dict[tuple[str, str], Fact] = {}
    for leader in leaders:
        score = leader.scores.get("judge", leader.scores.get("semantic", 0.0))
        for name in rarest_first:
            if not any(fact.key == leader.key for fact in linked[name]):
                continue
            step = Step(document_id=leader.document_id, text=leader.text, score=score, entity=name)
            for fact in linked[name]:
                if fact.key not in seen and fact.key not in neighbours:
                    neighbours[fact.key] = fact.model_copy(update={"path": (*leader.path, step)})
    return _within_limits(list(neighbours.values()), limits.breadth, limits.chars)


def choose_kept(
    levels: Sequence[Sequence[Fact]], thresholds: Thresholds, policy: Policy, sure: Sequence[Fact] = ()
) -> list[Fact]:
    """Return the facts for the snapshot: the walk's that score over `keep`, within its limits.

    The first level has first call on half of the places. Then each hop gets a few, and then the
    rest are filled in order. The facts in `sure` are kept whatever their score, and take turns
    with the first level's best.
    """
    limits = policy.walk
    first, *hops = (judged_above(level, thresholds.keep) for level in levels)
    scored_by_key = {fact.key: fact for fact in levels[0]}
    turns = itertools.zip_longest(first, [scored_by_key[fact.key] for fact in sure])
    first = list({fact.key: fact for turn in turns for fact in turn if fact}.values())
    best_of_hops = [fact for hop in hops for fact in hop[: limits.facts_a_hop]]
    rest_of_hops = [fact for hop in hops for fact in hop[limits.facts_a_hop :]]
    half = limits.facts // 2

    kept: dict[tuple[str, str], Fact] = {}
    kept_chars = 0
    for fact in [*first[:half], *best_of_hops, *first[half:], *rest_of_hops]:
        if len(kept) >= limits.facts:
            break
        fits = not kept or kept_chars + len(fact.text) <= limits.chars
        if fits and fact.key not in kept:
            kept[fact.key] = fact
            kept_chars += len(fact.text)
    return list(kept.values())
