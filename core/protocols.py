"""Where the outside world begins. Implement `Memory` or `Judge` to bring your own."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol, runtime_checkable

from hindgate.core.actions import Call, ToolQuestion
from hindgate.core.audit import Entry, Record
from hindgate.core.case import Context, Reply
from hindgate.core.conversation import Message
from hindgate.core.evidence import Evidence, Fact, Note, Snapshot, Stored
from hindgate.core.findings import Report, Submission
from hindgate.core.judging import Assessment, Inquiry
from hindgate.core.prompt_log import PromptLog
from hindgate.core.reviews import Effect, Review
from hindgate.core.values import Frozen, Json, Scope

RecordLoader = Callable[[Call, Scope], Json | Awaitable[Json | None] | None]
"""Loads the current records for a call. A `version` key, if present, is what approvals are bound to."""

Recall = Callable[[str, Context], Sequence[Fact] | Awaitable[Sequence[Fact]]]
"""Gives a message's facts in place of the default search. It must read no memory when `context.memory` is off."""

Check = Callable[[str, Snapshot], Iterable[str]]
"""An invariant of your own: says what is wrong with a draft, in words that the worker can act on."""


class Memory(Protocol):
    """Where each scope's facts are kept. Methods are called in threads, and by several requests at once.

    Raise when the store cannot be reached: an empty result is taken to mean that nothing is known.

    `browse(scope, *, offset, limit, document_id)` is optional. It gives a page of all facts, or of one document's,
    newest first. Without it, pages are cut from `listing`.
    """

    def recall(self, scope: Scope, query: str, *, tags: Sequence[str] = ()) -> Sequence[Fact] | None:
        """Facts for `query`, best first; with `tags`, only those that carry one. None: the scope has no bank."""

    def listing(self, scope: Scope, tags: Sequence[str], *, limit: int | None = None) -> Sequence[Fact]:
        """Every fact that carries one of the tags, newest first, up to `limit`."""

    def neighbours(
        self, scope: Scope, facts: Sequence[Fact], most: int, until: datetime | None
    ) -> Mapping[str, Sequence[Fact]]:
        """For each entity of these facts, all facts up to `until` that name it, unless over `most` do."""

    def retain(self, scope: Scope, notes: Sequence[Note]) -> Sequence[Stored]:
        """Store notes, and say what each became. Each has `document_id`, `at` and `status`. A known id replaces."""

    def forget(self, scope: Scope, document_id: str | None = None) -> bool:
        """Remove a document, or the whole scope. False: there was none."""


class Outbox(Protocol):
    """Carries queued notes from the ledger to memory."""

    def deliver_all(self, scope: Scope) -> None:
        """For whoever is about to read or change the scope's memory. Raises if that fails."""


class Judge(Protocol):
    """Answers the narrow questions of `Question`.

    It is asked the first six kinds, in one call a stage, and a small built-in model says what each sentence is. It is
    also asked each kind that its attribute `kinds` lists. With `role` among them, review takes two calls: one for the
    roles, and one for what each role needs.
    """

    @property
    def name(self) -> str:
        """Selects this judge's thresholds, `[judges.NAME]`, in the policy."""

    def assess(self, inquiry: Inquiry) -> Assessment | Awaitable[Assessment]:
        """One answer for each of the inquiry's questions, in order. An error never counts as a yes.

        It may be `async`. A plain method is called in a thread, and by several requests at once.
        """


@runtime_checkable
class DraftReader(Protocol):
    """A judge that reviews a whole draft in one call, as a chat model can."""

    def read_draft(self, submission: Submission) -> Report | Awaitable[Report]:
        """One finding for each of the submission's sentences. A reply that does not give them raises."""


class Brief(Frozen):
    """What the worker is asked to do. `rejected` and `objections` are set for a revision.

    `conversation` is the thread so far, with `message` and this request's calls. `truncated` says that its oldest
    turns are missing, and `private_notes` that a result has an operator's note. `wants_advice` picks the
    small local worker's examples. `prompt_log` is what the worker was sent before, which the next prompt must
    extend. `bare_answers` are the customer's messages that say nothing but yes or no.
    """

    instructions: str
    message: str
    evidence: tuple[Evidence, ...]
    wants_advice: bool
    conversation: tuple[Message, ...] = ()
    truncated: bool = False
    private_notes: bool = False
    tools: tuple[dict[str, Any], ...] = ()
    rejected: Message | None = None
    objections: tuple[str, ...] = ()
    prompt_log: PromptLog = PromptLog()
    bare_answers: tuple[str, ...] = ()


class Work(Frozen):
    """What the worker wrote: a draft, or tool calls. `prompt_log` is the brief's, with this prompt added."""

    message: Message
    tokens: int = 0
    prompt_log: PromptLog | None = None

    @property
    def draft(self) -> str | None:
        return None if self.message.calls else self.message.text


class Attempt(Frozen):
    """How a tool ended. One that is `done` has returned, and its `result` says the rest.

    One that is not has reported an error, and changed nothing if it is `sure`: an MCP error may follow a commit.
    One that is `paused` stopped at an interrupt of its own, and starts again when that is resumed.
    """

    done: bool
    result: str
    sure: bool = True
    paused: bool = False
    question: ToolQuestion | None = None  # why it is paused, unless its own agent will put that to the caller


