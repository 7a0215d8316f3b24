"""A buyer's desk: record negotiations, and get briefs and playbooks as pydantic models."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from hindgate.core import (
    Context,
    Decision,
    Episode,
    Fact,
    InputError,
    Memory,
    Note,
    Scope,
    Scoreboard,
    Snapshot,
    cited,
    digest,
    parse,
)
from hindgate.domains.negotiation import ROLE, evidence, playbooks
from hindgate.domains.negotiation.checks import CHECKS
from hindgate.domains.negotiation.composer import Composer
from hindgate.domains.negotiation.names import stored_names
from hindgate.domains.negotiation.playbooks import Playbook, Source
from hindgate.domains.negotiation.tactics import Strategy
from hindgate.graph import Agent, MentalModels, Outcomes, build_graph, load_policy, open_memory

_REQUEST_PREFIX = "Give me the brief for the renewal with "
_VENDOR_LIST_TAG = "negotiation:vendor"
_MAX_VENDOR_CHARS = 200


class Cited(BaseModel):
    """A fact that a brief cites, with the latest `memories` that it was counted or quoted from."""

    id: str
    source: str
    document_id: str
    text: str
    at: datetime | None
    memories: list[Source]


class Brief(BaseModel):
    """What a buyer is told before a renewal.

    Unless `outcome` is "answered", the draft was withheld, and `reasons` say why. `memory` says
    whether the buyer's history was read.
    """

    vendor: str
    memory: bool
    outcome: str
    text: str
    citations: list[Cited]
    reasons: list[str]
    review_id: str | None
    evidence_digest: str


class Desk:
    """Records a buyer's negotiations, and writes briefs and playbooks from them.

    Args:
        strategy: How tactics are scored, and how high to open.
        benchmarks: What other buyers get, from `read_benchmarks`.
        parts: Go to `build_graph`, as `memory` does. Code writes the draft, unless `worker` is given
            (None: the configured model).
    """

    def __init__(
        self,
        strategy: Strategy | None = None,
        benchmarks: Sequence[Fact] = (),
        memory: Memory | None = None,
        **parts: Any,
    ) -> None:
        self._strategy = strategy or Strategy()
        self._benchmarks = benchmarks
        self._given_memory = memory
        policy = load_policy(Path(__file__).with_name("policy.toml"))
        parts = {"worker": Composer(), "policy": policy, **parts}
        self.agent = Agent(build_graph(memory=memory, recall=self._recall, checks=CHECKS, **parts))
        self._outcomes = Outcomes(self.agent)

    def record(self, episodes: Sequence[Episode], *, user: str, project: str = "default") -> None:
        """Store negotiations, and update their vendors' playbooks. Safe to repeat.

        Raises:
            InputError: An id is that of a negotiation on another day. Nothing is stored.
        """
        scope = _scope(user, project)
        vendors = {Outcomes.tag(episode.subject): episode.subject for episode in episodes}
        for vendor in vendors.values():
            board = self._outcomes.scoreboard(vendor, user=user, project=project)
            _refuse_reused_ids(episodes, board.episodes)
        list_entries = [_vendor_list_entry(vendor) for vendor in vendors.values()]
        self.agent.remember(list_entries, user=user, project=project)
        self._outcomes.record(episodes, user=user, project=project)
        for vendor in vendors.values():
            self._refresh_playbook(vendor, scope)

    def note(self, vendor: str, text: str, *, user: str, project: str = "default") -> None:
        """Remember something to watch for with a vendor, learnt outside a negotiation."""
        vendor = _clean_vendor_name(vendor)
        note = parse(Note, {"text": text, "tags": [Outcomes.tag(vendor)]}, "note")
        note = note.model_copy(update={"document_id": f"note-{digest(note.tags, note.text)[:16]}"})
        self.agent.remember([_vendor_list_entry(vendor), note], user=user, project=project)
        self._refresh_playbook(vendor, _scope(user, project))

    def vendors(self, *, user: str, project: str = "default") -> list[str]:
        """Return the name of each vendor with a negotiation or a note, sorted."""
        list_entries = self._memory().listing(_scope(user, project), [_VENDOR_LIST_TAG])
        return sorted({entry.data["vendor"] for entry in list_entries})

    def playbook(self, vendor: str, *, user: str, project: str = "default") -> Playbook:
        """Return what to lead with and to avoid with a vendor, with its earlier versions."""
        scope = _scope(user, project)
        board = self._scoreboard(_clean_vendor_name(vendor), scope)
        return playbooks.current(board, self._strategy, self._memory(), scope)

    def brief(
        self, vendor: str, *, user: str, project: str = "default", memory: bool = True, judge: bool = True
    ) -> Brief:
        """Write a brief for a vendor's renewal, and return it once the gate has checked it.

        `memory=False` reads no history, and `judge=False` asks no judge.
        """
        vendor = _clean_vendor_name(vendor)
        if memory:
            self._memory()  # a first start may take longer than a read is allowed
        state = self.agent.graph.invoke(
            {"messages": [("user", _REQUEST_PREFIX + vendor)]},
            {"configurable": {"thread_id": str(uuid.uuid4())}},
            context={"user": user, "project": project, "agent": ROLE, "memory": memory, "judge": judge},
        )
        return Brief(
            vendor=vendor,
            memory=memory,
            outcome=state["outcome"],
            text=state["text"],
            citations=_citations(state["text"], state["evidence"]),
            reasons=_reasons_to_withhold(state["decisions"]),
            review_id=state["review_id"],
            evidence_digest=state["evidence"].digest,
        )

    def _memory(self) -> Memory:
        """Return the memory that the desk was given, or else open the configured one."""
        if self._given_memory is None:
            return open_memory()
        return self._given_memory

    def _recall(self, message: str, context: Context) -> list[Fact]:
        """Return the facts for the brief that a message asks for. This is the graph's `recall`."""
        vendor = message.removeprefix(_REQUEST_PREFIX)
        vendor_memory = self._read_vendor_memory(vendor, context.scope) if context.memory else None
        return evidence.gather(vendor, vendor_memory, self._benchmarks, self._strategy)

    def _read_vendor_memory(self, vendor: str, scope: Scope) -> evidence.VendorMemory:
        """Return a vendor's scoreboard, notes, playbook and reflection, and all vendors' names.

        If the server's playbook lags behind the latest outcomes, code writes one in its place.
        """
        memory = self._memory()
        board = self._scoreboard(vendor, scope)
        playbook = playbooks.current(board, self._strategy, memory, scope)
        if playbook.stale:
            playbook = playbooks.from_scoreboard(board, self._strategy)
        vendors = self.vendors(user=scope.user, project=scope.project)

        question = playbooks.question(vendor)
        tags = [Outcomes.tag(vendor)]
        recalled = memory.recall(scope, question, tags=tags) or ()
        episode_ids = {episode.id for episode in board.episodes}
        reflect = getattr(memory, "reflect", None)  # not every memory has it
        reflection = None
        if reflect and board.episodes:
            reflection = reflect(scope, question, tags=tags)
        return evidence.VendorMemory(
            board=board,
            vendors=vendors,
            notes=[fact for fact in recalled if fact.document_id not in episode_ids],
            playbook=playbook.versions[-1] if playbook.versions else None,
            reflection=reflection,
        )

    def _scoreboard(self, vendor: str, scope: Scope) -> Scoreboard:
        """Return the negotiations with a vendor, tallied by tactic under the desk's strategy."""
        scoring = self._strategy.scoring
        return self._outcomes.scoreboard(vendor, user=scope.user, project=scope.project, scoring=scoring)

    def _refresh_playbook(self, vendor: str, scope: Scope) -> None:
        """Have the memory server write a vendor's playbook anew, if it has a model to do so."""
        models = MentalModels(self._memory())
        models.refresh(scope, Outcomes.tag(vendor), f"Playbook: {vendor}", playbooks.question(vendor))


