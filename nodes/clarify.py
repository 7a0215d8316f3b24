"""Ask the customer for what is missing."""

from hindgate.core.state import State, case_of
from hindgate.nodes.parts import Parts, Run
from hindgate.nodes.replying import reply_to, send
from hindgate.policies import replies


def clarify(state: State, run: Run, parts: Parts) -> State:
    case, wording = case_of(state), parts.policy.wording
    turned_down = tuple(state["settled"] or ()) in (("draft", "rejected"), ("question", "rejected"))
    if turned_down:
        return send(reply_to(case, "clarify", replies.with_receipts(case, wording.rejected)), state, parts)
    text, citations = replies.clarification(case, wording)
    return send(reply_to(case, "clarify", text, citations=citations), state, parts)
