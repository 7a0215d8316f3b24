"""Episodes as notes and back again, and the counting that no model is trusted with."""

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


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def tag(subject: str) -> str:
    return f"hindgate:subject:{digest(_plain(subject))[:24]}"


def note(episode: Episode) -> Note:
    """The whole episode rides in the metadata, since a server with an LLM rewrites the text."""
    return Note(
        text=episode.text if any(map(str.isalnum, episode.text)) else _sentence(episode),
        document_id=episode.id,
        kind="outcome",
        at=episode.at,
        status="executed",
        entities=(episode.subject,),
        tags=(tag(episode.subject),),
        data={"episode_format": _FORMAT, "episode": episode.model_dump_json()},
    )


def _sentence(episode: Episode) -> str:
    shares = {"asked": episode.asked, "achieved": episode.achieved}
    parts = [f"On {episode.at:%Y-%m-%d} we tried {episode.approach} with {episode.subject}"]
    parts += [f"{name} {percent(share)}" for name, share in shares.items() if share is not None]
    return ", ".join(filter(None, [*parts, episode.result])) + "."


def episodes(facts: Iterable[Fact]) -> list[Episode]:
    """One for each document, however many facts it became. Other notes under the tag are not attempts."""
    documents = {fact.document_id: fact for fact in facts if "episode_format" in fact.data}
    return [_episode(fact) for fact in documents.values()]


def _episode(fact: Fact) -> Episode:
    if fact.data["episode_format"] != _FORMAT:
        raise ProviderError("memory", f"a later release of hindgate recorded {fact.document_id}; upgrade hindgate")
    try:
        return Episode.model_validate_json(fact.data.get("episode", ""))
    except ValidationError:
        raise ProviderError("memory", f"episode {fact.document_id} is damaged; record it again or forget it") from None


def result(episode: Episode, scoring: Scoring) -> Result:
    """A loss after too small an ask says nothing about the approach. A win or a backfire still does."""
    ended = episode.result or _by_figure(episode.achieved, scoring)
    timid = episode.asked is not None and episode.asked < scoring.least_ask
    return "inconclusive" if ended == "lost" and timid else ended


def _by_figure(achieved: float | None, scoring: Scoring) -> Result:
    if achieved is None:
        return "inconclusive"
    if achieved < 0:
        return "backfired"
    return "won" if achieved >= scoring.won_at else "lost"


def _gains(tries: Iterable[Episode], scoring: Scoring) -> list[float]:
    """What each conclusive try achieved. A stated result stands in for a figure that it lacks or overrules."""
    stated = {"won": scoring.won_at, "lost": 0, "backfired": -scoring.won_at}
    return [
        episode.achieved or 0 if ended == _by_figure(episode.achieved, scoring) else stated[ended]
        for episode in tries
        if (ended := result(episode, scoring)) != "inconclusive"
    ]


def _typical(gains: Iterable[Sequence[float]], scoring: Scoring) -> float:
    """What an approach tends to gain with this subject. Each counts once, however often it was tried."""
    return fmean([scoring.won_at, *(max(0, fmean(each)) for each in gains if each)])


def _bound(gains: Sequence[float], typical: float) -> float:
    """An upper confidence bound, with `typical` as both one prior try and the spread of a try."""
    return fmean([typical, *gains]) + typical / sqrt(1 + len(gains))


def standing(results: Sequence[Result], scoring: Scoring) -> Standing:
    won, lost, backfired = map(results.count, ("won", "lost", "backfired"))
    if backfired and backfired >= won:
        return "backfired"
    if won >= scoring.proven_wins and won > lost + backfired:
        return "proven"
    if lost + backfired > won:
        return "failed"
    return "promising" if won else "inconclusive"


def count(subject: str, history: Iterable[Episode], scoring: Scoring) -> Scoreboard:
    """Of several episodes with one id the last counts, as in memory."""
    latest = {episode.id: episode for episode in history}.values()
    own = sorted((e for e in latest if _plain(e.subject) == _plain(subject)), key=lambda e: (e.at, e.id))
    by_approach: dict[str, list[Episode]] = {}
    for episode in own:
        by_approach.setdefault(_plain(episode.approach), []).append(episode)
    gains = {approach: _gains(tries, scoring) for approach, tries in by_approach.items()}
    typical = _typical(gains.values(), scoring)
    tallies = [_tally(name, tries, _bound(gains[name], typical), scoring) for name, tries in by_approach.items()]
    tallies.sort(key=lambda t: (-t.bound, get_args(Standing).index(t.standing), t.tries, t.approach))
    return Scoreboard(subject=subject, tallies=tuple(tallies), episodes=tuple(own), untried_bound=_bound((), typical))


def _tally(approach: str, tries: Sequence[Episode], bound: float, scoring: Scoring) -> Tally:
    results = tuple(result(episode, scoring) for episode in tries)
    return Tally(
        approach=approach,
        tries=len(tries),
        results=results,
        best=max((episode.achieved for episode in tries if episode.achieved is not None), default=None),
        standing=standing(results, scoring),
        document_ids=tuple(episode.id for episode in tries),
        bound=bound,
    )