def _citations(text: str, snapshot: Snapshot) -> list[Cited]:
    """Return the facts that a brief's text cites, each with the memories behind it."""
    cited_ids = cited(text)
    names = stored_names(snapshot.facts)
    cited_facts = [fact for fact in snapshot.facts if fact.id in cited_ids]
    return [Cited(**dict(fact), memories=evidence.memories_behind(fact, names)) for fact in cited_facts]


def _reasons_to_withhold(decisions: Sequence[Decision]) -> list[str]:
    """Return the reasons of each stage whose last decision stopped the draft. Empty if none did."""
    last_by_stage = {decision.stage: decision for decision in decisions}
    reasons: list[str] = []
    for decision in last_by_stage.values():
        if decision.outcome != "proceed":
            reasons.extend(decision.reasons)
    return reasons


def _scope(user: str, project: str) -> Scope:
    """Return a user's scope in a project, or raise `InputError` if either name is not allowed."""
    return parse(Scope, {"user": user, "project": project}, "scope")


def _clean_vendor_name(vendor: str) -> str:
    """Return a vendor's name with single spaces. Raises `InputError` if it is blank or too long."""
    name = " ".join(vendor.split())
    if not name or len(name) > _MAX_VENDOR_CHARS:
        raise InputError(f"name the vendor, in at most {_MAX_VENDOR_CHARS} characters")
    return name


def _vendor_list_entry(vendor: str) -> Note:
    """Return the note that puts a vendor in the list that `Desk.vendors` reads.

    Memory lists only by tag, so these notes have a tag of their own.
    """
    fields = {
        "text": f"We negotiate renewals with the vendor {vendor}.",
        "document_id": f"vendor-{digest(Outcomes.tag(vendor))[:16]}",
        "tags": [_VENDOR_LIST_TAG],
        "data": {"vendor": vendor},
    }
    return parse(Note, fields, "vendor")


def _refuse_reused_ids(new: Sequence[Episode], recorded: Sequence[Episode]) -> None:
    """Raise `InputError` if a new negotiation has the id of one recorded for another day.

    It would replace that one, as when two spreadsheets both number their rows from 1.
    """
    by_id = {episode.id: episode for episode in recorded}
    for episode in new:
        earlier = by_id.get(episode.id)
        if earlier and earlier.at.date() != episode.at.date():
            raise InputError(
                f"nothing was recorded: the negotiation with {episode.subject} on {episode.at:%Y-%m-%d} has the id of "
                f"the one on {earlier.at:%Y-%m-%d}; give it another id or none. To correct that date, first forget "
                f"the document {earlier.id}"
            )
