"""The facts of one vendor's brief. Each starts with a label that says which section it is for."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic_core import to_json

from hindgate.core import Episode, Fact, Scoreboard, percent, sentences
from hindgate.domains.negotiation.names import Names, without_other_vendors
from hindgate.domains.negotiation.playbooks import Source, Version, latest_sources
from hindgate.domains.negotiation.tactics import TACTICS, Strategy, opening_ask, rank
from hindgate.graph import Outcomes

PRIOR = "(prior)"
"""Marks general advice, which does not come from the buyer's history."""

_MAX_OF_A_KIND = 3

_HEADING = r"^#|:\W*$"
_COUNT = r"\d|\b(?:once|twice|times|tries|attempts|wins|losses|percent)\b"
_HEADING_OR_COUNT = re.compile(f"{_HEADING}|{_COUNT}", re.IGNORECASE)
_LIST_MARK_OR_BOLD = re.compile(r"^(?:[-*]|\d+\.) |\*\*")


@dataclass(frozen=True)
class VendorMemory:
    """All that memory gives a brief about one vendor.

    Attributes:
        board: The negotiations with the vendor, and each tactic's tally.
        vendors: All of the buyer's vendors, so that the others can be kept out.
        notes: What is remembered of the vendor outside negotiations.
        playbook: The latest version of its playbook.
        reflection: A model's advice from these memories, if the memory can give any.
    """

    board: Scoreboard
    vendors: Sequence[str] = ()
    notes: Sequence[Fact] = ()
    playbook: Version | None = None
    reflection: str | None = None


def gather(vendor: str, memory: VendorMemory | None, benchmarks: Sequence[Fact], strategy: Strategy) -> list[Fact]:
    """Return all the facts that a vendor's brief may use. `memory` is None when memory is off."""
    if memory is None:
        memory = VendorMemory(Scoreboard(subject=vendor))
        history = _prior_fact("History: memory is off, so every tactic is an experiment")
    else:
        history = _history_fact(memory.board)
    board = memory.board
    tried_tactics = [tally.approach for tally in board.tallies]
    names = Names(vendor, others=memory.vendors, tactics=[*TACTICS, *tried_tactics])
    return [
        history,
        *_tactic_facts(board),
        _with_data(_ask_fact(board, strategy), names=names.to_json()),
        *_sign_off_facts(board.episodes),
        *_watch_facts(memory),
        *_advice_facts(memory),
        *_latest_benchmarks(vendor, benchmarks),
    ]


def memories_behind(fact: Fact, names: Names) -> list[Source]:
    """Return the memories that a fact was made from, less what they say of other vendors."""
    memories = []
    for stored in json.loads(fact.data.get("behind", "[]")):
        memory = Source.model_validate(stored)
        text = without_other_vendors(memory.text, names.vendor, names.others)
        memories.append(memory.model_copy(update={"text": text}))
    return memories


def _with_data(fact: Fact, **data: str) -> Fact:
    """Return a copy of a fact with these entries added to its `data`."""
    return fact.model_copy(update={"data": {**fact.data, **data}})


def _prior_fact(text: str) -> Fact:
    """Return general advice as a fact whose text ends with "(prior)."."""
    return Fact(text=f"{text} {PRIOR}.", source="prior")


def _derived_fact(source: str, text: str, memories: Sequence[Source]) -> Fact:
    """Return a fact that carries the memories it was made from, dated as the latest of them.

    Its kind is "outcome", so that two tallies are never taken for memories that disagree. `source`
    says what it was worked out from, such as "scoreboard".
    """
    return Fact(
        text=text,
        document_id=memories[0].document_id if len(memories) == 1 else source,
        kind="outcome",
        status="executed",
        at=max((memory.at for memory in memories if memory.at), default=None),
        source=source,
        data={"behind": to_json(memories).decode()},
    )


def _history_fact(board: Scoreboard) -> Fact:
    """Return the fact that says how many negotiations with the vendor are on record."""
    count = len(board.episodes)
    if count == 0:
        return _prior_fact("History: none with this vendor, so every tactic is an experiment")
    noun = "negotiation" if count == 1 else "negotiations"
    return _derived_fact("scoreboard", f"History: {count} {noun} on record.", latest_sources(board.episodes))


def _tactic_facts(board: Scoreboard) -> Iterator[Fact]:
    """Yield a fact for each tactic, best first: its tally, or what it is if it is untried."""
    ranking = rank(board)
    tallies = {tally.approach: tally for tally in board.tallies}
    for tactic in (*ranking.use, *ranking.avoid):
        tally = tallies.get(tactic)
        if tally is None:
            yield _untried_tactic_fact(tactic)
            continue
        if tactic in ranking.avoid:
            label = "Avoid"
        elif tally.standing == "proven":
            label = "Tactic"
        else:
            label = "Experiment"
        fact = _derived_fact("scoreboard", f"{label}: {tally}.", _episode_sources(board, tally.document_ids))
        # A draft may count the results that the tally only lists, and `figures_match` checks that.
        counts = [f"{result} {tally.results.count(result)} times" for result in ("won", "lost", "backfired")]
        yield _with_data(fact, counts=", ".join(counts))


