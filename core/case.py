"""Everything known about one request. Policies decide from it, and a review stores it to continue later."""

from typing import Literal

from pydantic import Field

from hindgate.core.actions import Action, CallReport, Result
from hindgate.core.conversation import Message
from hindgate.core.evidence import Citation, Ruling, Snapshot
from hindgate.core.judging import Decision
from hindgate.core.values import Frozen, Name, Scope, Time, Turn

Outcome = Literal["answered", "clarify", "confirm", "review", "error"]


class Context(Frozen):
    """What calling code says about a request. Thresholds belong in the policy, out of callers' reach.

    Args:
        user: Who is asking. With `project`, it picks the memory and the records that the request may touch.
        agent: The role in the policy whose instructions the worker gets.
        memory: Whether to read memory.
        judge: Whether to consult the judge. The checks in code run either way.
        request_id: Names the request, so that sending it again carries on from the first attempt.
    """

    user: Name
    project: Name = "default"
    agent: Name = "assistant"
    memory: bool = True
    judge: bool = True
    request_id: Name | None = None

    @property
    def scope(self) -> Scope:
        return Scope(user=self.user, project=self.project)


class Request(Frozen):
    """The message being answered, and what the worker is shown beside it. A settled review continues the same request.

    `instructions` are the role's, then the system messages of calling code. `results` are the thread's earlier tool
    results, oldest first. `truncated` says that the thread has dropped its oldest turns. The next reply tells of the
    proposals that the message has voided, which are `dropped`, and carries an operator's `shared_note`. A request
    that was made `in_middleware` is carried on by that agent, and not by our graph. `learns` says that what the
    customer tells is kept, and `forgot` that their message had something removed from memory.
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
    previous: Time | None = None  # when the thread's last request was made
    truncated: bool = False
    dropped: tuple[CallReport, ...] = ()
    shared_note: str = ""
    in_middleware: bool = False
    learns: bool = False
    forgot: bool = False


class Case(Frozen):
    """`conversation` is the thread as the request found it. `written` is the worker's calls since, and its last draft.

    Only the worker reads those two. The fields after them belong to one run, and are not stored with a review.
    """

    request: Request
    evidence: Snapshot
    rulings: tuple[Ruling, ...] = ()
    actions: tuple[Action, ...] = ()
    draft: str | None = None
    drafts: tuple[str, ...] = ()
    decisions: tuple[Decision, ...] = ()
    conversation: tuple[Message, ...] = ()
    written: tuple[Message, ...] = ()

    outcome: Outcome | None = Field(default=None, exclude=True)  # set once there is a reply
    review_id: str | None = Field(default=None, exclude=True)  # the review that the run continues, or has opened
    settled: tuple[str, str] | None = Field(default=None, exclude=True)  # its kind and status
    failure: str = Field(default="", exclude=True)  # what failed, when the reply is to be a receipt
    worker_ms: float = Field(default=0.0, exclude=True)
    worker_tokens: int = Field(default=0, exclude=True)

    @property
    def current_action(self) -> Action | None:
        """Calls are handled in order: this is the first that has no result yet."""
        return next((action for action in self.actions if action.status in ("proposed", "unknown")), None)


class Reply(Frozen):
    """All that a customer may see. `calls` says what became of each tool call of the request, in order."""

    request_id: str
    thread_id: str
    outcome: Outcome
    text: str
    review_id: str | None = None
    citations: tuple[Citation, ...] = ()
    calls: tuple[CallReport, ...] = ()
