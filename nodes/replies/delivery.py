"""The one place where a reply leaves the nodes."""

from hindgate.core.case import Case, Reply
from hindgate.core.runtime.waiting import sql
from hindgate.nodes.run import Changes, Parts, Run
from hindgate.policies.actions import receipts


async def send(reply: Reply, case: Case, run: Run, parts: Parts) -> Changes:
    """If a settlement led here, the feed now carries the reply too."""
    if not (case.review_id and case.settled) or await sql(parts.ledger.finish_review, case.review_id, reply):
        run.hold.told += receipts.keys(reply)
    return {"reply": reply}
