"""One playbook a vendor, with its earlier versions and the memories behind each."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from hindgate.core import Episode, Fact, Memory, Scope, Scoreboard, percent
from hindgate.domains.negotiation.tactics import Strategy, opening_ask, rank
from hindgate.graph import MentalModels, Outcomes

_MOST_VERSIONS = 50  # as many as Hindsight keeps
_MOST_SOURCES = 20


class Source(BaseModel):
    """A memory, opened."""

    document_id: str = ""
    text: str
    at: datetime | None = None


class Version(BaseModel):
    text: str
    at: datetime | None
    memories: list[Source]


class Playbook(BaseModel):
    """`versions` run oldest first. `stale`: the server has yet to write the latest outcomes into it."""

    vendor: str
    origin: Literal["scoreboard", "mental_model"]
    versions: list[Version]
    stale: bool = False


def sources(episodes: Sequence[Episode]) -> list[Source]:
    return [Source(document_id=e.id, text=e.text, at=e.at) for e in episodes[-_MOST_SOURCES:]]


def question(vendor: str) -> str:
    return f"Which tactics win a discount from {vendor}, which fail, and what should a buyer watch for?"


def current(board: Scoreboard, strategy: Strategy, memory: Memory, scope: Scope) -> Playbook:
    tag = Outcomes.tag(board.subject)
    if not board.episodes or not (revisions := MentalModels(memory).revisions(scope, tag)):
        return derived(board, strategy)
    facts = memory.listing(scope, [tag])
    versions = [
        Version(text=r.text, at=r.at, memories=[_opened(text, facts) for text in r.based_on]) for r in revisions
    ]
    return Playbook(vendor=board.subject, origin="mental_model", versions=versions, stale=revisions[-1].stale)


def _opened(text: str, facts: Sequence[Fact]) -> Source:
    """A memory that has since been replaced has only its text left."""
    found = (Source(document_id=fact.document_id, text=text, at=fact.at) for fact in facts if fact.text == text)
    return next(found, Source(text=text))


def derived(board: Scoreboard, strategy: Strategy) -> Playbook:
    """A version for each negotiation. None is stored, so a corrected or forgotten one corrects them all."""
    versions = []
    for end in range(1, len(board.episodes) + 1)[-_MOST_VERSIONS:]:
        known = board.episodes[:end]
        text = _text(Outcomes.count(board.subject, known, strategy.scoring), strategy)
        versions.append(Version(text=text, at=known[-1].at, memories=sources(known)))
    return Playbook(vendor=board.subject, origin="scoreboard", versions=versions)


def _text(board: Scoreboard, strategy: Strategy) -> str:
    ranking = rank(board)
    proven = [tally.approach for tally in board.tallies if tally.standing == "proven"]
    if ranking.next in proven:
        lead = f"Lead with {ranking.next}"
    elif proven:
        lead = f"Test {ranking.next}, which may beat the proven {proven[0]}"
    else:
        lead = f"Nothing is proven yet, so test {ranking.next}"
    plan = f"{lead}, and avoid {' and '.join(ranking.avoid)}." if ranking.avoid else f"{lead}."
    return f"{plan}\nOpen at {percent(opening_ask(board, strategy))} off list.\n{board}"
