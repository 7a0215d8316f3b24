"""Which memories make the snapshot, and how a note is labelled so that it can be found again."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from hindgate.core.evidence import Fact, Kind, Note, Status
from hindgate.core.values import Turn, digest
from hindgate.policies.conversation import speech
from hindgate.policies.memory import entities, relative_dates

STANDING = "hindgate:standing"
_STATUS: dict[Kind, Status] = {"decision": "approved", "constraint": "approved"}
_FIRST_YEAR, _LAST_YEAR = 1990, 2200  # anything earlier is tagged with the first
EVERY_YEAR = [f"hindgate:at:{year}" for year in range(_FIRST_YEAR, _LAST_YEAR)]
_NEARLY, _RELATED = 0.75, 0.3  # below the second, Hindsight by default takes a fact to be unrelated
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


def id_of(note: Note) -> str:
    """Return the note's id. Without one of its own it comes from the content, so storing a note twice keeps one."""
    return note.document_id or f"doc-{digest(note.text, note.at)[:16]}"


def prepared(note: Note, now: datetime, *, shared: bool = False) -> Note:
    """Fill in the defaults.

    A handbook is full of "must" and "never", so a `shared` note is recalled for every message only if declared so.
    """
    at = note.at or now
    tags = [*note.tags, *_periods(at)]
    if note.kind == "constraint" or (note.kind != "outcome" and not shared and speech.constrains(note.text)):
        tags.append(STANDING)
    if note.supersedes:
        tags.append(successor_tag(note.supersedes))
    return note.model_copy(
        update={
            "document_id": id_of(note),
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


def _sense(fact: Fact) -> object:
    """Equal for copies of one statement. An outcome is an event, and so is a "tomorrow" of another day."""
    day = fact.at and relative_dates.is_relative(fact.text) and fact.at.date()
    event = fact.document_id if fact.kind == "outcome" else day or None
    return fact.text.casefold(), fact.kind, fact.status, fact.supersedes, fact.is_hearsay, fact.knowledge, event


def once(facts: Iterable[Fact]) -> list[Fact]:
    """Of the copies of a statement, the latest, in the place of the first."""
    kept: dict[object, Fact] = {}
    for fact in facts:
        first = kept.setdefault(sense := _sense(fact), fact)
        if fact.at and first.at and fact.at > first.at:
            kept[sense] = fact.model_copy(update={"scores": first.scores, "path": first.path})
    return list(kept.values())


def merged(rankings: Sequence[Sequence[Fact]]) -> list[Fact]:
    """One ranking, by score. Every third place goes to whichever has had fewest, so a large one crowds out no other.

    Shared knowledge claims that place only with a related fact, nearly as good as the one that it would displace.
    """
    taken, found = [0] * len(rankings), list[Fact]()
    while heads := {n: ranking[taken[n]] for n, ranking in enumerate(rankings) if taken[n] < len(ranking)}:
        which = max(heads, key=lambda n: (_score(heads[n]), -taken[n]))
        if len(found) % 3 == 1:
            bar = max(_RELATED, _NEARLY * _score(heads[which]))
            claiming = [n for n, fact in heads.items() if not fact.knowledge or _score(fact) >= bar]
            which = min(claiming or [which], key=taken.__getitem__)
        found.append(heads[which])
        taken[which] += 1
    return found


def _score(fact: Fact) -> float:
    return fact.scores.get("reranker", fact.scores.get("semantic", 0.0))


def binds(fact: Fact) -> bool:
    """Whether a fact that another program wrote, and that so has no tag of ours, is worded as a constraint."""
    return not fact.source and speech.is_note(fact.text) and speech.constrains(fact.text)


def standing(found: Sequence[Fact], ranked: Sequence[Fact], most: int) -> tuple[list[Fact], int]:
    """The constraints to add, declared ones first and then by relevance, and how many did not fit."""
    rank = {fact.key: position for position, fact in enumerate(ranked)}
    ordered = sorted(found, key=lambda fact: (fact.kind != "constraint", rank.get(fact.key, len(rank))))
    return ordered[:most], len(ordered[most:])


def superseded(facts: Sequence[Fact]) -> list[Fact]:
    """Mark each fact whose successor is among them. A proposal supersedes nothing."""
    successor = {(f.knowledge, f.supersedes): f.document_id for f in facts if f.supersedes and f.status != "proposed"}
    return [
        fact.model_copy(update={"superseded_by": by})
        if (by := successor.get((fact.knowledge, fact.document_id)))
        else fact
        for fact in facts
    ]
