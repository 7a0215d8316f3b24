"""The facts of one vendor's brief. Each starts with a label that says where in the brief it belongs."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from hindgate.core import Episode, Fact, Scoreboard, percent, sentences
from hindgate.domains.negotiation.playbooks import Source, Version, sources
from hindgate.domains.negotiation.tactics import TACTICS, Strategy, opening_ask, rank
from hindgate.graph import Outcomes

PRIOR = "(prior)"
MOST_OF_A_KIND = 3

_HEADING_OR_COUNT = re.compile(r"^#|:\W*$|\d|\b(?:once|twice|times|tries|attempts|wins|losses|percent)\b", re.I)


@dataclass(frozen=True)
class Remembered:
    """All that memory gives a brief. `others` names the other vendors, so that they can be kept out."""

    board: Scoreboard
    others: Sequence[str] = ()
    notes: Sequence[Fact] = ()
    playbook: Version | None = None
    reflection: str | None = None


def named(text: str, names: Sequence[str]) -> set[str]:
    """The longest name wins, so that "Acme Cloud" does not name "Acme"."""
    pattern = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
    return set(re.findall(rf"(?<!\w)(?:{pattern})(?!\w)", text, re.IGNORECASE)) if names else set()


def other_vendors(text: str, vendor: str, others: Sequence[str]) -> set[str]:
    found = named(text, [vendor, *others])
    return {name for name in found if Outcomes.tag(name) != Outcomes.tag(vendor)}


def gather(vendor: str, known: Remembered | None, benchmarks: Sequence[Fact], strategy: Strategy) -> list[Fact]:
    """`known` is None when memory is off."""
    seen = known or Remembered(Scoreboard(subject=vendor))
    board = seen.board
    names = {"vendor": vendor, "others": seen.others, "tactics": [*TACTICS, *(t.approach for t in board.tallies)]}
    market = sorted((fact for fact in benchmarks if Outcomes.tag(vendor) in fact.tags), key=lambda fact: str(fact.at))
    return [
        _history(board, known is not None),
        *_tactics(board),
        _with(_ask(board, strategy), names=json.dumps(names)),
        *_sign_offs(board.episodes),
        *_prose(seen),
        *market[-MOST_OF_A_KIND:],
    ]


def names_in(facts: Sequence[Fact]) -> Any:
    """The vendor, the other vendors and the tactics. They ride in a fact's data, which no model is shown."""
    return json.loads(next(fact.data["names"] for fact in facts if "names" in fact.data))


def behind(fact: Fact, names: Any) -> list[Source]:
    """The memories that a fact was made from, less what they say of other vendors."""
    opened = [Source.model_validate(source) for source in json.loads(fact.data.get("behind", "[]"))]
    return [each.model_copy(update={"text": _own(each.text, names["vendor"], names["others"])}) for each in opened]


def _own(text: str, vendor: str, others: Sequence[str]) -> str:
    return " ".join(each for each in sentences(text) if not other_vendors(each, vendor, others))


def _with(fact: Fact, **data: str) -> Fact:
    return fact.model_copy(update={"data": {**fact.data, **data}})


def _prior(text: str) -> Fact:
    return Fact(text=f"{text} {PRIOR}.", source="prior")


def _from(source: str, text: str, memories: Sequence[Source]) -> Fact:
    """As an outcome, so that two tallies are never taken for memories that disagree."""
    at = max((memory.at for memory in memories if memory.at), default=None)
    document_id = memories[0].document_id if len(memories) == 1 else source
    data = {"behind": to_json(memories).decode()}
    return Fact(text=text, document_id=document_id, kind="outcome", status="executed", at=at, source=source, data=data)


def _history(board: Scoreboard, read: bool) -> Fact:
    if not read:
        return _prior("History: memory is off, so every tactic is an experiment")
    if not (total := len(board.episodes)):
        return _prior("History: none with this vendor, so every tactic is an experiment")
    return _from("scoreboard", f"History: {total} negotiation{'s' * (total > 1)} on record.", sources(board.episodes))


def _tactics(board: Scoreboard) -> Iterator[Fact]:
    ranking, tallies = rank(board), {tally.approach: tally for tally in board.tallies}
    for name in (*ranking.use, *ranking.avoid):
        if tally := tallies.get(name):
            label = "Avoid" if name in ranking.avoid else "Tactic" if tally.standing == "proven" else "Experiment"
            tries = sources([episode for episode in board.episodes if episode.id in tally.document_ids])
            counts = ", ".join(f"{end} {tally.results.count(end)} times" for end in ("won", "lost", "backfired"))
            yield _with(_from("scoreboard", f"{label}: {tally}.", tries), counts=counts)
        else:
            yield _prior(f"Experiment: {name}: {TACTICS[name][0].lower()}{TACTICS[name][1:-1]}")


def _ask(board: Scoreboard, strategy: Strategy) -> Fact:
    text = f"Ask: open at {percent(opening_ask(board, strategy))} off list"
    proven = [tally for tally in board.tallies if tally.standing == "proven"]
    if not (best := max(proven, key=lambda tally: tally.best or 0, default=None)) or not best.best:
        return _prior(f"{text}, the least that policy allows")
    tries = sources([episode for episode in board.episodes if episode.id in best.document_ids])
    return _from("ask", f"{text}, set by policy from the best proven discount of {percent(best.best)}.", tries)


def _sign_offs(episodes: Sequence[Episode]) -> Iterator[Fact]:
    """Each person's largest discount, largest first. Whoever only said no is not who signs off."""
    granted = sorted((e for e in episodes if "approver" in e.details and (e.achieved or 0) > 0), key=_size)
    largest = {episode.details["approver"].casefold(): episode for episode in granted}.values()
    for episode in sorted(largest, key=_size, reverse=True)[:MOST_OF_A_KIND]:
        text = f"Sign-off: {episode.details['approver']} signed off a discount of {percent(_size(episode))}."
        yield _from("negotiation", text, sources([episode]))
    if not granted:
        yield _prior("Sign-off: nobody is known, so find out who approves discounts first")


def _size(episode: Episode) -> float:
    return episode.achieved or 0


def _prose(known: Remembered) -> Iterator[Fact]:
    """What people and models wrote, less every sentence that names another vendor."""

    def own(source: str, label: str, text: str, memories: Sequence[Source]) -> list[Fact]:
        kept = _own(text, known.board.subject, known.others)
        return [_from(source, f"{label}: {kept}", memories)] if kept else []

    noted = [episode for episode in known.board.episodes if "notes" in episode.details][-MOST_OF_A_KIND:]
    watch = [fact for e in reversed(noted) for fact in own("negotiation", "Watch", e.details["notes"], sources([e]))]
    for note in known.notes[:MOST_OF_A_KIND]:
        watch += own("note", "Watch", note.text, [Source(document_id=note.document_id, text=note.text, at=note.at)])
    yield from watch or [_prior("Watch: check the contract for automatic renewal and price rises")]
    if known.playbook:
        yield from own("playbook", "Playbook", _gist(known.playbook.text), known.playbook.memories)
    if known.reflection:
        yield from own("reflection", "Reflection", _gist(known.reflection), sources(known.board.episodes))


def _gist(text: str) -> str:
    """The first sentences that count nothing. Models miscount, and the scoreboard has the figures."""
    plain = (re.sub(r"^(?:[-*]|\d+\.) |\*\*", "", each) for each in sentences(text))
    return " ".join([each for each in plain if not _HEADING_OR_COUNT.search(each)][:MOST_OF_A_KIND])
