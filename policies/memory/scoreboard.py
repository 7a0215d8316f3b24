"""Episodes as notes and back again, and the counting that no model is trusted with."""

import unicodedata
from collections.abc import Iterable, Sequence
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
    ended: Result
    if episode.result:
        ended = episode.result
    elif episode.achieved is None:
        ended = "inconclusive"
    elif episode.achieved < 0:
        ended = "backfired"
    else:
        ended = "won" if episode.achieved >= scoring.won_at else "lost"
    timid = episode.asked is not None and episode.asked < scoring.least_ask
    return "inconclusive" if ended == "lost" and timid else ended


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
    tallies = [_tally(approach, tries, scoring) for approach, tries in by_approach.items()]
    tallies.sort(key=lambda t: (get_args(Standing).index(t.standing), -(t.best or 0), t.approach))
    return Scoreboard(subject=subject, tallies=tuple(tallies), episodes=tuple(own))


def _tally(approach: str, tries: Sequence[Episode], scoring: Scoring) -> Tally:
    results = tuple(result(episode, scoring) for episode in tries)
    return Tally(
        approach=approach,
        tries=len(tries),
        results=results,
        best=max((episode.achieved for episode in tries if episode.achieved is not None), default=None),
        standing=standing(results, scoring),
        document_ids=tuple(episode.id for episode in tries),
    )
