"""Give the customer the answer."""

from hindgate.core.state import State, case_of
from hindgate.nodes.shared.replying import send
from hindgate.nodes.shared.run import Parts, Run
from hindgate.policies.answers import replies


def release(state: State, run: Run, parts: Parts) -> State:
    case = case_of(state)
    text, citations = replies.answer(case, parts.policy.wording)
    return send(replies.reply(case, "answered", text, parts.policy, citations=citations), state, run, parts)
