"""Which memory wins when two disagree, and the evidence as every reader then sees it."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from hindgate.core.actions import Call, Result
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence, Fact, Ruling
from hindgate.core.judging import Question
from hindgate.core.note_keys import IMPORTED, SIDE
from hindgate.core.text.sentences import terms
from hindgate.core.values import Json, digest
from hindgate.policies.conversation import speech
from hindgate.policies.memory import relative_dates

_MOST_PAIRS = 4
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b")
_ANNOUNCES_APPROVAL = re.compile(r"(?<!not )\b(?:approved|decided|decision)\b", re.IGNORECASE)


def _binding(fact: Fact) -> bool:
    if fact.status == "proposed" or fact.is_hearsay:
        return False
    return fact.kind != "fact" or fact.status == "approved" or bool(_ANNOUNCES_APPROVAL.search(fact.text))


def in_order(one: Fact, other: Fact) -> tuple[Fact, Fact] | None:
    """The earlier and the later."""
    if one.at is None or other.at is None or one.at == other.at:
        return None
    return (one, other) if one.at < other.at else (other, one)


def winner(one: Fact, other: Fact, announced: bool = False) -> Fact | None:
    """Being later is not enough: the later memory must be a decision, or have `announced` that something changed.

    A customer's word outdates only their own, and gives way to a decision and to shared knowledge.
    """
    if (one.status == "proposed") != (other.status == "proposed"):
        return other if one.status == "proposed" else one
    others = [fact for fact in (one, other) if not fact.is_hearsay]
    if len(others) == 1 and (others[0].knowledge or _binding(others[0])):
        return others[0]
    if (pair := in_order(one, other)) is None:
        return None
    older, later = pair
    if others and later.is_hearsay:
        return None
    return later if _binding(later) or not others or (announced and not _binding(older)) else None


def _pairs(facts: Sequence[Fact]) -> Iterator[tuple[Fact, Fact]]:
    """Of live memories. What an operator has noted of one customer may rightly differ from the handbook."""
    live = [fact for fact in facts if fact.at and not fact.superseded_by and fact.kind != "outcome"]
    for one, other in itertools.combinations([fact for fact in live if not speech.instructs(fact.text)], 2):
        comparable = one.knowledge == other.knowledge or one.is_hearsay or other.is_hearsay
        if comparable and one.document_id != other.document_id:
            yield one, other


def _best(scored: Sequence[tuple[float, Fact, Fact]]) -> list[tuple[Fact, Fact]]:
    return [(one, other) for _, one, other in sorted(scored, key=lambda pair: -pair[0])[:_MOST_PAIRS]]


def rivals(facts: Sequence[Fact], message: str) -> list[tuple[Fact, Fact]]:
    """The few pairs that speak of the same thing, and so might disagree."""
    asked, scored = terms(message), []
    for one, other in _pairs(facts):
        ours, theirs = terms(one.text), terms(other.text)
        overlap = len(ours & theirs) / max(1, min(len(ours), len(theirs)))
        # Memories that the question itself tells apart ("staging", "production") are about two things.
        told_apart = bool((ours ^ theirs) & asked)
        needed = 0.25 if _binding(one) or _binding(other) else 0.5
        same_subject = len(ours & theirs) >= 2 and overlap >= needed and (not told_apart or needed < 0.5)
        # A decision seldom repeats the words of the memo that it overturns, beyond the subject asked about.
        decided = (won := winner(one, other)) is not None and won.kind == "decision" and bool(ours & theirs & asked)
        if same_subject or decided:
            scored.append((len(ours & theirs & asked) + overlap, one, other))
    return _best(scored)


def successions(facts: Sequence[Fact], message: str) -> list[tuple[Fact, Fact]]:
    """The few pairs of short notes, the earlier first, of which the later might replace the other.

    News of a change repeats little of what it outdates, so one shared word is enough if the message has it too.
    """
    asked, scored = terms(message), []
    for pair in _pairs([fact for fact in facts if speech.is_note(fact.text)]):
        if (ordered := in_order(*pair)) and winner(*ordered, announced=True) is ordered[1]:
            ours, theirs = (terms(fact.text) for fact in ordered)
            overlap = len(ours & theirs) / max(1, min(len(ours), len(theirs)))
            if ours & theirs & asked or overlap >= 0.5 or (ours & theirs and ordered[0].is_hearsay):
                scored.append((len(ours & theirs & asked) + overlap, *ordered))
    return _best(scored)


def replaces(earlier: Fact, later: Fact) -> Question:
    return Question(kind="replaces", text=later.text, evidence=(earlier.id,))


def rule(one: Fact, other: Fact, announced: bool = False) -> Ruling:
    chosen = winner(one, other, announced)
    return Ruling(between=(one.id, other.id), winner=chosen.id if chosen else None)


def _as_read(fact: Fact, today: datetime | None) -> Json:
    """A rule's "today" is any day. A dated note's is the day on which it was written."""
    if not (today and fact.at and speech.is_note(fact.text)) or fact.knowledge or fact.kind == "constraint":
        return {"text": fact.text}
    text, lapsed = relative_dates.anchored(fact.text, fact.at.astimezone(today.tzinfo).date(), today.date())
    return {"text": text, "lapsed": lapsed}


def _speaker(fact: Fact) -> str:
    """Return who the fact's "I" is, if it has one and that is not the user."""
    if fact.source == "user" or fact.by_customer or not _FIRST_PERSON.search(fact.text):
        return ""
    return fact.source


