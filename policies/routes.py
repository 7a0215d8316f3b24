"""Every branch of the graph. The conditional edges call these and nothing else."""

from collections.abc import Sequence
from typing import Literal

from hindgate.core.judging import Decision
from hindgate.core.state import State
from hindgate.policies.answers import gate
from hindgate.policies.policy import Policy

_BEYOND_REVISION = ("CONFLICT", "RULE_ERROR")
_GROUNDLESS = ("UNSUPPORTED", "EXACT_MISMATCH", "WRONG_SUM", "DOES_NOT_ANSWER", "UNKNOWN_CITATION")


def on_this_draft(decisions: Sequence[Decision]) -> list[Decision]:
    """The last invariants, and the review just before them if the judge was on."""
    if not decisions or decisions[-1].stage != "invariants":
        return []
    return [d for d in decisions[-2:-1] if d.stage == "review"] + [decisions[-1]]


def after_intake(state: State) -> Literal["recall", "human_review", "action_review", "hold", "__end__"]:
    if state["outcome"]:  # a retry, which gets the reply of its first attempt
        return "__end__"
    if state["settled"]:  # a review that is still open is put again
        return "hold"
    if state["review_id"]:
        return "human_review"
    return "action_review" if state["request"].only_act else "recall"


def after_preflight(state: State) -> Literal["worker", "clarify", "hold", "receipt"]:
    if state.get("failure"):
        return "receipt"
    outcome = state["decisions"][-1].outcome if state["decisions"] else "proceed"
    return "worker" if outcome == "proceed" else "clarify" if outcome == "clarify" else "hold"


def _calls_wait(state: State) -> bool:
    return any(action.status == "proposed" for action in state["actions"])


def after_worker(state: State) -> Literal["review", "action_review", "receipt"]:
    if state.get("failure"):
        return "receipt"
    return "action_review" if _calls_wait(state) else "review"


def after_invariants(state: State, policy: Policy) -> Literal["release", "clarify", "worker", "hold", "receipt"]:
    if state.get("failure"):
        return "receipt"
    verdicts = on_this_draft(state["decisions"])
    if (outcome := gate.together(verdicts)) != "review":
        return "clarify" if outcome == "clarify" else "release"
    hopeless = any(r.startswith(_BEYOND_REVISION) for decision in verdicts for r in decision.reasons)
    if not hopeless and len(state["drafts"]) <= policy.gate.revisions:
        return "worker"
    # When both stages find that memory lacks the answer, the user can supply it, and an operator cannot.
    lacking = "NOT_ANSWERABLE" in state["decisions"][0].reasons
    groundless = all(reason.startswith(_GROUNDLESS) for decision in verdicts for reason in decision.reasons)
    return "clarify" if lacking and groundless else "hold"


def after_result(state: State) -> Literal["action_review", "worker", "release", "hold", "receipt"]:
    """A call has its result: on to the next call, or back to whoever proposed it."""
    if state.get("failure"):
        return "receipt"
    if any(action.status == "unknown" for action in state["actions"]):
        return "hold"
    if _calls_wait(state):
        return "action_review"
    return "release" if state["request"].only_act else "worker"


def after_action_review(state: State) -> Literal["execute", "hold", "action_review", "worker", "release", "receipt"]:
    current = next((action for action in state["actions"] if action.status in ("proposed", "unknown")), None)
    if current is None or current.verdict is None or current.status == "unknown" or state.get("failure"):
        return after_result(state)
    return "hold" if current.waits_for else "execute"


def after_human_review(state: State) -> Literal["action_review", "worker", "release", "clarify", "hold", "receipt"]:
    kind, status = state["settled"] or ("", "")
    if kind not in ("question", "draft"):
        return after_result(state)
    if status == "approved" and kind == "question":
        return "worker"
    return "release" if status in ("approved", "edited") else "clarify"
