"""A vendor's playbook: advice on what to lead with and to avoid, with its earlier versions."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from hindgate.core import Episode, Fact, Memory, Scope, Scoreboard, percent
from hindgate.domains.negotiation.tactics import Strategy, opening_ask, rank
from hindgate.graph import MentalModels, Outcomes

_MAX_VERSIONS = 50  # as many as Hindsight keeps
_MAX_SOURCES = 20


class Source(BaseModel):
    """A memory that a piece of advice rests on. `document_id` is empty if it has been replaced."""

    document_id: str = ""
    text: str
    at: datetime | None = None


class Version(BaseModel):
    """A playbook's text at one time, and the memories that it was written from."""

    text: str
    at: datetime | None
    memories: list[Source]


class Playbook(BaseModel):
    """The advice for one vendor.

    Attributes:
        origin: "scoreboard" if code wrote it, and "mental_model" if the memory server's model did.
        versions: Oldest first.
        stale: Whether the server has yet to write the latest outcomes into it.
    """

    vendor: str
    origin: Literal["scoreboard", "mental_model"]
    versions: list[Version]
    stale: bool = False


def latest_sources(episodes: Sequence[Episode]) -> list[Source]:
    """Return the last 20 of these negotiations, as the memories that advice rests on."""
    latest = episodes[-_MAX_SOURCES:]
    return [Source(document_id=episode.id, text=episode.text, at=episode.at) for episode in latest]


def question(vendor: str) -> str:
    """Return the question that memory is asked about a vendor, and that its playbook answers."""
    return f"Which tactics win a discount from {vendor}, which fail, and what should a buyer watch for?"


def current(board: Scoreboard, strategy: Strategy, memory: Memory, scope: Scope) -> Playbook:
    """Return the playbook that the memory server's model wrote for the scoreboard's vendor.

    If it has written none, or no negotiation is on record, code writes one from the scoreboard.
    """
    if not board.episodes:
        return from_scoreboard(board, strategy)
    tag = Outcomes.tag(board.subject)
    revisions = MentalModels(memory).revisions(scope, tag)
    if not revisions:
        return from_scoreboard(board, strategy)
    facts = memory.listing(scope, [tag])
    versions = []
    for revision in revisions:
        memories = [_find_source(text, facts) for text in revision.based_on]
        versions.append(Version(text=revision.text, at=revision.at, memories=memories))
    return Playbook(vendor=board.subject, origin="mental_model", versions=versions, stale=revisions[-1].stale)


def _find_source(text: str, facts: Sequence[Fact]) -> Source:
    """Return the fact with this text as a source, or only the text if the fact is gone."""
    for fact in facts:
        if fact.text == text:
            return Source(document_id=fact.document_id, text=text, at=fact.at)
    return Source(text=text)


def from_scoreboard(board: Scoreboard, strategy: Strategy) -> Playbook:
    """Return a playbook written by code, with a version as of each of the last 50 negotiations.

    No version is stored, so to correct or forget a negotiation corrects them all.
    """
    versions = []
    episode_counts = range(1, len(board.episodes) + 1)
    for count in episode_counts[-_MAX_VERSIONS:]:
        episodes = board.episodes[:count]
        board_then = Outcomes.count(board.subject, episodes, strategy.scoring)
        text = _write_advice(board_then, strategy)
        versions.append(Version(text=text, at=episodes[-1].at, memories=latest_sources(episodes)))
    return Playbook(vendor=board.subject, origin="scoreboard", versions=versions)


def _write_advice(board: Scoreboard, strategy: Strategy) -> str:
    """Return a playbook's text: what to try and to avoid, the opening ask, and the scoreboard."""
    ranking = rank(board)
    proven = [tally.approach for tally in board.tallies if tally.standing == "proven"]
    if ranking.next in proven:
        plan = f"Lead with {ranking.next}"
    elif proven:
        plan = f"Test {ranking.next}, which may beat the proven {proven[0]}"
    else:
        plan = f"Nothing is proven yet, so test {ranking.next}"
    if ranking.avoid:
        plan += f", and avoid {' and '.join(ranking.avoid)}"
    return f"{plan}.\nOpen at {percent(opening_ask(board, strategy))} off list.\n{board}"
