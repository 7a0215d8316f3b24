"""Which node comes next. Every branch of a request is decided here, and nowhere else.

The graph's edges, the middleware, monitor mode and the audit log all go by these functions. The first
part has the graph's own branches. The second has those that arise only in someone else's agent.
"""

from collections.abc import Sequence
from typing import Final, Literal

from hindgate.core.case import Case
from hindgate.core.judging import Decision
from hindgate.policies.policy import Policy
from hindgate.policies.replies import gate

# Reason codes that a second draft could not mend.
_BEYOND_REVISION = ("CONFLICT", "RULE_ERROR", "UNREADABLE_LANGUAGE")
# Reason codes which say only that a draft had no evidence to go by.
_GROUNDLESS = ("UNSUPPORTED", "EXACT_MISMATCH", "WRONG_SUM", "DOES_NOT_ANSWER", "UNKNOWN_CITATION")


def decisions_on_draft(decisions: Sequence[Decision]) -> list[Decision]:
    """Return the decisions about the latest draft: the judge's review, if any, and the invariants.

    The list is empty unless the last decision is that of the invariants.
    """
    if not decisions or decisions[-1].stage != "invariants":
        return []
    review = [decision for decision in decisions[-2:-1] if decision.stage == "review"]
    return [*review, decisions[-1]]


def _has_waiting_calls(case: Case) -> bool:
    return any(action.status == "proposed" for action in case.actions)


# The graph's own branches.


def after_intake(case: Case) -> Literal["recall", "human_review", "action_review", "hold", "__end__"]:
    """Return the first node of a new request, or the node at which an earlier one carries on."""
    if case.outcome:  # a retry, which gets the reply of its first attempt
        return "__end__"
    if case.settled:  # a review that is still open is put again
        return "hold"
    if case.review_id:
        return "human_review"
    return "action_review" if case.request.only_act else "recall"


def after_preflight(case: Case) -> Literal["worker", "clarify", "hold", "receipt"]:
    """Return the node that follows the judge's look at the question. With no judge it is the worker."""
    if case.failure:
        return "receipt"
    outcome = case.decisions[-1].outcome if case.decisions else "proceed"
    if outcome == "proceed":
        return "worker"
    return "clarify" if outcome == "clarify" else "hold"


def after_worker(case: Case) -> Literal["review", "action_review", "receipt"]:
    """Return the node that checks what the worker wrote: its tool calls, or else its draft."""
    if case.failure:
        return "receipt"
    return "action_review" if _has_waiting_calls(case) else "review"


def after_invariants(case: Case, policy: Policy) -> Literal["release", "clarify", "worker", "hold", "receipt"]:
    """Return what becomes of a checked draft: it is sent, revised, or given to the user or an operator."""
    if case.failure:
        return "receipt"
    decisions = decisions_on_draft(case.decisions)
    outcome = gate.strictest_outcome(decisions)
    if outcome == "proceed":
        return "release"
    if outcome == "clarify":
        return "clarify"

    reasons = [reason for decision in decisions if not decision.dropped for reason in decision.reasons]
    is_beyond_revision = any(reason.startswith(_BEYOND_REVISION) for reason in reasons)
    if not is_beyond_revision and len(case.drafts) <= policy.gate.revisions:
        return "worker"

    # When both stages find that memory lacks the answer, the user can supply it, and an operator cannot.
    memory_lacks_answer = "NOT_ANSWERABLE" in case.decisions[0].reasons
    is_groundless = all(reason.startswith(_GROUNDLESS) for reason in reasons)
    return "clarify" if memory_lacks_answer and is_groundless else "hold"


def after_result(case: Case) -> Literal["action_review", "worker", "release", "hold", "receipt"]:
    """Return the node that follows a call's result: the next call's check, or whoever proposed it.

    The request ends in `receipt` after a failure. A person is asked first if a write's fate is
    unknown, or if a tool has put a question.
    """
    if case.failure:
        return "receipt"
    if any(action.status == "unknown" for action in case.actions):
        return "hold"
    if case.current_action and case.current_action.question:
        return "hold"
    if _has_waiting_calls(case):
        return "action_review"
    return "release" if case.request.only_act else "worker"


