"""Ask the customer for what is missing."""

from hindgate.core.case import Case
from hindgate.core.evidence import Citation
from hindgate.nodes.replies.delivery import send
from hindgate.nodes.run import Changes, Parts, Run
from hindgate.policies.actions import receipts
from hindgate.policies.replies import reply_text


async def clarify(case: Case, run: Run, parts: Parts) -> Changes:
    wording = parts.policy.wording
    turned_down = case.settled in (("draft", "rejected"), ("question", "rejected"))
    citations: tuple[Citation, ...]
    if turned_down:
        text, citations = receipts.before(wording.rejected, case, wording), ()
    else:
        text, citations = reply_text.clarification(case, wording)
    return await send(reply_text.reply(case, "clarify", text, parts.policy, citations=citations), case, run, parts)
