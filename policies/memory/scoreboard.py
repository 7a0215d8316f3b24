"""Storing episodes as notes, and counting them into a scoreboard exactly, with no model."""

import unicodedata
from collections.abc import Iterable, Sequence
from math import sqrt
from statistics import fmean
from typing import get_args

from pydantic import ValidationError

from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Fact, Note
from hindgate.core.outcomes import Episode, Result, Scoreboard, Scoring, Standing, Tally, percent
from hindgate.core.values import digest

_FORMAT = "1"


def _normalize(name: str) -> str:
    """Return a name in lower case with single spaces, so that "ACME  Ltd" equals "acme ltd"."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def subject_tag(subject: str) -> str:
    """Return the tag that all of a subject's episodes have in memory."""
    return f"hindgate:subject:{digest(_normalize(subject))[:24]}"


def to_note(episode: Episode) -> Note:
    """Return the note that stores an episode.

    The whole episode goes in the note's data, since a server with an LLM rewrites the text.
    """
    has_own_text = any(map(str.isalnum, episode.text))
    return Note(
        text=episode.text if has_own_text else _describe(episode),
        document_id=episode.id,
        kind="outcome",
        at=episode.at,
        status="executed",
        entities=(episode.subject,),
        tags=(subject_tag(episode.subject),),
        data={"episode_format": _FORMAT, "episode": episode.model_dump_json()},
    )


def _describe(episode: Episode) -> str:
    """Return a sentence such as "On 2025-05-02 we tried a bundle with Acme, asked 15%, won."."""
    clauses = [f"On {episode.at:%Y-%m-%d} we tried {episode.approach} with {episode.subject}"]
    if episode.asked is not None:
        clauses.append(f"asked {percent(episode.asked)}")
    if episode.achieved is not None:
        clauses.append(f"achieved {percent(episode.achieved)}")
    if episode.result:
        clauses.append(episode.result)
    return ", ".join(clauses) + "."


def episodes_in(facts: Iterable[Fact]) -> list[Episode]:
    """Return the episodes that these facts store, one for each document.

    Other facts are skipped.
    """
    documents = {fact.document_id: fact for fact in facts if "episode_format" in fact.data}
    return [_read_episode(fact) for fact in documents.values()]


def _read_episode(fact: Fact) -> Episode:
    """Return the episode in a fact's data. Raises `ProviderError` if it is too new or damaged."""
    if fact.data["episode_format"] != _FORMAT:
        problem = f"a later release of hindgate recorded {fact.document_id}; upgrade hindgate"
        raise ProviderError("memory", problem)
    try:
        return Episode.model_validate_json(fact.data.get("episode", ""))
    except ValidationError:
        problem = f"episode {fact.document_id} is damaged; record it again or forget it"
        raise ProviderError("memory", problem) from None


def count(subject: str, history: Iterable[Episode], scoring: Scoring) -> Scoreboard:
    """Return the scoreboard of one subject's episodes: a tally for each approach tried.

    The tally with the highest optimistic gain comes first, which need not be the one with most
    wins. Of several episodes with one id the last counts, as in memory.
    """
    latest = {episode.id: episode for episode in history}.values()
    episodes = [episode for episode in latest if _normalize(episode.subject) == _normalize(subject)]
    episodes.sort(key=lambda episode: (episode.at, episode.id))
    by_approach: dict[str, list[Episode]] = {}
    for episode in episodes:
        by_approach.setdefault(_normalize(episode.approach), []).append(episode)

    gains = {approach: _gains(tries, scoring) for approach, tries in by_approach.items()}
    typical_gain = _typical_gain(gains.values(), scoring)
    tallies = [
        _tally(approach, tries, _upper_bound(gains[approach], typical_gain), scoring)
        for approach, tries in by_approach.items()
    ]
    return Scoreboard(
        subject=subject,
        tallies=tuple(sorted(tallies, key=_best_first)),
        episodes=tuple(episodes),
        untried_bound=_upper_bound((), typical_gain),
    )


def _best_first(tally: Tally) -> tuple[float, int, int, str]:
    """Return a sort key: highest bound, then best standing, then fewest tries, then by name."""
    return -tally.bound, get_args(Standing).index(tally.standing), tally.tries, tally.approach


def _tally(approach: str, tries: Sequence[Episode], bound: float, scoring: Scoring) -> Tally:
    """Return how one approach has fared in its tries. `bound` is its optimistic expected gain."""
    results = tuple(_result(episode, scoring) for episode in tries)
    achieved = [episode.achieved for episode in tries if episode.achieved is not None]
    return Tally(
        approach=approach,
        tries=len(tries),
        results=results,
        best=max(achieved, default=None),
        standing=_standing(results, scoring),
        document_ids=tuple(episode.id for episode in tries),
        bound=bound,
    )


def _result(episode: Episode, scoring: Scoring) -> Result:
    """Return how an episode ended: as it states, or else by the share that it achieved.

    A loss after too small an ask is inconclusive, since it says nothing about the approach.
    """
    result = episode.result or _result_by_share(episode.achieved, scoring)
    asked_too_little = episode.asked is not None and episode.asked < scoring.least_ask
    if result == "lost" and asked_too_little:
        return "inconclusive"
    return result


def _result_by_share(achieved: float | None, scoring: Scoring) -> Result:
    """Return "won", "lost" or "backfired" for the share that a try gained, such as 0.12.

    It is won from `scoring.won_at` up, and backfired below 0. With no share it is inconclusive.
    """
    if achieved is None:
        return "inconclusive"
    if achieved < 0:
        return "backfired"
    return "won" if achieved >= scoring.won_at else "lost"


def _standing(results: Sequence[Result], scoring: Scoring) -> Standing:
    """Return the word that sums up an approach's results, from "proven" to "backfired"."""
    wins = results.count("won")
    backfires = results.count("backfired")
    failures = results.count("lost") + backfires
    if backfires and backfires >= wins:
        return "backfired"
    if wins >= scoring.proven_wins and wins > failures:
        return "proven"
    if failures > wins:
        return "failed"
    return "promising" if wins else "inconclusive"


def _gains(tries: Iterable[Episode], scoring: Scoring) -> list[float]:
    """Return the share that each conclusive try gained.

    A try that gives no share, or whose stated result disagrees with it, gets a default for that
    result.
    """
    default_gains = {"won": scoring.won_at, "lost": 0, "backfired": -scoring.won_at}
    gains: list[float] = []
    for episode in tries:
        result = _result(episode, scoring)
        if result == "inconclusive":
            continue
        if result == _result_by_share(episode.achieved, scoring):
            gains.append(episode.achieved or 0)
        else:
            gains.append(default_gains[result])
    return gains


def _typical_gain(gains_by_approach: Iterable[Sequence[float]], scoring: Scoring) -> float:
    """Return what an approach tends to gain: the mean of `won_at` and each approach's mean gain.

    Each approach counts once, however often it was tried, and never for less than 0.
    """
    means = [max(0, fmean(gains)) for gains in gains_by_approach if gains]
    return fmean([scoring.won_at, *means])


def _upper_bound(gains: Sequence[float], typical_gain: float) -> float:
    """Return an upper confidence bound on an approach's gain, which nears its mean as tries add up.

    `typical_gain` serves both as one prior try and as the spread of a try. So an untried approach
    has twice the typical gain, and ranks first until a tried one gains nearly that much.

    With `won_at` 8%, and one approach that gained 12% and 14%, the typical gain is 10.5%. That
    approach's bound is 18.2%, and an untried one's is 21%.
    """
    return fmean([typical_gain, *gains]) + typical_gain / sqrt(1 + len(gains))
