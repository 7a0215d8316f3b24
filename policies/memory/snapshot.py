"""Which memories make the snapshot, and how a note is labelled so that it can be found again."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from hindgate.core.evidence import Fact, Kind, Note, Status
from hindgate.core.values import Turn, digest
from hindgate.policies.answers import speech
from hindgate.policies.memory import entities

STANDING = "hindgate:standing"
_STATUS: dict[Kind, Status] = {"decision": "approved", "constraint": "approved"}
_FIRST_YEAR, _LAST_YEAR = 1990, 2200  # anything earlier is tagged with the first
_QUERY_CHARS = 1500  # Hindsight drops what follows 500 tokens, and says nothing


def successor_tag(document_id: str) -> str:
    return f"hindgate:supersedes:{digest(document_id)[:24]}"


def _periods(at: datetime) -> list[str]:
    return [f"hindgate:at:{period}" for period in (max(at.year, _FIRST_YEAR), f"{at:%Y-%m}", f"{at:%Y-%m-%d}")]


def days_until(moment: datetime) -> list[str]:
    """Tags that cover every day up to this one. Hindsight's recall cannot filter by time, but it can
    by tag, and filtering only afterwards would let later facts crowd out the earlier ones."""
    years = [str(year) for year in range(_FIRST_YEAR, max(min(moment.year, _LAST_YEAR), _FIRST_YEAR + 1))]
    months = [f"{moment.year}-{month:02}" for month in range(1, moment.month)]
    days = [f"{moment:%Y-%m}-{day:02}" for day in range(1, moment.day + 1)]
    return [f"hindgate:at:{period}" for period in (*years, *months, *days)]


def known(facts: Iterable[Fact], as_of: datetime | None) -> list[Fact]:
    return [fact for fact in facts if as_of is None or (fact.at is not None and fact.at <= as_of)]


def prepared(note: Note, now: datetime) -> Note:
    """Fill in the defaults. The id comes from the content, so storing a note twice keeps one."""
    at = note.at or now
    tags = [*note.tags, *_periods(at)]
    if note.kind == "constraint" or (note.kind != "outcome" and speech.constrains(note.text)):
        tags.append(STANDING)
    if note.supersedes:
        tags.append(successor_tag(note.supersedes))
    return note.model_copy(
        update={
            "document_id": note.document_id or f"doc-{digest(note.text, note.at)[:16]}",
            "at": at,
            "entities": tuple(dict.fromkeys([*note.entities, *entities.names(note.text)])),
            "status": note.status or _STATUS.get(note.kind, "stated"),
            "tags": tuple(dict.fromkeys(tags)),
        }
    )


def query(message: str, dialogue: Sequence[Turn], earlier_turns: int) -> str:
    """The message, then the turns before it while they fit. Of a long message, both ends."""
    if len(message) > _QUERY_CHARS:
        return f"{message[-_QUERY_CHARS // 2 :]}\n{message[: _QUERY_CHARS // 2]}"
    earlier = [turn.text[:400] for turn in reversed(dialogue)][:earlier_turns]
    return "\n".join([message, *earlier])[:_QUERY_CHARS]


def distinct(facts: Iterable[Fact]) -> list[Fact]:
    first: dict[tuple[str, str], Fact] = {}
    for fact in facts:
        first.setdefault(fact.key, fact)
    return list(first.values())


def standing(found: Sequence[Fact], ranked: Sequence[Fact], most: int) -> tuple[list[Fact], int]:
    """The constraints to add, declared ones first and then by relevance, and how many did not fit."""
    rank = {fact.key: position for position, fact in enumerate(ranked)}
    ordered = sorted(found, key=lambda fact: (fact.kind != "constraint", rank.get(fact.key, len(rank))))
    return ordered[:most], len(ordered[most:])


def superseded(facts: Sequence[Fact]) -> list[Fact]:
    """Mark each fact whose successor is among them. A proposal supersedes nothing."""
    successor = {f.supersedes: f.document_id for f in facts if f.supersedes and f.status != "proposed"}
    return [
        fact.model_copy(update={"superseded_by": successor[fact.document_id]})
        if fact.document_id in successor
        else fact
        for fact in facts
    ]
