"""Which memories make the snapshot, and how a note is tagged so that it can be found again."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime

from hindgate.core.evidence import Fact, Kind, Note, Status
from hindgate.core.values import Turn, digest
from hindgate.policies.conversation import speech
from hindgate.policies.memory import entities, relative_dates

_DEFAULT_STATUS: dict[Kind, Status] = {"decision": "approved", "constraint": "approved"}
_FIRST_YEAR = 1990  # anything earlier is tagged with this year
_LAST_YEAR = 2200
_NEARLY_AS_GOOD = 0.75
_LEAST_RELATED_SCORE = 0.3  # below this, Hindsight by default takes a fact to be unrelated
_QUERY_CHARS = 1500  # Hindsight drops what follows 500 tokens, and says nothing
_TURN_CHARS = 400

STANDING = "hindgate:standing"
"""The tag on a constraint, which is recalled whatever the message."""
EVERY_YEAR = [f"hindgate:at:{year}" for year in range(_FIRST_YEAR, _LAST_YEAR)]
"""Tags that together match every note."""


def successor_tag(document_id: str) -> str:
    """Return the tag that a note has if it supersedes this document."""
    return f"hindgate:supersedes:{digest(document_id)[:24]}"


def _date_tags(moment: datetime) -> list[str]:
    """Return the tags of the year, the month and the day in which a moment lies.

    Recall can filter by these, though not by time. A year before 1990 gets the tag of 1990.
    """
    periods = (max(moment.year, _FIRST_YEAR), f"{moment:%Y-%m}", f"{moment:%Y-%m-%d}")
    return [f"hindgate:at:{period}" for period in periods]


def tags_until(moment: datetime) -> list[str]:
    """Return date tags that together match every note up to the end of this moment's day.

    Hindsight's recall can filter by tag but not by time. Filtering only afterwards would let later
    facts crowd out the earlier ones.
    """
    end_year = max(min(moment.year, _LAST_YEAR), _FIRST_YEAR + 1)
    years = [str(year) for year in range(_FIRST_YEAR, end_year)]
    months = [f"{moment.year}-{month:02}" for month in range(1, moment.month)]
    days = [f"{moment:%Y-%m}-{day:02}" for day in range(1, moment.day + 1)]
    return [f"hindgate:at:{period}" for period in (*years, *months, *days)]


def known_by(facts: Iterable[Fact], as_of: datetime | None) -> list[Fact]:
    """Return the facts that are dated no later than `as_of`, or all of them if it is None."""
    if as_of is None:
        return list(facts)
    return [fact for fact in facts if fact.at is not None and fact.at <= as_of]


def id_of(note: Note) -> str:
    """Return the note's id.

    By default it comes from the content, so a note stored twice is kept once.
    """
    return note.document_id or f"doc-{digest(note.text, note.at)[:16]}"


def prepared(note: Note, now: datetime, *, shared: bool = False) -> Note:
    """Return a note ready to store, with its id, time, status, entities and tags filled in.

    Args:
        shared: The note is shared knowledge. A handbook is full of "must" and "never", so such a
            note is a standing constraint only if its `kind` says so.
    """
    note_time = note.at or now
    tags = [*note.tags, *_date_tags(note_time)]
    wording_may_constrain = note.kind != "outcome" and not shared
    if note.kind == "constraint" or (wording_may_constrain and speech.constrains(note.text)):
        tags.append(STANDING)
    if note.supersedes:
        tags.append(successor_tag(note.supersedes))
    return note.model_copy(
        update={
            "document_id": id_of(note),
            "at": note_time,
            "entities": tuple(dict.fromkeys([*note.entities, *entities.names(note.text)])),
            "status": note.status or _DEFAULT_STATUS.get(note.kind, "stated"),
            "tags": tuple(dict.fromkeys(tags)),
        }
    )


def query(message: str, dialogue: Sequence[Turn], earlier_turns: int) -> str:
    """Return the text to search memory with: the message, then the latest turns while they fit.

    Up to `earlier_turns` turns are added, newest first, and each is cut to 400 characters. A
    message that is too long by itself is cut to its end and its start.
    """
    if len(message) > _QUERY_CHARS:
        half = _QUERY_CHARS // 2
        return f"{message[-half:]}\n{message[:half]}"
    turns = [turn.text[:_TURN_CHARS] for turn in reversed(dialogue)][:earlier_turns]
    return "\n".join([message, *turns])[:_QUERY_CHARS]


def distinct(facts: Iterable[Fact]) -> list[Fact]:
    """Return the facts in order, without any that has the document and text of an earlier one."""
    by_key: dict[tuple[str, str], Fact] = {}
    for fact in facts:
        by_key.setdefault(fact.key, fact)
    return list(by_key.values())


def without_copies(facts: Iterable[Fact]) -> list[Fact]:
    """Return the facts with each statement once, even if several documents make it.

    The newest copy is kept, with the position, scores and path of the first.
    """
    by_statement: dict[object, Fact] = {}
    for fact in facts:
        statement = _statement_key(fact)
        kept = by_statement.setdefault(statement, fact)
        if fact.at and kept.at and fact.at > kept.at:
            ranking = {"scores": kept.scores, "path": kept.path}
            by_statement[statement] = fact.model_copy(update=ranking)
    return list(by_statement.values())


def _statement_key(fact: Fact) -> object:
    """Return a value that is equal for two facts if they are copies of one statement.

    Two outcomes in the same words are two events. So are two "tomorrow"s said on different days.
    """
    event: str | date | None = None
    if fact.kind == "outcome":
        event = fact.document_id
    elif fact.at and relative_dates.is_relative(fact.text):
        event = fact.at.date()
    text = fact.text.casefold()
    return text, fact.kind, fact.status, fact.supersedes, fact.is_hearsay, fact.knowledge, event


def merged(rankings: Sequence[Sequence[Fact]]) -> list[Fact]:
    """Merge the search results of several banks into one ranking, best score first.

    So that a large bank cannot crowd out a small one, places 2, 5, 8 and so on go to the bank that
    has had the fewest places so far. Shared knowledge gets such a place only if it scores well.
    """
    places_taken = [0] * len(rankings)
    ranking: list[Fact] = []
    while next_facts := _next_of_each(rankings, places_taken):
        bank = max(next_facts, key=lambda index: (_score(next_facts[index]), -places_taken[index]))
        is_a_reserved_place = len(ranking) % 3 == 1
        if is_a_reserved_place:
            eligible = _eligible_banks(next_facts, best_score=_score(next_facts[bank]))
            bank = min(eligible, key=lambda index: places_taken[index], default=bank)
        ranking.append(next_facts[bank])
        places_taken[bank] += 1
    return ranking


def _next_of_each(rankings: Sequence[Sequence[Fact]], places_taken: Sequence[int]) -> dict[int, Fact]:
    """Return each bank's best fact that is not yet merged, by the bank's index in `rankings`.

    `places_taken` counts each bank's merged facts. A bank with none left has no entry.
    """
    return {
        index: ranking[places_taken[index]]
        for index, ranking in enumerate(rankings)
        if places_taken[index] < len(ranking)
    }


def _eligible_banks(next_facts: Mapping[int, Fact], best_score: float) -> list[int]:
    """Return the banks whose next fact may take a place that is reserved for small banks.

    `next_facts` is by bank. The user's own fact always may. One from shared knowledge must be
    related to the query, and score nearly `best_score`.
    """
    least_score = max(_LEAST_RELATED_SCORE, _NEARLY_AS_GOOD * best_score)
    return [index for index, fact in next_facts.items() if not fact.knowledge or _score(fact) >= least_score]


def _score(fact: Fact) -> float:
    """Return how well a fact matched the search: by the reranker if any, or else by similarity."""
    return fact.scores.get("reranker", fact.scores.get("semantic", 0.0))


def is_untagged_constraint(fact: Fact) -> bool:
    """Return whether a fact is worded as a constraint, but another program stored it untagged."""
    return not fact.source and speech.is_note(fact.text) and speech.constrains(fact.text)


def choose_constraints(
    constraints: Sequence[Fact], search_results: Sequence[Fact], most: int
) -> tuple[list[Fact], int]:
    """Return up to `most` of the constraints, and how many did not fit.

    Those stored with the kind `constraint` come first. After that they follow the search's order.
    """
    ranks = {fact.key: position for position, fact in enumerate(search_results)}
    ordered = sorted(constraints, key=lambda fact: (fact.kind != "constraint", ranks.get(fact.key, len(ranks))))
    return ordered[:most], len(ordered[most:])


def mark_superseded(facts: Sequence[Fact]) -> list[Fact]:
    """Return the facts, with `superseded_by` set on each whose successor is among them.

    A proposal supersedes nothing.
    """
    successor_ids = {
        (fact.knowledge, fact.supersedes): fact.document_id
        for fact in facts
        if fact.supersedes and fact.status != "proposed"
    }
    marked = []
    for fact in facts:
        if successor_id := successor_ids.get((fact.knowledge, fact.document_id)):
            fact = fact.model_copy(update={"superseded_by": successor_id})
        marked.append(fact)
    return marked
