"""Which memory wins when two disagree, and the evidence as every reader then sees it."""

import itertools
import re
from collections.abc import Mapping, Sequence

from hindgate.core.actions import Call, Result
from hindgate.core.case import Case
from hindgate.core.evidence import Evidence, Fact, Ruling
from hindgate.core.text import terms
from hindgate.core.values import digest
from hindgate.policies.answers import speech

_MOST_PAIRS = 4
_ANNOUNCES_CHANGE = re.compile(
    r"\b(?:now|no longer|moved|changed|switched|updated|replac\w+|instead|raised|lowered|renamed|correction)\b",
    re.IGNORECASE,
)
_ANNOUNCES_APPROVAL = re.compile(r"(?<!not )\b(?:approved|decided|decision)\b", re.IGNORECASE)


def _binding(fact: Fact) -> bool:
    if fact.status == "proposed":
        return False
    return fact.kind != "fact" or fact.status == "approved" or bool(_ANNOUNCES_APPROVAL.search(fact.text))


def winner(one: Fact, other: Fact) -> Fact | None:
    """Being later is not enough: the later memory must be a decision, or say that something changed."""
    if (one.status == "proposed") != (other.status == "proposed"):
        return other if one.status == "proposed" else one
    if one.at is None or other.at is None or one.at == other.at:
        return None
    older, later = (one, other) if one.at < other.at else (other, one)
    if _binding(later) or (not _binding(older) and _ANNOUNCES_CHANGE.search(later.text)):
        return later
    return None


def rivals(facts: Sequence[Fact], message: str) -> list[tuple[Fact, Fact]]:
    """The few pairs that speak of the same thing, and so might disagree."""
    live = [fact for fact in facts if fact.at and not fact.superseded_by and fact.kind != "outcome"]
    live = [fact for fact in live if not speech.instructs(fact.text)]
    asked = terms(message)
    scored = []
    for one, other in itertools.combinations(live, 2):
        ours, theirs = terms(one.text), terms(other.text)
        overlap = len(ours & theirs) / max(1, min(len(ours), len(theirs)))
        # Memories that the question itself tells apart ("staging", "production") are about two things.
        told_apart = bool((ours ^ theirs) & asked)
        needed = 0.25 if _binding(one) or _binding(other) else 0.5
        same_subject = len(ours & theirs) >= 2 and overlap >= needed and (not told_apart or needed < 0.5)
        # A decision seldom repeats the words of the memo that it overturns, beyond the subject asked about.
        decided = (won := winner(one, other)) is not None and won.kind == "decision" and bool(ours & theirs & asked)
        if one.document_id != other.document_id and (same_subject or decided):
            scored.append((len(ours & theirs & asked) + overlap, one, other))
    return [(one, other) for _, one, other in sorted(scored, key=lambda pair: -pair[0])[:_MOST_PAIRS]]


def rule(one: Fact, other: Fact) -> Ruling:
    chosen = winner(one, other)
    return Ruling(between=(one.id, other.id), winner=chosen.id if chosen else None)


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
            text=f.text,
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
    )
