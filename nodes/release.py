"""Give the customer the answer."""

from hindgate.core.state import State, case_of
from hindgate.nodes.parts import Parts, Run
from hindgate.nodes.replying import send
from hindgate.policies import replies


def release(state: State, run: Run, parts: Parts) -> State:
    case = case_of(state)
    text, citations = replies.answer(case, parts.policy.wording)
    return send(replies.reply(case, "answered", text, parts.policy, citations=citations), state, run, parts)
