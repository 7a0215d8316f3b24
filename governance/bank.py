"""The memory bank in which the audit log's decisions can be searched until they fade.

The cursor into the log moves only after a batch is stored, and an entry's id is its document's id.
So an outage loses nothing, and a batch that is sent again is stored once.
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
_MOST_DECISIONS_LISTED = 500
_IMPORTANCE_BANDS = 20
_YEARS_BACK = 10
_REASON_CHARS = 1500


class Remembered(Frozen):
    """A recalled decision.

    Attributes:
        entry: The decision, as the audit log has it.
        importance: How much it mattered when it was made, from 0 to 1.
        strength: What decay has left of its importance.
    """

    entry: Entry
    importance: float
    strength: float


class GovernanceScope(Scope):
    """The scope of the bank of decisions.

    A user's key is all hexadecimal, so it is never this one's.
    """

    @property
    def key(self) -> str:
        return f"governance-{self.project}"


def agent_tags(agent_id: str, min_importance: float = 0) -> list[str]:
    """Return an agent's tags, one for each band of importance from `min_importance` up.

    The bands keep routine decisions from crowding out a search for grave ones.
    """
    bands = range(int(min_importance * _IMPORTANCE_BANDS), _IMPORTANCE_BANDS + 1)
    return [f"agent:{digest(agent_id)[:24]}:{band}" for band in bands]


def _tags_fading_on(day: date) -> list[str]:
    """Return the year, month and day tags for a decision that fades on this day."""
    year = f"fades:{day.year}"
    return [year, f"{year}-{day.month}", f"{year}-{day.month}-{day.day}"]


def _tags_faded_before(day: date) -> list[str]:
    """Return tags that match every decision which faded in the ten years before this day.

    Hindsight filters only by tag. Whole years, whole months and then days keep the list short.
    """
    return [
        *(f"fades:{year}" for year in range(day.year - _YEARS_BACK, day.year)),
        *(f"fades:{day.year}-{month}" for month in range(1, day.month)),
        *(f"fades:{day.year}-{day.month}-{earlier}" for earlier in range(1, day.day)),
    ]


def _to_note(entry: Entry, importance: float) -> Note:
    """Return the note that stores a decision, tagged by agent, importance and day of fading."""
    subject = entry.tool_name or entry.stage or "a request"
    text = f"{entry.action} of {subject} for agent {entry.agent_id}"
    if reasons := ", ".join(entry.reason_codes)[:_REASON_CHARS]:
        text += f": {reasons}"
    band_tag = agent_tags(entry.agent_id, importance)[0]  # the lowest band is its own
    fades_at = entry.at + decay.lifetime(importance)
    return Note(
        text=text.replace("_", " ").replace("\0", ""),  # as words, which a question can match
        document_id=entry.id,
        kind="decision",
        at=entry.at,
        source=entry.kind,
        status="stated",
        tags=(band_tag, *_tags_fading_on(fades_at.date())),
        data={"entry": entry.model_dump_json(), "importance": repr(importance)},
    )


@dataclass(eq=False)
class Bank:
    """The memory bank of one ledger's decisions.

    Attributes:
        memory: Gives the memory that holds the bank, and may start it.
        importance: Gives each entry a number from 0 to 1. The higher it is, the later it fades.
    """

    ledger: SqlLedger
    memory: Callable[[], Memory]
    clock: Callable[[], datetime]
    importance: decay.Importance = decay.default_importance

    def scope(self) -> GovernanceScope:
        """Return the bank's scope, which is named after the audit log's first entry.

        Each ledger has its own cursor, so it needs its own bank.
        """
        first = next(self.ledger.audit.entries(number=1), None)
        return GovernanceScope(user="hindgate", project=first.hash[:24] if first else "empty")

    def weigh(self, entry: Entry) -> float:
        """Return an entry's importance. Raises `ConfigError` unless `importance` gives 0 to 1."""
        importance = self.importance(entry)
        if not (isinstance(importance, int | float) and 0 <= importance <= 1):
            raise ConfigError(f"importance must return a number from 0 to 1, not {importance!r}")
        return float(importance)

    def _importance_of(self, logged: Logged) -> float:
        """Return the importance that an external decision was stored with, or else weigh the entry.

        The process that stored it may have had another `importance` function than this one.
        """
        if logged.entry.kind == "external":
            with_payload = next(self.ledger.audit.entries(number=logged.number, with_payloads=True))
            payload = with_payload.payload or {}
            if "importance" in payload:
                return float(payload["importance"])
        return self.weigh(logged.entry)

    def _write_lock(self, wait_seconds: float) -> AbstractContextManager[object]:
        """Return the lease that makes this the only replica to write to the bank.

        Two that send the same documents deadlock the server. Entering it raises `ConflictError` if
        another replica still has it after `wait_seconds`.
        """
        key = self.scope().key
        return self.ledger.hold_thread(key, Scope(user="hindgate", project=key), wait_seconds)

    def catch_up(self) -> None:
        """Store in the bank all that the audit log has now, or wait until another replica has."""
        audit = self.ledger.audit
        last_number = audit.counter("audit")
        while audit.counter("retained") < last_number:
            with suppress(ConflictError), self._write_lock(wait_seconds=1):
                batch = list(islice(audit.entries(after=audit.counter("retained")), _BATCH))
                if not batch:
                    return
                self._retain(batch)
                audit.mark_retained(batch[-1].number)

    def _retain(self, batch: list[Logged]) -> None:
        """Store in the bank those entries that are worth remembering and have not yet faded."""
        now = self.clock()
        notes = []
        for logged in batch:
            if not decay.is_remembered(logged.entry):
                continue
            importance = self._importance_of(logged)
            if decay.strength(importance, now - logged.entry.at):
                notes.append(_to_note(logged.entry, importance))
        if not notes:
            return
        for stored in self.memory().retain(self.scope(), notes):
            if not stored.facts:
                log.warning("note_not_stored", document_id=stored.document_id, why="memory found no fact in it")

    def prune(self) -> None:
        """Remove the decisions that faded before today, unless another replica keeps the lock."""
        if not self.ledger.audit.counter("retained"):
            return
        memory = self.memory()
        scope = self.scope()
        tags = _tags_faded_before(self.clock().date())
        with suppress(ConflictError):
            while faded := memory.listing(scope, tags, limit=_BATCH):
                document_ids = {fact.document_id for fact in faded}
                with self._write_lock(wait_seconds=10):
                    removed = [memory.forget(scope, document_id) for document_id in document_ids]
                if not any(removed):
                    return

    def search(self, agent_id: str, context: str, min_importance: float) -> list[Remembered]:
        """Return an agent's unfaded decisions: the best for `context`, or with "" the newest.

        Strength at most doubles a match's score, so that it cannot lift what is unrelated.
        """
        memory = self.memory()
        scope = self.scope()
        tags = agent_tags(agent_id, min_importance)
        now = self.clock()
        if context:
            facts = memory.recall(scope, context, tags=tags)
        else:
            facts = memory.listing(scope, tags, limit=_MOST_DECISIONS_LISTED)

        decisions: dict[str, Remembered] = {}
        scores: dict[str, float] = {}
        for fact in facts or ():
            entry = Entry.model_validate_json(fact.data["entry"])
            importance = float(fact.data["importance"])
            if importance < min_importance or entry.id in decisions:
                continue
            if strength := decay.strength(importance, now - entry.at):
                decisions[entry.id] = Remembered(entry=entry, importance=importance, strength=strength)
                scores[entry.id] = fact.scores.get("semantic", 0) * (1 + strength)
        return sorted(decisions.values(), key=lambda decision: -scores[decision.entry.id])
