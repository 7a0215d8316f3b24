"""The `release` node: give the customer the answer."""

from hindgate.core.case import Case
from hindgate.nodes.node import Changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.replies.delivery import send
from hindgate.nodes.run import Run
from hindgate.policies.replies import reply_text
from hindgate.policies.replies.confidential import disclosures


async def release(case: Case, run: Run, parts: Parts) -> Changes:
    """Send the draft that has passed, with its citations, or the result of a call from code."""
    text, citations = reply_text.answer(case, parts.policy.wording_for(case.request))
    if case.draft is None:
        text = disclosures.public_result(text, parts.policy)
    reply = reply_text.build_reply(case, "answered", text, parts.policy, citations=citations)
    return await send(reply, case, run, parts)
