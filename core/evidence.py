"""What goes into memory, what comes out, and the snapshot that one request works from."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field

from hindgate.core.actions import Call
from hindgate.core.note_keys import SIDE
from hindgate.core.text.sentences import sentences
from hindgate.core.values import Frozen, Name, Time, Words, digest

Kind = Literal["fact", "constraint", "decision", "outcome"]
Status = Literal["stated", "proposed", "approved", "executed", "failed"]
RecallStatus = Literal["found", "empty", "no_bank", "off"]
CUSTOMER = "customer"
"""The `source` of a note in a customer's own words, which prove no approval or entitlement."""
COMPANY = "company"
"""The side of an imported message whose speaker is trusted."""


class Note(Frozen):
    """One document to remember.

    Args:
        document_id: Using an id again replaces its document.
        kind: A `constraint` is a standing rule, which is recalled whatever the message.
        at: When it happened. Default: now.
        supersedes: The id of a document that this one outdates.
        entities: Names that link it to other memories.
        data: Fields of your own, which come back with its facts.
    """

    text: Words = Field(max_length=100_000)
    document_id: Name | None = None
    kind: Kind = "fact"
    at: Time | None = None
    source: Name = "user"
    status: Status | None = None
    supersedes: Name | None = None
    entities: tuple[Name, ...] = ()
    tags: tuple[Name, ...] = ()
    data: dict[str, str] = {}


class Stored(Frozen):
    """What storing one note did. `facts` counts the memories that it was split into."""

    document_id: str
    kind: Kind
    at: Time
    facts: int


class Step(Frozen):
    """A fact that the walk passed through, and the name by which it led on."""

    document_id: str
    text: str
    score: float
    entity: str


class Fact(Frozen):
    """One recalled memory, with the fields of its `Note`. `id` is the label that drafts cite, given by `Snapshot.of`.

    `scores` say how well it matched, and `path` holds the facts that led to it if search alone did not find it.
    `knowledge` names the shared knowledge that it comes from, and is None for the scope's own.
    """

    id: str = ""
    text: str
    document_id: str = ""
    kind: Kind = "fact"
    at: Time | None = None
    source: str = ""
    status: Status = "stated"
    supersedes: str | None = None
    superseded_by: str | None = None
    entities: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    data: dict[str, str] = {}
    scores: dict[str, float] = {}
    path: tuple[Step, ...] = ()
    knowledge: str | None = None

    @property
    def key(self) -> tuple[str, str]:
        """Identifies the fact across reads; a document may have become several."""
        return self.document_id, self.text

    @property
    def by_customer(self) -> bool:
        """Whether these are the customer's own words, said to the agent or imported."""
        return CUSTOMER in (self.source, self.data.get(SIDE))

    @property
    def is_hearsay(self) -> bool:
        """Whether the customer said it, or a speaker in an import who is not known to speak for the company."""
        return self.by_customer or self.data.get(SIDE, COMPANY) != COMPANY


class Page(Frozen):
    """Some of a scope's memories, newest first. `next` is the offset of the following page, or None on the last."""

    facts: tuple[Fact, ...]
    next: int | None = None


class Snapshot(Frozen):
    """Memory as one request sees it, read once. `omitted` counts standing constraints that did not fit."""

    status: RecallStatus
    facts: tuple[Fact, ...]
    digest: str
    omitted: int = 0

    @classmethod
    def of(cls, facts: Iterable[Fact], when_none: RecallStatus = "empty", omitted: int = 0) -> Self:
        """Label the facts m1, m2, ... in order. `when_none` is the status if there are none."""
        labelled = tuple(fact.model_copy(update={"id": f"m{n}"}) for n, fact in enumerate(facts, 1))
        status = "found" if labelled else when_none
        content = [(f.id, f.text, f.document_id, f.kind, f.at, f.status, f.superseded_by) for f in labelled]
        return cls(status=status, facts=labelled, digest=digest(status, content), omitted=omitted)


class Evidence(Frozen):
    """One item as the worker and the judge read it.

    Its id says what it is: `m1` a memory, `s1` instructions, `d1` today's date, `t1` a tool's result from an earlier
    turn, `o1` one from this request, `u1` the user's words. A result has its `call`, and `write` says whether that
    tool changes things (None: no policy says). Its `status` is `executed`, `failed`, or `unknown` if it may have run.
    One that is executed but `unclear` does not show that anything was done.

    A memory may be in the customer's `own_words`. Its text has dates in place of the phrases that have `lapsed`, such
    as the "tomorrow" of a note from last month.
    """

    id: str
    text: str
    origin: Literal["memory", "tool", "user", "instructions", "clock"] = "memory"
    kind: Kind = "fact"
    at: Time | None = None
    status: Status | Literal["unknown"] = "stated"
    document_id: str | None = None
    superseded_by: str | None = None
    conflicts_with: str | None = None
    instructs: bool = False
    call: Call | None = None
    write: bool | None = None
    unclear: bool = False
    own_words: bool = False
    imported: bool = False  # own words from a file, which no judge has read for claims to an entitlement
    speaker: str = ""  # who a memory's "I" is
    lapsed: tuple[str, ...] = ()

    @property
    def succeeded(self) -> bool:
        """Whether it is the result of a call that did what it was for."""
        return self.status == "executed" and not self.unclear

    @property
    def is_hearsay(self) -> bool:
        """Whether only the customer says so, now or in an earlier conversation."""
        return self.origin == "user" or self.own_words


def without_questions(item: Evidence) -> Evidence:
    """Of the user's words, only those that tell. Any other item as it is."""
    if item.origin != "user":
        return item
    return item.model_copy(update={"text": " ".join(s for s in sentences(item.text) if not s.endswith("?"))})


class Ruling(Frozen):
    """Two memories disagree. `winner` is None when precedence cannot choose."""

    between: tuple[str, str]
    winner: str | None


class Citation(Frozen):
    """One source of a reply. `covers` holds the sentences that it backs, as the reply has them without marks.

    For shared knowledge, `knowledge` is its name and `source` that of the note.
    """

    id: str
    document_id: str | None = None
    covers: tuple[str, ...] = ()
    knowledge: str | None = None
    source: str | None = None