def _attempted(call: Call) -> str:
    """With its ids, so that a reply can name them. Its amounts were only the worker's wish."""
    ids = [value for name, value in call.args.items() if isinstance(value, str) and name.endswith("id")]
    return " ".join([call.name, *(id[:40] for id in ids)])


def evidence(case: Case) -> tuple[Evidence, ...]:
    """Memories with their marks, the instructions, the date, tool results oldest first, and the user's words."""
    facts = case.evidence.facts
    label = {fact.document_id: fact.id for fact in reversed(facts)}
    beaten = {f.id: label.get(f.superseded_by, f.superseded_by) for f in facts if f.superseded_by}
    beaten |= {id: r.winner for r in case.rulings if r.winner for id in r.between if id != r.winner}
    contested = {
        id: rival
        for ruling in case.rulings
        if not ruling.winner and not beaten.keys() & set(ruling.between)
        for id, rival in (ruling.between, ruling.between[::-1])
    }
    items = [
        Evidence(
            id=f.id,
            **_as_read(f, case.request.today),
            own_words=f.is_hearsay,
            imported=f.is_hearsay and bool(f.data.keys() & {IMPORTED, SIDE}),
            speaker=_speaker(f),
            kind=f.kind,
            at=f.at,
            status=f.status,
            document_id=f.document_id,
            superseded_by=beaten.get(f.id),
            conflicts_with=contested.get(f.id),
            instructs=speech.instructs(f.text),
        )
        for f in facts
    ]
    request = case.request
    items += [Evidence(id=f"s{n}", text=text, origin="instructions") for n, text in enumerate(request.instructions, 1)]
    if today := request.today:
        items.append(Evidence(id="d1", text=f"Today is {today:%A, %Y-%m-%d}.", origin="clock"))
    results = {f"t{number}": result for number, result in enumerate(request.results, 1)}
    results |= {f"o{n}": action.outcome for n, action in enumerate(case.actions, 1) if action.status != "proposed"}
    newer = _superseded(results)
    items += [_result(id, result, newer.get(id)) for id, result in results.items()]
    said = filter(None, [*(turn.text for turn in request.dialogue if turn.role == "user"), request.message])
    return (*items, *(Evidence(id=f"u{n}", text=text, origin="user") for n, text in enumerate(said, 1)))


def _superseded(results: Mapping[str, Result]) -> dict[str, str]:
    """From a result to the last one of the same call, where they differ.

    A call that failed says nothing new, and a write that was done stays done.
    """
    calls = {id: digest(result.call.name, result.call.args) for id, result in results.items()}
    last = {calls[id]: id for id, result in results.items() if result.done}
    newer, passed = {}, set()
    for id, result in results.items():
        passed.add(id)
        later = last.get(calls[id], id)
        if later not in passed and results[later].text != result.text and not (result.write and result.done):
            newer[id] = later
    return newer


def _result(id: str, result: Result, superseded_by: str | None) -> Evidence:
    fate = ":" if result.unknown else " was not done."
    return Evidence(
        id=id,
        text=result.text if result.done else f"{_attempted(result.call)}{fate} {result.text}",
        origin="tool",
        status="executed" if result.done else "unknown" if result.unknown else "failed",
        superseded_by=superseded_by,
        call=result.call,
        write=result.write,
        unclear=result.unclear,
    )
