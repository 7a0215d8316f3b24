"""The one place where a reply leaves the nodes."""

from hindgate.core.case import Case, Reply
from hindgate.core.runtime.waiting import sql
from hindgate.nodes.node import Changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import receipts
from hindgate.policies.replies import pieces


async def send(reply: Reply, case: Case, run: Run, parts: Parts) -> Changes:
    """Return the changes that end a request with this reply, and note which writes it tells of.

    The reply is made to start with what has been streamed. If the request carried on from a settled
    review, the reply also goes on the events feed.
    """
    reply = pieces.whole_reply(run.sent, reply)
    is_delivered = True
    if case.review_id and case.settled:
        # False if another run has finished the review first, so that the feed has its reply and not this one.
        is_delivered = await sql(parts.ledger.finish_review, case.review_id, reply)
    if is_delivered:
        run.hold.told += receipts.executed_keys(reply)
    return {"reply": reply}
