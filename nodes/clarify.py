"""Ask the customer for what is missing."""

from hindgate.core.state import State, case_of
from hindgate.nodes.parts import Parts, Run
from hindgate.nodes.replying import reply_to, send
from hindgate.policies import replies


def clarify(state: State, run: Run, parts: Parts) -> State:
    case, wording = case_of(state), parts.policy.wording
    turned_down = tuple(state["settled"] or ()) in (("draft", "rejected"), ("question", "rejected"))
    text = replies.with_receipts(case, wording.rejected) if turned_down else replies.clarification(case, wording)
    return send(reply_to(case, "clarify", text), state, parts)
