"""Where the outside world begins. Implement `Memory` or `Judge` to bring your own."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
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
from hindgate.core.proposals import Proposal, WriteReport
from hindgate.core.reviews import Effect, Review
from hindgate.core.streaming import LiveDraft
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
        """Return the facts for `query`, best first, or None if the scope has no bank.

        With `tags`, return only facts that carry one of them.
        """

    def listing(self, scope: Scope, tags: Sequence[str], *, limit: int | None = None) -> Sequence[Fact]:
        """Return every fact that carries one of the tags, newest first, up to `limit`."""

    def neighbours(
        self, scope: Scope, facts: Sequence[Fact], most: int, until: datetime | None
    ) -> Mapping[str, Sequence[Fact]]:
        """Return, for each entity that these facts name, all the facts up to `until` that name it.

        An entity that more than `most` facts name is left out.
        """

    def retain(self, scope: Scope, notes: Sequence[Note]) -> Sequence[Stored]:
        """Store notes, and return what each became.

        Each note has `document_id`, `at` and `status`. One with a known id replaces that document.
        """

    def forget(self, scope: Scope, document_id: str | None = None) -> bool:
        """Remove a document, or with no id the whole scope. Return whether there was one to remove."""


class Outbox(Protocol):
    """Carries queued notes from the ledger to memory."""

    def deliver_all(self, scope: Scope) -> None:
        """Deliver all of a scope's queued notes now, or raise. Call it before reading or changing its memory."""


class Judge(Protocol):
    """Answers the narrow questions of `Question`.

    It is asked the first six kinds, in one call for each stage, and a small built-in model says what
    each sentence is. It is also asked each kind that its attribute `kinds` lists. With `role` among
    them, review takes two calls: one for the roles, and one for what each role needs.
    """

    @property
    def name(self) -> str:
        """The name that selects this judge's thresholds, `[judges.NAME]`, in the policy."""

    def assess(self, inquiry: Inquiry) -> Assessment | Awaitable[Assessment]:
        """Return one answer for each of the inquiry's questions, in order. An error never counts as a yes.

        It may be `async`. A plain method is called in a thread, and by several requests at once.
        """


@runtime_checkable
class DraftReader(Protocol):
    """A judge that reviews a whole draft in one call, as a chat model can."""

    def read_draft(self, submission: Submission) -> Report | Awaitable[Report]:
        """Return a finding for each of the submission's sentences. Raise if the judge does not give them."""


@runtime_checkable
class WriteReader(Protocol):
    """A judge that reads a proposed write against the instructions in one call, as a chat model can."""

    def read_write(self, proposal: Proposal) -> WriteReport | Awaitable[WriteReport]:
        """Return what is wrong with the write, and an answer to each question. Raise on a failure."""


class Brief(Frozen):
    """What the worker is asked to do.

    Attributes:
        wants_advice: The message asks for advice. This picks the small local worker's examples.
        conversation: The thread so far, with `message` and this request's calls.
        truncated: The conversation's oldest turns are missing.
        private_notes: A tool's result has an operator's note.
        confidential_fields: The fields of results whose values the customer may not be told.
        rejected: For a revision, the draft that did not pass.
        objections: For a revision, what was wrong with that draft.
        prompt_log: What the worker was sent before, which the next prompt must extend.
        bare_answers: The customer's messages that say nothing but yes or no.
        sent: The start of the reply, which has been streamed to the customer already.
    """

    instructions: str
    message: str
    evidence: tuple[Evidence, ...]
    wants_advice: bool
    conversation: tuple[Message, ...] = ()
    truncated: bool = False
    private_notes: bool = False
    confidential_fields: tuple[str, ...] = ()
    tools: tuple[dict[str, Any], ...] = ()
    rejected: Message | None = None
    objections: tuple[str, ...] = ()
    prompt_log: PromptLog = PromptLog()
    bare_answers: tuple[str, ...] = ()
    sent: str = ""


class Work(Frozen):
    """What the worker wrote: a draft, or tool calls. `prompt_log` is the brief's, with this prompt added."""

    message: Message
    tokens: int = 0
    prompt_log: PromptLog | None = None

    @property
    def draft(self) -> str | None:
        """The message's text, or None if the worker wrote calls."""
        return None if self.message.calls else self.message.text


class Attempt(Frozen):
    """How one run of a tool ended.

    Attributes:
        done: The tool has returned, and `result` says the rest. If not, it reported an error or paused.
        sure: The error shows that nothing was changed. An MCP error does not, as it may follow a commit.
        paused: It stopped at an interrupt of its own, and starts again when that is resumed.
        question: Why it is paused, unless its own agent will put that to the caller.
    """

    done: bool
    result: str
    sure: bool = True
    paused: bool = False
    question: ToolQuestion | None = None


class Worker(Protocol):
    """The chat model that writes drafts and proposes tool calls."""

    def work(self, brief: Brief) -> Work | Awaitable[Work]:
        """Return a draft or tool calls for the brief."""


@dataclass(frozen=True)
class Writing:
    """A call of the worker that is under way: its draft so far, and what it will return."""

    live: LiveDraft
    work: Future[Work]

    def stop(self) -> None:
        """Stop the model, if it is still writing."""
        self.live.abandon()
        self.work.cancel()


@runtime_checkable
class StreamingWorker(Worker, Protocol):
    """A worker whose draft can be read while it is written."""

    def stream(self, brief: Brief, live: LiveDraft) -> Work | Awaitable[Work]:
        """Return what `work` would, and write the draft to `live` as it grows."""

    async def instructions_sent(self) -> tuple[str, ...]:
        """Return the instructions under which the model is writing, or () if they are the brief's."""


