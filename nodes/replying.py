"""The one place where text reaches the customer."""

import uuid

from langchain_core.messages import AIMessage

from hindgate.core.case import Case, Outcome, Reply
from hindgate.core.evidence import Citation
from hindgate.core.state import State, case_of
from hindgate.nodes.parts import Parts
from hindgate.policies import threads


def reply_to(
    case: Case, outcome: Outcome, text: str, review_id: str | None = None, citations: tuple[Citation, ...] = ()
) -> Reply:
    return Reply(
        request_id=case.request.id,
        thread_id=case.request.thread_id,
        outcome=outcome,
        text=text,
        review_id=review_id,
        citations=citations,
    )


def send(reply: Reply, state: State, parts: Parts) -> State:
    """Set the outputs. If a settlement led here, the feed now carries the reply too."""
    if state["review_id"] and state["settled"]:
        parts.ledger.finish_review(state["review_id"], reply)
    id = uuid.uuid4().hex
    return {
        "outcome": reply.outcome,
        "text": reply.text,
        "citations": list(reply.citations),
        "review_id": reply.review_id,
        "settled": None,
        "messages": [AIMessage(reply.text, id=id)],
        "conversation": threads.with_reply(state.get("conversation", []), case_of(state), reply, id),
        "resumed": None,
    }
