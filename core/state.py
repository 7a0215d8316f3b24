"""Graph state. It is a working area and a trace; permission to act is never read from it."""

from typing import Annotated

from langchain_core.messages import AnyMessage
from langgraph.graph.message import add_messages
from typing_extensions import TypedDict

from hindgate.core.actions import Action, CallReport
from hindgate.core.case import Case, Outcome, Request
from hindgate.core.conversation import Message
from hindgate.core.evidence import Citation, Ruling, Snapshot
from hindgate.core.judging import Decision

STATE_FORMAT = 2


class Input(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


class State(TypedDict, total=False):
    format: int
    messages: Annotated[list[AnyMessage], add_messages]

    # `messages` with all that customers do not see, and whether its oldest turns have been dropped.
    conversation: list[Message]
    truncated: bool

    # The case, which `intake` resets for each request.
    request: Request
    evidence: Snapshot
    rulings: list[Ruling]
    actions: list[Action]
    draft: str | None
    drafts: list[str]
    decisions: list[Decision]
    written: list[Message]
    resumed: list[Message] | None  # the conversation of a case from a review, since the thread may have moved on

    # The reply.
    outcome: Outcome | None
    text: str
    citations: list[Citation]
    calls: list[CallReport]
    review_id: str | None

    # The review that this run continues, and how a person settled it.
    settled: tuple[str, str] | None
    failure: str  # what failed, when the reply is a receipt
    worker_ms: float
    worker_tokens: int


def case_of(state: State) -> Case:
    fields = {name: value for name, value in state.items() if name in Case.model_fields}
    resumed = state.get("resumed")
    return Case.model_validate(fields if resumed is None else {**fields, "conversation": resumed})


def state_of(case: Case) -> State:
    return State(
        request=case.request,
        evidence=case.evidence,
        rulings=list(case.rulings),
        actions=list(case.actions),
        draft=case.draft,
        drafts=list(case.drafts),
        decisions=list(case.decisions),
        written=list(case.written),
        resumed=list(case.conversation),
    )
