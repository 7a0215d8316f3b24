"""Reviews and effects: the ledger's entries, which outlive any process or checkpoint."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, NonNegativeInt, PositiveInt, model_validator

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case, Reply
from hindgate.core.values import Actor, Frozen, Scope, Time, Words

TIMED_OUT = "The tool gave no reply in time, and may yet finish."
UNCLEAR = "unclear result"
"""The `error` of an effect whose tool returned something that is neither a success nor a failure."""
_MOST_LATER_MESSAGES = 20

ReviewKind = Literal["question", "draft", "confirm", "action", "effect"]
ReviewStatus = Literal["open", "approved", "edited", "rejected", "void", "expired"]
_CallNumber = Annotated[PositiveInt, Field(strict=True)]  # so that a checkbox's `true` is not call 1
_STATUS_AFTER: dict[str, ReviewStatus] = {"approve": "approved", "edit": "edited", "reject": "rejected"}


class Settlement(Frozen):
    """A person's decision. An edit gives new `text` for a draft, or new `args` for an action.

    `message` is a note for the record and the worker. The customer is sent it only with `share`.
    `seen` is the `number` of the last of the review's `later` messages that the operator has read.
    `answer` goes with an approval, when a tool has asked a question: it is what the tool's `interrupt` returns.

    Of a proposal with several calls, an approval or a rejection is for all, and an edit is for the first.
    An approval with `only` is for the calls with those numbers, from 1, and declines the others.
    `each` has a decision for each call, in order. A call that gets no decision is asked about again.
    """

    type: Literal["approve", "edit", "reject"]
    text: Words | None = None
    args: dict[str, Any] | None = None
    message: Words | None = None
    share: bool = False
    seen: NonNegativeInt | None = None
    answer: JsonValue = Field(default=None, exclude_if=lambda answer: answer is None)
    only: tuple[_CallNumber, ...] | None = Field(default=None, min_length=1, exclude_if=lambda only: only is None)
    each: tuple["Settlement", ...] = Field(default=(), exclude_if=lambda each: not each)

    @model_validator(mode="after")
    def _check_fields_fit_type(self) -> Self:
        """Raise `ValueError` if the decision has fields that do not go with its type."""
        changes = [change for change in (self.text, self.args) if change is not None]
        expected_count = 1 if self.type == "edit" else 0
        if len(changes) != expected_count:
            raise ValueError("an edit takes either text or args, and other decisions take neither")
        if self.answer is not None and self.type != "approve":
            raise ValueError("only an approval takes an answer")
        if self.only and (self.type != "approve" or self.each):
            raise ValueError("`only` goes with a plain approval")
        if any(decision.only or decision.each or decision.text for decision in self.each):
            raise ValueError("a decision in `each` is for one call, and takes no `only`, `each` or `text`")
        if self.each and self.type != _type_for_all(self.each):
            raise ValueError("with `each`, the type is reject if every decision is, and otherwise approve")
        return self

    @classmethod
    def of_each(cls, decisions: Sequence["Settlement"]) -> Self:
        """Return the settlement that decides a proposal's calls one by one."""
        return cls(type=_type_for_all(decisions), each=tuple(decisions))

    @property
    def status(self) -> ReviewStatus:
        """The status that this decision gives a review."""
        return _STATUS_AFTER[self.type]

    def for_call(self, number: int) -> "Settlement | None":
        """Return the decision on one of a proposal's calls, counted from 1, or None if there is none."""
        if self.each:
            return self.each[number - 1] if number <= len(self.each) else None
        if self.only:
            return Settlement(type="approve" if number in self.only else "reject", message=self.message)
        return None if self.type == "edit" and number > 1 else self


def _type_for_all(decisions: Sequence[Settlement]) -> Literal["approve", "reject"]:
    return "reject" if all(decision.type == "reject" for decision in decisions) else "approve"


class LaterMessage(Frozen):
    """What a customer wrote while their action waited for an operator. One that is `doubtful` may take it back."""

    number: int
    text: str
    doubtful: bool


class Review(Frozen):
    """Something that waits for a person.

    question  the preflight stopped, and there is no draft     an operator settles it
    draft     a withheld draft                                 an operator
    confirm   proposed actions, or a tool's question           the customer
    action    a proposed action                                an operator
    effect    an action that may or may not have run           an operator

    A customer who typed their decision did so in the request `answered_by`, with the words `answer`.
    `later` has their last messages since an action began to wait for an operator, oldest first.
    An approval holds for the call with `call_hash`, and for that `version` of its record.
    `actor` made the `settlement`, and `reply` is what the customer was told after it.
    """

    id: str
    kind: ReviewKind
    scope: Scope
    case: Case
    reasons: tuple[str, ...]
    opened_at: Time
    expires_at: Time
    call_hash: str = ""
    version: str = ""
    status: ReviewStatus = "open"
    settlement: Settlement | None = None
    actor: Actor | None = None
    reply: Reply | None = None
    answered_by: str | None = None
    answer: str = ""
    later: tuple[LaterMessage, ...] = ()

    @property
    def action(self) -> Action | None:
        """The first action that waits, or None if the review is of a question or a draft."""
        return self.case.current_action

    @property
    def actions(self) -> tuple[Action, ...]:
        """Every action that the review is of. Only a proposal to the customer may have several."""
        return self.case.held_actions

    def with_later(self, text: str, doubtful: bool) -> "Review":
        """Return the review with one more message that the customer wrote while it waited.

        A `doubtful` message may take the review's action back. When there are too many, the oldest
        that is not doubtful goes, or else the oldest of all.
        """
        number = self.later[-1].number + 1 if self.later else 1
        kept = list(self.later)
        if len(kept) >= _MOST_LATER_MESSAGES:
            kept.remove(min(kept, key=lambda message: message.doubtful))
        kept.append(LaterMessage(number=number, text=text, doubtful=doubtful))
        return self.model_copy(update={"later": tuple(kept)})


class Event(Frozen):
    """An entry of the review feed. `reply` is what the customer should now be told."""

    id: int
    type: Literal["opened", "settled"]
    at: Time
    review_id: str
    status: ReviewStatus
    scope: Scope
    thread_id: str
    reply: Reply | None = None


class Effect(Frozen):
    """The permission for one write, and then its fate. `key` is the tool's idempotency key.

    Attributes:
        version: That of the record on which the write was checked.
        expires_at: When the permission runs out, if it is not used.
        retain: A note of the outcome is to go to memory.
        error: The kind of error that left the fate unknown.
        untold: It ran, and the customer has not heard so.
        records: The names by which the writes of other users know the same record.
        language: That of its request, for a receipt. None means the policy's own.
        translation: The description in that language, or "" if that reads the same.
    """

    key: str
    scope: Scope
    thread_id: str
    call: Call
    version: str
    description: str
    expires_at: Time
    retain: bool = True
    status: Literal["permitted", "running", "unknown", "executed", "failed"] = "permitted"
    result: str = ""
    request_id: str = ""
    error: str = ""
    untold: bool = False
    records: tuple[str, ...] = ()
    language: str | None = Field(default=None, exclude_if=lambda language: language is None)
    translation: str = Field(default="", exclude_if=lambda text: not text)

    def with_fate(self, status: Literal["executed", "failed", "unknown"], result: str, error: str = "") -> "Effect":
        """Return a copy of the effect that says how its write ended, with `untold` cleared.

        `error` is the kind of error that left the status unknown.
        """
        return self.model_copy(update={"status": status, "result": result, "error": error, "untold": False})