class Worker(Protocol):
    def work(self, brief: Brief) -> Work | Awaitable[Work]: ...


class Tools(Protocol):
    """The user's tools, as the gate sees them."""

    @property
    def schemas(self) -> Mapping[str, dict[str, Any]]:
        """By name, in OpenAI's form, without the arguments that hindgate supplies."""

    def problem(self, call: Call, user: str) -> str | None:
        """Why the arguments do not fit the tool's schema."""

    def completed(self, call: Call, user: str) -> Call:
        """The call with the arguments that the tool will get, after its schema's validators and defaults."""

    def run(self, call: Call, hidden: Json) -> Attempt | Awaitable[Attempt]:
        """Raises when the tool's fate is unknown."""

    def reconciler(self, name: str) -> Callable[[str], Any] | None:
        """The tool's hook: from an idempotency key to that run's result, or None if it never ran."""


@dataclass
class Hold:
    """A request's hold on its thread, and what the ledger is to store as the hold ends.

    Attributes:
        goes_on: Keep the thread for the request's next step.
        told: The keys of the writes that the reply reports. They are marked just before it is sent.
        prompt_log: What the worker has now been sent, if that has changed.
    """

    goes_on: bool = False
    told: list[str] = field(default_factory=list)
    prompt_log: PromptLog | None = None


class Turn(Protocol):
    """The right to write in one scope, and to some records. It ends once its taker and all who kept it release it."""

    def keep(self) -> None: ...

    def release(self) -> None: ...

    def record(self, write: Callable[[], object]) -> None:
        """Write to the ledger now, or as soon as the database is back. The turn lasts until then."""


class Ledger(Protocol):
    """The part of the ledger that a running request uses."""

    def open_review(self, review: Review, reply: Reply) -> None: ...

    def review(self, review_id: str) -> Review: ...

    def reviews_for(self, thread_id: str, request_id: str) -> Sequence[Review]:
        """The thread's unfinished reviews, and those that the request has opened or answered."""

    def waiting_actions(self, scope: Scope) -> Sequence[Review]:
        """The scope's open reviews of actions that wait for an operator, on any thread."""

    def add_later(self, review_id: str, message: str, doubtful: bool) -> Review:
        """Add a customer's message to an open review, and give the review. Raises `ConflictError` if it is not open."""

    def note_early(self, scope: Scope, request_id: str) -> None:
        """The request is older than the next reply, even if it is sent again after that."""

    def refusals(self, thread_id: str) -> Sequence[Review]:
        """The thread's reviews of actions that were rejected or edited."""

    def add_settled(self, review: Review, record: Record | None = None) -> None:
        """Store a review that nobody had to wait for."""

    def settle(self, settled: Review, record: Record | None = None) -> None:
        """Close an open review. Of several at once, one wins and the others raise.

        With no settlement nobody decided, so no request carries on, and the feed gets its `reply` at once.
        """

    def finish_review(self, review_id: str, reply: Reply) -> bool:
        """Record the reply that followed a settlement. False: another run has, so this one's is not on the feed."""

    def approvals(self, thread_id: str, request_id: str, call_hash: str) -> Sequence[Review]: ...

    def effects(self, call_hash: str) -> Sequence[Effect]:
        """Earlier attempts at this call. One whose process died is `unknown`."""

    def effects_near(self, scope: Scope, thread_id: str, call: Call | None = None) -> Sequence[Effect]:
        """The scope's effects that bear on a call: those that it repeats, the thread's, and any unsettled or untold."""

    def unknown_effects(self) -> Sequence[Effect]:
        """The effects of every scope whose fate is unknown."""

    def prompt_log(self, scope: Scope, thread_id: str) -> PromptLog:
        """What the thread's worker has been sent. It is empty for a new thread."""

    def drop_prompt_logs(self, scope: Scope | None) -> None:
        """Drop a scope's logs, which may hold a memory that is forgotten."""

    def queue(self, scope: Scope, note: Note) -> None:
        """Put a note in the outbox, from which it reaches memory."""

    def record(self, *records: Record) -> None:
        """Append to the audit log, in one transaction."""

    def denials(self, agent: str, tool: str, scope: Scope | None, since: datetime, most: int) -> Sequence[Entry]: ...

    def permit(self, effect: Effect) -> None: ...

    def take_turn(self, scope: Scope, seconds: float, records: Sequence[str] = ()) -> AbstractContextManager[Turn]:
        """Raises `ConflictError` while a write of the scope, or on one of the records, can still be running.

        A tool has `seconds`.
        """

    def end_turn(self, effect: Effect) -> None:
        """Stop waiting for a tool that hangs."""

    def claim(self, effect: Effect, now: datetime, turn: Turn) -> bool:
        """Turn a live permission for this record version into a running effect, for one caller only."""

    def conclude(self, effect: Effect, outcome: Note | None, *, first_hand: bool = False) -> None:
        """Record an effect's fate, and queue its outcome for memory in the same transaction.

        Only the tool's own result is `first_hand`, and only that corrects a fate which is already on record.
        """
