"""The Hindsight bank that follows the audit log.

The cursor moves only after a batch is stored, and an entry's id is its document's id. So an outage
loses nothing, and a batch that is sent again is stored once.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice

import structlog

from hindgate.adapters.ledger import SqlLedger
from hindgate.core.audit import Entry, Logged
from hindgate.core.errors import ConfigError, ConflictError
from hindgate.core.evidence import Note
from hindgate.core.protocols import Memory
from hindgate.core.values import Frozen, Scope, digest
from hindgate.policies.audit import decay

log = structlog.get_logger()
_BATCH = 50
_PAGE = 500
_BANDS = 20
_YEARS_BACK = 10


class Remembered(Frozen):
    """A recalled decision. `strength` is what decay has left of its importance."""

    entry: Entry
    importance: float
    strength: float


class GovernanceScope(Scope):
    """A user's key is all hexadecimal, so it is never this one."""

    @property
    def key(self) -> str:
        return f"governance-{self.project}"


def agent_tags(agent_id: str, min_importance: float = 0) -> list[str]:
    """One tag for each band of importance, so that routine decisions cannot crowd out a search for grave ones."""
    return [f"agent:{digest(agent_id)[:24]}:{band}" for band in range(int(min_importance * _BANDS), _BANDS + 1)]


def _fading_on(day: date) -> list[str]:
    return [f"fades:{day.year}", f"fades:{day.year}-{day.month}", f"fades:{day.year}-{day.month}-{day.day}"]


def _faded_before(day: date) -> list[str]:
    """Hindsight filters only by tag. Whole years, whole months and then days cover the past in a few."""
    return [
        *(f"fades:{year}" for year in range(day.year - _YEARS_BACK, day.year)),
        *(f"fades:{day.year}-{month}" for month in range(1, day.month)),
        *(f"fades:{day.year}-{day.month}-{earlier}" for earlier in range(1, day.day)),
    ]


def _note(entry: Entry, importance: float) -> Note:
    reasons = ", ".join(entry.reason_codes)[:1500]
    subject = entry.tool_name or entry.stage or "a request"
    text = f"{entry.action} of {subject} for agent {entry.agent_id}" + f": {reasons}" * bool(reasons)
    return Note(
        text=text.replace("_", " ").replace("\0", ""),  # as words, which a question in words can match
        document_id=entry.id,
        kind="decision",
        at=entry.at,
        source=entry.kind,
        status="stated",
        tags=(agent_tags(entry.agent_id, importance)[0], *_fading_on((entry.at + decay.lifetime(importance)).date())),
        data={"entry": entry.model_dump_json(), "importance": repr(importance)},
    )


@dataclass(eq=False)
class Bank:
    ledger: SqlLedger
    memory: Callable[[], Memory]
    clock: Callable[[], datetime]
    importance: decay.Importance = decay.default_importance

    def scope(self) -> GovernanceScope:
        """Named after the log's first entry: each ledger has its own cursor, so it needs its own bank."""
        first = next(self.ledger.audit.entries(number=1), None)
        return GovernanceScope(user="hindgate", project=first.hash[:24] if first else "empty")

    def weigh(self, entry: Entry) -> float:
        weight = self.importance(entry)
        if not (isinstance(weight, int | float) and 0 <= weight <= 1):
            raise ConfigError(f"importance must return a number from 0 to 1, not {weight!r}")
        return float(weight)

    def _importance_of(self, logged: Logged) -> float:
        """A stored decision keeps the importance that it was given, whichever process retains it."""
        if logged.entry.kind == "external":
            payload = next(self.ledger.audit.entries(number=logged.number, with_payloads=True)).payload or {}
            if "importance" in payload:
                return float(payload["importance"])
        return self.weigh(logged.entry)

    def _alone(self, wait: float) -> AbstractContextManager[object]:
        """One writer among all replicas, on a lease. Two that send the same documents deadlock the server."""
        key = self.scope().key
        return self.ledger.hold_thread(key, Scope(user="hindgate", project=key), wait)

    def catch_up(self) -> None:
        """Retain all that was on record when this was called, or see that another replica has."""
        last = self.ledger.audit.counter("audit")
        while self.ledger.audit.counter("retained") < last:
            with suppress(ConflictError), self._alone(wait=1):
                batch = list(islice(self.ledger.audit.entries(after=self.ledger.audit.counter("retained")), _BATCH))
                if not batch:
                    return
                self._retain(batch)
                self.ledger.audit.mark_retained(batch[-1].number)

    def _retain(self, batch: list[Logged]) -> None:
        now = self.clock()
        weighed = [(each.entry, self._importance_of(each)) for each in batch if decay.is_remembered(each.entry)]
        if notes := [_note(entry, weight) for entry, weight in weighed if decay.strength(weight, now - entry.at)]:
            for stored in self.memory().retain(self.scope(), notes):
                if not stored.facts:
                    log.warning("note_not_stored", document_id=stored.document_id, why="memory found no fact in it")

    def prune(self) -> None:
        """Remove what had faded before today. If another replica stays busy, that is left for next time."""
        if not self.ledger.audit.counter("retained"):
            return
        memory, scope, tags = self.memory(), self.scope(), _faded_before(self.clock().date())
        with suppress(ConflictError):
            while faded := {fact.document_id for fact in memory.listing(scope, tags, limit=_BATCH)}:
                with self._alone(wait=10):
                    if not sum(memory.forget(scope, document_id) for document_id in faded):
                        return

    def search(self, agent_id: str, context: str, min_importance: float) -> list[Remembered]:
        """Best first. Strength at most doubles a match, so that it cannot lift what is unrelated."""
        memory, scope, tags, now = self.memory(), self.scope(), agent_tags(agent_id, min_importance), self.clock()
        facts = memory.recall(scope, context, tags=tags) if context else memory.listing(scope, tags, limit=_PAGE)
        ranked: dict[str, tuple[float, Remembered]] = {}
        for fact in facts or ():
            entry, importance = Entry.model_validate_json(fact.data["entry"]), float(fact.data["importance"])
            if importance >= min_importance and (strength := decay.strength(importance, now - entry.at)):
                found = Remembered(entry=entry, importance=importance, strength=strength)
                ranked.setdefault(entry.id, (fact.scores.get("semantic", 0) * (1 + strength), found))
        return [found for _, found in sorted(ranked.values(), key=lambda pair: -pair[0])]
