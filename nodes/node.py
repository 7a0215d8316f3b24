"""What a node is: an async function from the case, the run and the parts to what it has changed."""

from collections.abc import Awaitable, Callable
from typing import TypedDict

from hindgate.core.actions import Action
from hindgate.core.case import Case, Reply, Request
from hindgate.core.conversation import Message
from hindgate.core.evidence import Ruling, Snapshot
from hindgate.core.judging import Decision
from hindgate.core.reviews import Review
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run


class Changes(TypedDict, total=False):
    """What a node gives back. Most keys are the fields of the `Case` that it has changed."""

    request: Request
    evidence: Snapshot
    rulings: tuple[Ruling, ...]
    actions: tuple[Action, ...]
    draft: str
    drafts: tuple[str, ...]
    sent_chars: int
    decisions: tuple[Decision, ...]
    written: tuple[Message, ...]
    failure: str
    worker_ms: float
    worker_tokens: int

    case: Case  # takes the place of the whole case
    reply: Reply  # for the customer
    waits_for: Review  # call the node again once a person has settled this


Node = Callable[[Case, Run, Parts], Awaitable[Changes]]


def with_changes(case: Case, changes: Changes) -> Case:
    """Return the case as it is after a node's changes."""
    fields = {name: value for name, value in changes.items() if name in Case.model_fields}
    return changes.get("case", case).model_copy(update=fields)
