"""What goes into memory, what comes out, and the snapshot that one request works from."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field

from hindgate.core.actions import Call
from hindgate.core.note_keys import SIDE
from hindgate.core.text.sentences import QUESTION_MARKS, sentences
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

    Attributes:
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
    """What storing one note did.

    Attributes:
        facts: How many memories the note was split into.
    """

    document_id: str
    kind: Kind
    at: Time
    facts: int


class Step(Frozen):
    """A fact that recall passed through on its walk from one memory to related ones.

    Attributes:
        entity: The name by which it led on to the next fact.
    """

    document_id: str
    text: str
    score: float
    entity: str


class Fact(Frozen):
    """One recalled memory, with the fields of its `Note`.

    Attributes:
        id: The label that drafts cite, such as `m1`. `Snapshot.of` gives it.
        scores: How well it matched.
        path: The facts that led to it, if search alone did not find it.
        knowledge: The name of the shared knowledge that it comes from. None for the scope's own.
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
        """Return what identifies the fact across reads.

        One document may have become several facts.
        """
        return self.document_id, self.text

    @property
    def by_customer(self) -> bool:
        """Return whether these are the customer's own words, said to the agent or imported."""
        return CUSTOMER in (self.source, self.data.get(SIDE))

    @property
    def is_hearsay(self) -> bool:
        """Return whether the customer said it, or an imported speaker not known to be staff."""
        return self.by_customer or self.data.get(SIDE, COMPANY) != COMPANY


class Page(Frozen):
    """Some of a scope's memories, newest first.

    Attributes:
        next: The offset of the following page, or None on the last.
    """

    facts: tuple[Fact, ...]
    next: int | None = None


class Snapshot(Frozen):
    """Memory as one request sees it, read once.

    Attributes:
        status: `found`, or why there are no facts: memory is `empty`, has `no_bank`, or is `off`.
        digest: A digest of the status and the facts.
        omitted: How many standing constraints did not fit.
    """

    status: RecallStatus
    facts: tuple[Fact, ...]
    digest: str
    omitted: int = 0

    @classmethod
    def of(cls, facts: Iterable[Fact], when_none: RecallStatus = "empty", omitted: int = 0) -> Self:
        """Return a snapshot of the facts, labelled m1, m2, ... for a draft to cite.

        With no facts, its status is `when_none`. `omitted` counts only the standing constraints
        that did not fit, and no other fact that recall left out.
        """
        labelled = tuple(fact.model_copy(update={"id": f"m{number}"}) for number, fact in enumerate(facts, 1))
        status = "found" if labelled else when_none
        content = [
            (fact.id, fact.text, fact.document_id, fact.kind, fact.at, fact.status, fact.superseded_by)
            for fact in labelled
        ]
        return cls(status=status, facts=labelled, digest=digest(status, content), omitted=omitted)


class Evidence(Frozen):
    """One item of evidence, as the worker and the judge read it.

    Attributes:
        id: Says what it is: `m1` a memory, `s1` instructions, `d1` today's date, `t1` a tool's
            result from an earlier turn, `o1` one from this request, `u1` the user's words.
        status: For a tool's result, `executed`, `failed`, or `unknown` if the call may have run.
        superseded_by: The id of the item that outdates it.
        conflicts_with: The id of a memory that disagrees with it, when neither takes precedence.
        instructs: The memory's text reads as an instruction to the model.
        call: The call whose result it is.
        write: Whether that call's tool changes things. None when no policy says.
        unclear: The call was executed, but its result does not show that anything was done.
        own_words: The memory is in the customer's own words.
        imported: They come from a file, and no judge has read them for claims to an entitlement.
        speaker: Who the memory's "I" is.
        lapsed: The phrases that `text` has dates in place of, such as the "tomorrow" of a note from
            last month.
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
    imported: bool = False
    speaker: str = ""
    lapsed: tuple[str, ...] = ()

    @property
    def succeeded(self) -> bool:
        """Return whether this is the result of a call that did what it was for."""
        return self.status == "executed" and not self.unclear

    @property
    def is_hearsay(self) -> bool:
        """Return whether only the customer says so, now or in an earlier conversation."""
        return self.origin == "user" or self.own_words


def without_questions(item: Evidence) -> Evidence:
    """Return a user's words without their questions, which establish nothing.

    Any other evidence is returned as it is.
    """
    if item.origin != "user":
        return item
    statements = [sentence for sentence in sentences(item.text) if not sentence.endswith(QUESTION_MARKS)]
    return item.model_copy(update={"text": " ".join(statements)})


class Ruling(Frozen):
    """Which of two memories that disagree takes precedence.

    Attributes:
        between: The ids of the two.
        winner: The id of the one that holds, or None when precedence cannot choose.
    """

    between: tuple[str, str]
    winner: str | None


class Citation(Frozen):
    """One source of a reply.

    Attributes:
        id: The evidence's id, such as `m1`.
        covers: The sentences that it backs, as the reply has them without marks.
        knowledge: For shared knowledge, its name.
        source: For shared knowledge, the `source` of the note.
    """

    id: str
    document_id: str | None = None
    covers: tuple[str, ...] = ()
    knowledge: str | None = None
    source: str | None = None