class Tools(Protocol):
    """The user's tools, as the gate sees them."""

    @property
    def schemas(self) -> Mapping[str, dict[str, Any]]:
        """Each tool's schema by its name, in OpenAI's form, without the arguments that hindgate supplies."""

    def parameters(self, name: str) -> Json:
        """Return the JSON Schema of a tool's arguments, with their titles, to word a call from."""

    def problem(self, call: Call, user: str) -> str | None:
        """Return why the call's arguments do not fit the tool's schema, or None if they fit."""

    def completed(self, call: Call, user: str) -> Call:
        """Return the call with the arguments that the tool will get, after its schema's validators and defaults."""

    def run(self, call: Call, hidden: Json) -> Attempt | Awaitable[Attempt]:
        """Run a call, and return how it ended. Raise if its fate is unknown.

        `hidden` has the arguments that hindgate supplies, such as the idempotency key.
        """

    def reconciler(self, name: str) -> Callable[[str], Any] | None:
        """Return the tool's hook for finding out whether a write ran, or None if it has none.

        The hook takes an idempotency key, and gives that run's result, or None if it never ran.
        """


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

    def keep(self) -> None:
        """Make the turn last until one more `release`."""

    def release(self) -> None:
        """Give up one share of the turn. The last one ends it."""

    def record(self, write: Callable[[], object]) -> None:
        """Make a write to the ledger now, or as soon as the database is back. The turn lasts until then."""


class Ledger(Protocol):
    """The part of the ledger that a running request uses."""

    def open_review(self, review: Review, reply: Reply) -> None:
        """Store a new review, with the reply that tells the customer of it. A known id changes nothing."""

    def review(self, review_id: str) -> Review:
        """Return the review with this id. Raise `NotFoundError` if there is none."""

    def reviews_for(self, thread_id: str, request_id: str) -> Sequence[Review]:
        """Return the thread's unfinished reviews, and those that the request has opened or answered."""

    def waiting_actions(self, scope: Scope) -> Sequence[Review]:
        """Return the scope's open reviews of actions that wait for an operator, on any thread."""

    def add_later(self, review_id: str, message: str, doubtful: bool) -> Review:
        """Add a customer's message to a review, and return the review. Raise `ConflictError` if it is not open.

        A `doubtful` message may take the review's action back.
        """

    def note_crossed_reply(self, scope: Scope, request_id: str) -> None:
        """Record that a request came before its thread's next reply, so that it is no answer to that when resent."""

    def refusals(self, thread_id: str) -> Sequence[Review]:
        """Return the thread's reviews of actions that were rejected or edited."""

    def add_settled(self, review: Review, record: Record | None = None) -> None:
        """Store a review that nobody had to wait for, with any audit record."""

    def settle(self, settled: Review, record: Record | None = None) -> None:
        """Close an open review, and store any audit record. Of several at once, one wins and the others raise.

        With no settlement nobody decided, so no request carries on, and the feed gets its `reply` at once.
        """

    def finish_review(self, review_id: str, reply: Reply) -> bool:
        """Record the reply that followed a settlement, for the feed. Return False if another run already has."""

    def request_reviews(self, thread_id: str, request_id: str) -> Sequence[Review]:
        """Return every review that one request of the thread has had, oldest first."""

    def effects(self, call_hash: str) -> Sequence[Effect]:
        """Return the earlier attempts at the call with this hash. One whose process died is `unknown`."""

    def effects_near(self, scope: Scope, thread_id: str, call: Call | None = None) -> Sequence[Effect]:
        """Return the scope's effects that are on this thread, unsettled, not yet reported, or repeated by `call`."""

    def unknown_effects(self) -> Sequence[Effect]:
        """Return the writes of every scope that may or may not have run."""

    def prompt_log(self, scope: Scope, thread_id: str) -> PromptLog:
        """Return what the thread's worker has been sent. It is empty for a new thread."""

    def drop_prompt_logs(self, scope: Scope | None) -> None:
        """Drop a scope's prompt logs, which may hold a memory that is forgotten. With None, drop everyone's."""

    def queue(self, scope: Scope, note: Note) -> None:
        """Put a note in the outbox, from which it reaches memory."""

    def record(self, *records: Record) -> None:
        """Append records to the audit log, in one transaction."""

    def denials(self, agent: str, tool: str, scope: Scope | None, since: datetime, most: int) -> Sequence[Entry]:
        """Return up to `most` of the latest audit entries that denied this agent the tool.

        With a scope, only its own count, and those recorded from outside the graph.
        """

    def permit(self, effect: Effect) -> None:
        """Store the permission for a write, or renew an unused one. A write that has started is left as it is."""

    def take_turn(self, scope: Scope, seconds: float, records: Sequence[str] = ()) -> AbstractContextManager[Turn]:
        """Return a lock on writing in the scope and to the named records, for a tool that may take `seconds`.

        Entering it raises `ConflictError` while another such write can still be running.
        """

    def end_turn(self, effect: Effect) -> None:
        """Free the turn that a write holds, so that others stop waiting for a tool that hangs."""

    def claim(self, effect: Effect, now: datetime, turn: Turn) -> bool:
        """Mark a permitted write as running, and return True to the one caller who may run it.

        Return False if the permission is used, has expired, or is for another version of the record.
        """

    def conclude(self, effect: Effect, outcome: Note | None, *, first_hand: bool = False) -> None:
        """Record an effect's fate, and queue its outcome for memory in the same transaction.

        Only the tool's own result is `first_hand`, and only that corrects a fate which is already on record.
        """
