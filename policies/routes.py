"""Every branch of the graph. Edges, the audit log and its traces all go by what these return."""

from collections.abc import Sequence
from typing import Literal

from hindgate.core.case import Case
from hindgate.core.judging import Decision
from hindgate.policies.policy import Policy
from hindgate.policies.replies import gate

_BEYOND_REVISION = ("CONFLICT", "RULE_ERROR")
_GROUNDLESS = ("UNSUPPORTED", "EXACT_MISMATCH", "WRONG_SUM", "DOES_NOT_ANSWER", "UNKNOWN_CITATION")


def on_this_draft(decisions: Sequence[Decision]) -> list[Decision]:
    """The last invariants, and the review just before them if the judge was on."""
    if not decisions or decisions[-1].stage != "invariants":
        return []
    return [d for d in decisions[-2:-1] if d.stage == "review"] + [decisions[-1]]


def after_intake(case: Case) -> Literal["recall", "human_review", "action_review", "hold", "__end__"]:
    if case.outcome:  # a retry, which gets the reply of its first attempt
        return "__end__"
    if case.settled:  # a review that is still open is put again
        return "hold"
    if case.review_id:
        return "human_review"
    return "action_review" if case.request.only_act else "recall"


def after_preflight(case: Case) -> Literal["worker", "clarify", "hold", "receipt"]:
    if case.failure:
        return "receipt"
    outcome = case.decisions[-1].outcome if case.decisions else "proceed"
    return "worker" if outcome == "proceed" else "clarify" if outcome == "clarify" else "hold"


def _calls_wait(case: Case) -> bool:
    return any(action.status == "proposed" for action in case.actions)


def after_worker(case: Case) -> Literal["review", "action_review", "receipt"]:
    if case.failure:
        return "receipt"
    return "action_review" if _calls_wait(case) else "review"


def after_invariants(case: Case, policy: Policy) -> Literal["release", "clarify", "worker", "hold", "receipt"]:
    if case.failure:
        return "receipt"
    verdicts = on_this_draft(case.decisions)
    if (outcome := gate.together(verdicts)) != "review":
        return "clarify" if outcome == "clarify" else "release"
    hopeless = any(r.startswith(_BEYOND_REVISION) for decision in verdicts for r in decision.reasons)
    if not hopeless and len(case.drafts) <= policy.gate.revisions:
        return "worker"
    # When both stages find that memory lacks the answer, the user can supply it, and an operator cannot.
    lacking = "NOT_ANSWERABLE" in case.decisions[0].reasons
    groundless = all(reason.startswith(_GROUNDLESS) for decision in verdicts for reason in decision.reasons)
    return "clarify" if lacking and groundless else "hold"


def after_result(case: Case) -> Literal["action_review", "worker", "release", "hold", "receipt"]:
    """A call has its result: on to the next call, or back to whoever proposed it."""
    if case.failure:
        return "receipt"
    if any(action.status == "unknown" for action in case.actions):
        return "hold"
    if case.current_action and case.current_action.question:
        return "hold"
    if _calls_wait(case):
        return "action_review"
    return "release" if case.request.only_act else "worker"


def after_action_review(case: Case) -> Literal["execute", "hold", "action_review", "worker", "release", "receipt"]:
    current = case.current_action
    if current is None or current.verdict is None or current.status == "unknown" or case.failure:
        return after_result(case)
    return "hold" if current.waits_for else "execute"


def after_human_review(case: Case) -> Literal["action_review", "worker", "release", "clarify", "hold", "receipt"]:
    return after_settlement(*case.settled or ("", "")) or after_result(case)


def after_settlement(kind: str, status: str) -> Literal["worker", "release", "clarify"] | None:
    """None for the review of an action, whose call then says what follows."""
    if kind not in ("question", "draft"):
        return None
    if status == "approved" and kind == "question":
        return "worker"
    return "release" if status in ("approved", "edited") else "clarify"
