"""The one place where text reaches the customer."""

import uuid

from langchain_core.messages import AIMessage

from hindgate.core.case import Reply
from hindgate.core.state import State, case_of
from hindgate.nodes.shared.run import Parts, Run
from hindgate.policies.actions import receipts
from hindgate.policies.answers import threads


def send(reply: Reply, state: State, run: Run, parts: Parts) -> State:
    """Set the outputs. If a settlement led here, the feed now carries the reply too."""
    if not (state["review_id"] and state["settled"]) or parts.ledger.finish_review(state["review_id"], reply):
        run.hold.told += receipts.keys(reply)
    id = uuid.uuid4().hex
    return {
        "outcome": reply.outcome,
        "text": reply.text,
        "citations": list(reply.citations),
        "calls": list(reply.calls),
        "review_id": reply.review_id,
        "settled": None,
        "messages": [AIMessage(reply.text, id=id)],
        "conversation": threads.with_reply(state.get("conversation", []), case_of(state), reply, id),
        "resumed": None,
    }
