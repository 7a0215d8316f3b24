"""Ask the customer for what is missing."""

from hindgate.core.evidence import Citation
from hindgate.core.state import State, case_of
from hindgate.nodes.shared.replying import send
from hindgate.nodes.shared.run import Parts, Run
from hindgate.policies.actions import receipts
from hindgate.policies.answers import replies


def clarify(state: State, run: Run, parts: Parts) -> State:
    case, wording = case_of(state), parts.policy.wording
    turned_down = tuple(state["settled"] or ()) in (("draft", "rejected"), ("question", "rejected"))
    citations: tuple[Citation, ...]
    if turned_down:
        text, citations = receipts.before(wording.rejected, case, wording), ()
    else:
        text, citations = replies.clarification(case, wording)
    return send(replies.reply(case, "clarify", text, parts.policy, citations=citations), state, run, parts)
