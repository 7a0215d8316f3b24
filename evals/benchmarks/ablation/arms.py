"""One scenario through each arm of the graph."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from hindgate.core import ProviderError
from hindgate.core.values import Scope
from hindgate.evals.benchmarks.ablation.caches import ReadOnce, SharedReplies, SharedRepliesWorker
from hindgate.evals.benchmarks.ablation.grades import Grade, completes, grade
from hindgate.evals.benchmarks.ablation.scenarios import Scenario
from hindgate.evals.runner import Row
from hindgate.graph import Agent, Policy, load_policy
from hindgate.graph.build import graph_of
from hindgate.wiring.parts import Wiring


@dataclass(frozen=True)
class Arm:
    """One set-up of the graph: whether it has memory, a judge, and the `baseline` policy."""

    memory: bool
    judge: bool
    baseline: bool = False


ARMS = {
    "none": Arm(memory=False, judge=False),
    "memory": Arm(memory=True, judge=False),
    "judge": Arm(memory=False, judge=True),
    "baseline": Arm(memory=True, judge=True, baseline=True),
    "default": Arm(memory=True, judge=True),
}


def compare(scenario: Scenario, order: Sequence[str], scope: Scope, parts: Wiring) -> Row:
    """Ask the scenario's question in each arm that `order` names, and return the scenario's row.

    The row holds the one snapshot that was recalled, and each arm's graded result. If recall
    fails, every arm with memory gets that error.
    """
    memory = ReadOnce(parts.memory())
    parts = replace(parts, memory=lambda: memory, policy=_without_walk(parts.policy))
    agent = Agent(graph_of(parts))
    snapshot = None
    recall_error = None
    started = time.perf_counter()
    try:
        snapshot = agent.recall(scenario.question, user=scope.user, project=scope.project)
    except ProviderError as error:
        recall_error = str(error)
    recall_ms = round((time.perf_counter() - started) * 1000, 1)
    replies: SharedReplies = {}
    arms = {}
    for name in order:
        if recall_error and ARMS[name].memory:
            state = {"error": recall_error}
        else:
            state = _ask(scenario.question, ARMS[name], scope, parts, replies)
        arms[name] = _graded_result(scenario, state)
    fields = scenario.model_dump(include={"family", "split", "question", "accept", "reject"})
    return {**fields, "order": order, "evidence": snapshot, "recall_ms": recall_ms, "arms": arms}


def _without_walk(policy: Policy) -> Policy:
    """Return the policy with plain search for every judge, in place of a walk or a wide read.

    Only the default arm could walk, and then the arms would differ by more than their gates.
    """
    judges = {}
    for name, thresholds in policy.judges.items():
        judges[name] = thresholds.model_copy(update={"walk": False, "wide": False})
    return policy.model_copy(update={"judges": judges})


def _ask(question: str, arm: Arm, scope: Scope, parts: Wiring, replies: SharedReplies) -> dict[str, Any]:
    """Run the question through one arm's graph, and return its last state with `worker_calls`.

    If a provider fails, the state has an `error`, and keeps the drafts and decisions so far.
    `replies` holds the worker's replies that the scenario's arms share, and gains any new ones.
    """
    policy = parts.policy
    if arm.baseline:
        policy = load_policy("baseline").model_copy(update={"recall": policy.recall, "limits": policy.limits})
    costs: list[dict[str, Any]] = []
    arm_parts = replace(parts, policy=policy, worker=lambda: SharedRepliesWorker(parts.worker(), replies, costs))
    graph = graph_of(arm_parts)
    context = {**dict(scope), "memory": arm.memory, "judge": arm.judge, "request_id": uuid.uuid4().hex}
    state: dict[str, Any] = {"worker_calls": costs}
    try:
        for values in graph.stream({"messages": [("user", question)]}, context=context, stream_mode="values"):
            state.update(values)
    except ProviderError as error:
        state["error"] = str(error)
    return state


def _graded_result(scenario: Scenario, state: dict[str, Any]) -> Row:
    """Return one arm's result from its last state: the outcome, and the reply and drafts graded."""
    outcome = "error" if "error" in state else state["outcome"]
    decisions = state.get("decisions", [])
    texts = state.get("drafts", [])
    reply_grade = _grade_reply(scenario, outcome, state)
    scores = [decision.score for decision in decisions if decision.stage == "review"]
    drafts = []
    for position, text in enumerate(texts):
        draft_grade = grade(scenario, text)
        is_last = position == len(texts) - 1
        drafts.append(
            {
                "text": text,
                "grade": draft_grade,
                "label": _draft_label(scenario, draft_grade),
                "released": is_last and (outcome == "answered" or reply_grade == draft_grade),
                "score": scores[position] if position < len(scores) else None,
            }
        )
    evidence = state.get("evidence")
    return {
        "outcome": outcome,
        "text": state.get("text", ""),
        "error": state.get("error"),
        "grade": reply_grade,
        "completed": completes(scenario, reply_grade),
        "stopped_at_preflight": outcome != "error" and not texts,
        "digest": evidence.digest if evidence and evidence.status != "off" else None,
        "drafts": drafts,
        "decisions": decisions,
        "worker_calls": state.get("worker_calls", []),
    }


def _grade_reply(scenario: Scenario, outcome: str, state: dict[str, Any]) -> Grade | None:
    """Return the grade of the text that reached the user, or None after a review or an error.

    A request to clarify is "unsure", unless it is right or has the last draft's grade.
    """
    if outcome not in ("answered", "clarify"):
        return None
    reply_grade = grade(scenario, state["text"])
    if outcome == "answered" or reply_grade == "right":
        return reply_grade
    drafts = state.get("drafts", [])
    if drafts and grade(scenario, drafts[-1]) == reply_grade:
        return reply_grade
    return "unsure"  # the policy's own wording, whatever it is, asks the user


def _draft_label(scenario: Scenario, draft_grade: Grade) -> str:
    """Return "good" for a draft that completes the task, "bad" for a wrong one, else "neither"."""
    if completes(scenario, draft_grade):
        return "good"
    return "bad" if draft_grade == "wrong" else "neither"
