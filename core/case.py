"""A request, everything known about it, and the reply to it."""

import operator
from typing import Literal

from pydantic import Field

from hindgate.core.actions import Action, CallReport, Result
from hindgate.core.conversation import Message
from hindgate.core.evidence import Citation, Ruling, Snapshot
from hindgate.core.judging import Decision
from hindgate.core.languages import Language
from hindgate.core.values import Frozen, Name, Scope, Time, Turn

Outcome = Literal["answered", "clarify", "confirm", "review", "error"]


class Context(Frozen):
    """What calling code says about a request. Thresholds are in the policy, out of callers' reach.

    Attributes:
        user: Who is asking. With `project`, it picks the memory and the records that the request
            may touch.
        agent: The role in the policy whose instructions the worker gets.
        memory: Whether to read memory.
        judge: Whether to consult the judge. The checks in code run either way.
        request_id: Names the request, so that sending it again carries on from the first attempt.
        language: The customer's, such as "es" or "pt-BR". With None, their messages tell.
    """

    user: Name
    project: Name = "default"
    agent: Name = "assistant"
    memory: bool = True
    judge: bool = True
    request_id: Name | None = None
    language: Language | None = Field(default=None, exclude_if=lambda language: language is None)

    @property
    def scope(self) -> Scope:
        return Scope(user=self.user, project=self.project)


class Request(Frozen):
    """The message being answered, and what the worker is shown beside it.

    A settled review continues the same request.

    Attributes:
        dialogue: What the customer and the agent said before the message.
        agent: The role in the policy whose instructions the worker gets.
        memory: Whether to read memory.
        judge: Whether to consult the judge.
        only_act: Calling code has proposed one call, as with `Agent.act`, and no worker takes part.
        instructions: The role's instructions, then the system messages of calling code.
        results: The thread's earlier tool results, oldest first.
        today: When this request was made.
        previous: When the thread's last request was made.
        truncated: The thread has dropped its oldest turns.
        dropped: The proposals that the message has voided, which the next reply tells of.
        shared_note: An operator's message, which the next reply passes on.
        in_middleware: It was made in a host, which carries it on in place of hindgate's own graph.
        learns: What the customer tells is kept in memory.
        forgot: The customer's message had something removed from memory.
        language: The language in which code writes to the customer. None means the policy's own.
    """

    id: str
    thread_id: str
    message: str
    dialogue: tuple[Turn, ...] = ()
    agent: str = "assistant"
    memory: bool = True
    judge: bool = True
    only_act: bool = False
    instructions: tuple[str, ...] = ()
    results: tuple[Result, ...] = ()
    today: Time | None = None
    previous: Time | None = None
    truncated: bool = False
    dropped: tuple[CallReport, ...] = ()
    shared_note: str = ""
    in_middleware: bool = False
    learns: bool = False
    forgot: bool = False
    language: str | None = Field(default=None, exclude_if=lambda language: language is None)


class Case(Frozen):
    """All that is known about one request. Policies decide from it, and a review stores it.

    Only the worker reads `conversation` and `written`. The fields from `outcome` on belong to one
    run, and are not stored with a review.

    Attributes:
        evidence: The snapshot of memory.
        rulings: Which of its memories disagree, and which of them win.
        actions: The request's tool calls, in order.
        draft: The latest draft, or None if there is none.
        drafts: Every draft so far, oldest first.
        sent_chars: How many characters of the draft were streamed to the customer before its review.
        decisions: What each stage of the gate has decided.
        conversation: The thread as the request found it.
        written: The worker's calls since then, and its last draft.
        outcome: How the request ended. None until there is a reply.
        review_id: The review that the run continues, or has opened.
        settled: The kind and the status of the review that the run continues.
        failure: What failed, when the reply is to be a receipt.
        worker_ms: How long the worker has taken, in milliseconds.
        worker_tokens: How many tokens the worker has used.
    """

    request: Request
    evidence: Snapshot
    rulings: tuple[Ruling, ...] = ()
    actions: tuple[Action, ...] = ()
    draft: str | None = None
    drafts: tuple[str, ...] = ()
    sent_chars: int = Field(default=0, exclude_if=operator.not_)
    decisions: tuple[Decision, ...] = ()
    conversation: tuple[Message, ...] = ()
    written: tuple[Message, ...] = ()

    outcome: Outcome | None = Field(default=None, exclude=True)
    review_id: str | None = Field(default=None, exclude=True)
    settled: tuple[str, str] | None = Field(default=None, exclude=True)
    failure: str = Field(default="", exclude=True)
    worker_ms: float = Field(default=0.0, exclude=True)
    worker_tokens: int = Field(default=0, exclude=True)

    @property
    def current_action(self) -> Action | None:
        """Return the first action that is still proposed or in doubt, or None. They go in order."""
        return next((action for action in self.actions if action.status in ("proposed", "unknown")), None)

    @property
    def held_actions(self) -> tuple[Action, ...]:
        """Return the current action, if any, and the later ones that wait for the same yes."""
        current = self.current_action
        if current is None:
            return ()
        later = [action for action in self.actions if action is not current and action.waits_for == "confirm"]
        return (current, *(action for action in later if action.status == "proposed"))


class Reply(Frozen):
    """The answer to a request, with only what a customer may see.

    Attributes:
        review_id: The review that the request waits for, if any.
        calls: What became of each tool call of the request, in order.
    """

    request_id: str
    thread_id: str
    outcome: Outcome
    text: str
    review_id: str | None = None
    citations: tuple[Citation, ...] = ()
    calls: tuple[CallReport, ...] = ()
