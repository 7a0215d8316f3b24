"""Ask the customer for what is missing."""

from hindgate.core.case import Case
from hindgate.core.evidence import Citation
from hindgate.nodes.shared.replying import send
from hindgate.nodes.shared.run import Changes, Parts, Run
from hindgate.policies.actions import receipts
from hindgate.policies.answers import replies


async def clarify(case: Case, run: Run, parts: Parts) -> Changes:
    wording = parts.policy.wording
    turned_down = case.settled in (("draft", "rejected"), ("question", "rejected"))
    citations: tuple[Citation, ...]
    if turned_down:
        text, citations = receipts.before(wording.rejected, case, wording), ()
    else:
        text, citations = replies.clarification(case, wording)
    return await send(replies.reply(case, "clarify", text, parts.policy, citations=citations), case, run, parts)