def _untried_tactic_fact(tactic: str) -> Fact:
    """Return a prior such as "Experiment: prepay: offer to pay the year up front (prior)."."""
    description = TACTICS[tactic].removesuffix(".")
    return _prior_fact(f"Experiment: {tactic}: {description[0].lower()}{description[1:]}")


def _episode_sources(board: Scoreboard, ids: Sequence[str]) -> list[Source]:
    """Return the latest of the scoreboard's negotiations that have these ids, as sources."""
    return latest_sources([episode for episode in board.episodes if episode.id in ids])


def _ask_fact(board: Scoreboard, strategy: Strategy) -> Fact:
    """Return the opening ask and its reason as a fact. With nothing proven, it is a prior."""
    text = f"Ask: open at {percent(opening_ask(board, strategy))} off list"
    proven = [tally for tally in board.tallies if tally.standing == "proven"]
    top_tally = max(proven, key=lambda tally: tally.best or 0, default=None)
    if top_tally is None or not top_tally.best:
        return _prior_fact(f"{text}, the least that policy allows")
    reason = f"set by policy from the best proven discount of {percent(top_tally.best)}"
    return _derived_fact("ask", f"{text}, {reason}.", _episode_sources(board, top_tally.document_ids))


def _sign_off_facts(episodes: Sequence[Episode]) -> Iterator[Fact]:
    """Yield a fact for each of the few people who approved the largest discounts, largest first.

    Whoever only said no is not who signs off. If nobody is left, one prior says so.
    """
    approved = [episode for episode in episodes if "approver" in episode.details and _discount(episode) > 0]
    if not approved:
        yield _prior_fact("Sign-off: nobody is known, so find out who approves discounts first")
        return
    largest_by_approver = {}
    for episode in sorted(approved, key=_discount):
        largest_by_approver[episode.details["approver"].casefold()] = episode
    largest_first = sorted(largest_by_approver.values(), key=_discount, reverse=True)
    for episode in largest_first[:_MAX_OF_A_KIND]:
        approver = episode.details["approver"]
        text = f"Sign-off: {approver} signed off a discount of {percent(_discount(episode))}."
        yield _derived_fact("negotiation", text, latest_sources([episode]))


def _discount(episode: Episode) -> float:
    """Return the discount that a negotiation achieved, or 0 if none was recorded."""
    return episode.achieved or 0


def _watch_facts(memory: VendorMemory) -> list[Fact]:
    """Return what to watch for, from the latest negotiations' notes and the notes on the vendor.

    Sentences that name another vendor are left out. If nothing is left, one prior stands in.
    """
    facts = []
    with_notes = [episode for episode in memory.board.episodes if "notes" in episode.details]
    for episode in reversed(with_notes[-_MAX_OF_A_KIND:]):
        if text := without_other_vendors(episode.details["notes"], memory.board.subject, memory.vendors):
            facts.append(_derived_fact("negotiation", f"Watch: {text}", latest_sources([episode])))
    for note in memory.notes[:_MAX_OF_A_KIND]:
        if text := without_other_vendors(note.text, memory.board.subject, memory.vendors):
            source = Source(document_id=note.document_id, text=note.text, at=note.at)
            facts.append(_derived_fact("note", f"Watch: {text}", [source]))
    if not facts:
        return [_prior_fact("Watch: check the contract for automatic renewal and price rises")]
    return facts


def _advice_facts(memory: VendorMemory) -> Iterator[Fact]:
    """Yield the gist of the playbook and of the reflection, for each that has one."""
    if memory.playbook:
        gist = _gist(memory.playbook.text, memory)
        if gist:
            yield _derived_fact("playbook", f"Playbook: {gist}", memory.playbook.memories)
    if memory.reflection:
        gist = _gist(memory.reflection, memory)
        if gist:
            yield _derived_fact("reflection", f"Reflection: {gist}", latest_sources(memory.board.episodes))


def _gist(text: str, memory: VendorMemory) -> str:
    """Return the part of a playbook or a reflection that a brief may quote.

    That is its first few sentences that are no heading and count nothing, without Markdown: models
    miscount, and the scoreboard has the figures. Those of the few that name another vendor than
    `memory`'s are dropped too, so the result may be empty.
    """
    plain_sentences = [_LIST_MARK_OR_BOLD.sub("", sentence) for sentence in sentences(text)]
    kept = [sentence for sentence in plain_sentences if not _HEADING_OR_COUNT.search(sentence)]
    return without_other_vendors(" ".join(kept[:_MAX_OF_A_KIND]), memory.board.subject, memory.vendors)


def _latest_benchmarks(vendor: str, benchmarks: Sequence[Fact]) -> list[Fact]:
    """Return the last few benchmarks for this vendor, oldest first."""
    for_vendor = [fact for fact in benchmarks if Outcomes.tag(vendor) in fact.tags]
    for_vendor.sort(key=lambda fact: str(fact.at))
    return for_vendor[-_MAX_OF_A_KIND:]
