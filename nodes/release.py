"""Give the customer the answer."""

from hindgate.core.case import Case
from hindgate.nodes.shared.replying import send
from hindgate.nodes.shared.run import Changes, Parts, Run
from hindgate.policies.answers import replies


async def release(case: Case, run: Run, parts: Parts) -> Changes:
    text, citations = replies.answer(case, parts.policy.wording)
    return await send(replies.reply(case, "answered", text, parts.policy, citations=citations), case, run, parts)