def after_action_review(case: Case) -> Literal["execute", "hold", "action_review", "worker", "release", "receipt"]:
    """Return `execute` for a call that may run, and `hold` for one that needs a person's approval.

    A call that was denied, or that had run already, has its result, and `after_result` decides.
    """
    action = case.current_action
    if case.failure or action is None:
        return after_result(case)
    if action.verdict is None or action.status == "unknown":  # the checked call is done with, and this is the next
        return after_result(case)
    return "hold" if action.waits_for else "execute"


def after_human_review(case: Case) -> Literal["action_review", "worker", "release", "clarify", "hold", "receipt"]:
    """Return the node at which a request carries on once a person has decided."""
    kind, status = case.settled or ("", "")
    return after_settlement(kind, status) or after_result(case)


def after_settlement(kind: str, status: str) -> Literal["worker", "release", "clarify"] | None:
    """Return the node that follows a settled review of a question or a draft, given its kind and status.

    Return None for the review of an action, where the state of the calls decides.
    """
    if kind not in ("question", "draft"):
        return None
    if kind == "question" and status == "approved":
        return "worker"
    return "release" if status in ("approved", "edited") else "clarify"


# In someone else's agent, the host. It calls the model and the tools itself, and may end at any time.

NEW_CALL: Final = "action_review"
"""Where a call starts that reaches us from the host: one that is new, was changed, or was interrupted."""

CALL_NODES: Final = ("action_review", "execute")
REVIEW_NODES: Final = ("preflight", "review", "invariants")


def after_hosts_model(case: Case, *, has_prose: bool) -> str:
    """Return the node that follows the host's model, once the calls that the host answers itself have results.

    The host is the agent that has the middleware. Without `has_prose`, the reply has no words, as
    with a bare rating, and leaves nothing to review.
    """
    if not case.written[-1].calls:
        return "review" if has_prose else "release"
    return after_result(case)


def is_hosts_turn(next_node: str, *, checks_calls: bool, has_unstored_calls: bool) -> bool:
    """Return whether the middleware must hand back to the host before `next_node`.

    The host runs the calls, and stores them with their results before its model is asked again.
    """
    if next_node == "worker":
        return has_unstored_calls
    if next_node == "action_review":
        return not checks_calls
    return next_node == "execute"


def after_host_ended(
    case: Case, next_node: str, *, returns_directly: bool, needs_review: bool
) -> Literal["hold", "receipt", "review", "release"]:
    """Return how to end a request whose host has stopped before `next_node`, with no reply of ours.

    Args:
        returns_directly: The last message is the result of a `return_direct` tool, and so is the reply.
        needs_review: That result has words that a model wrote.
    """
    if next_node == "hold":
        return "hold"
    has_written = any(action.key for action in case.actions)
    if next_node == "receipt" or (has_written and not returns_directly):
        return "receipt"
    return "review" if needs_review else "release"


def without_revision(next_node: str) -> str:
    """Return the node to take for a checked draft when no model is left to revise it."""
    return "hold" if next_node == "worker" else next_node


def after_decision_without_host(next_node: str) -> Literal["release", "receipt"]:
    """Return how to end a settled request whose host never reached its model, so that no call can run."""
    return "release" if next_node == "release" else "receipt"


def has_effect(case: Case, next_node: str) -> bool:
    """Return whether taking `next_node` would reach the customer, an operator, a tool or the model.

    Monitor mode stops there. The worker's first turn has no effect, since the host's model has taken it.
    """
    if next_node == "worker":
        return bool(case.drafts or case.actions)
    return next_node not in ("recall", "action_review", *REVIEW_NODES)
