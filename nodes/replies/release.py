"""Give the customer the answer."""

from hindgate.core.case import Case
from hindgate.nodes.replies.delivery import send
from hindgate.nodes.run import Changes, Parts, Run
from hindgate.policies.replies import reply_text


async def release(case: Case, run: Run, parts: Parts) -> Changes:
    text, citations = reply_text.answer(case, parts.policy.wording)
    return await send(reply_text.reply(case, "answered", text, parts.policy, citations=citations), case, run, parts)
