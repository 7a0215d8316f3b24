"""The `clarify` node: ask the customer for what is missing."""

from hindgate.core.case import Case
from hindgate.core.evidence import Citation
from hindgate.nodes.node import Changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.replies.delivery import send
from hindgate.nodes.run import Run
from hindgate.policies.actions import receipts
from hindgate.policies.replies import reply_text


async def clarify(case: Case, run: Run, parts: Parts) -> Changes:
    """Send a reply that asks for more, or that says an operator has rejected the question or draft."""
    wording = parts.policy.wording_for(case.request)
    citations: tuple[Citation, ...] = ()
    if case.settled in (("draft", "rejected"), ("question", "rejected")):
        text = receipts.prepend_receipt(wording.rejected, case, wording)
    else:
        text, citations = reply_text.clarification(case, wording)
    reply = reply_text.build_reply(case, "clarify", text, parts.policy, citations=citations)
    return await send(reply, case, run, parts)
