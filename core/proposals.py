"""What a chat judge is given when it reads a proposed write, and what it gives back."""

from hindgate.core.actions import Call
from hindgate.core.evidence import Evidence
from hindgate.core.findings import Objection
from hindgate.core.judging import Question
from hindgate.core.values import Frozen, Json, Probability, Turn


class Proposal(Frozen):
    """A proposed write with all that the worker saw, for a judge that reads it in one call.

    Attributes:
        instructions: The agent's system prompts.
        conversation: In order, the user's words and the tools' results as evidence, and the agent's
            replies as turns.
        notes: Today's date and the recalled memories.
        record: The call's current record. It is empty if there is none.
        description: What the call does, if the policy has a `describe` for its tool.
        calls_before: The writes that are proposed together with it, and will run first.
        questions: What the judge is to answer besides, each with a chance of yes.
    """

    instructions: tuple[Evidence, ...] = ()
    conversation: tuple[Evidence | Turn, ...] = ()
    notes: tuple[Evidence, ...] = ()
    record: Json = {}
    call: Call
    description: str = ""
    calls_before: tuple[Call, ...] = ()
    questions: tuple[Question, ...] = ()


class WriteReport(Frozen):
    """What a judge made of a proposed write, with the model that read it and what that cost.

    Attributes:
        objections: What it finds wrong. Their quotations have not been checked yet.
        answers: The chance of yes for each of the proposal's questions, in order.
    """

    objections: tuple[Objection, ...]
    answers: tuple[Probability, ...]
    judge: str
    request_id: str | None = None
    tokens: int = 0
