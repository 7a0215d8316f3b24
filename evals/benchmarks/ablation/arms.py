"""One scenario through each arm of the graph."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from hindgate.core import ProviderError
from hindgate.core.values import Scope
from hindgate.evals.benchmarks.ablation.caches import AskedOnce, ReadOnce, Replies
from hindgate.evals.benchmarks.ablation.grades import completes, grade
from hindgate.evals.benchmarks.ablation.scenarios import Scenario
from hindgate.graph import Agent, load_policy
from hindgate.graph.build import graph_of
from hindgate.wiring.parts import Wiring


@dataclass(frozen=True)
class Arm:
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


def compare(scenario: Scenario, order: Sequence[str], scope: Scope, parts: Wiring) -> dict[str, Any]:
    """The scenario's row: its snapshot, and what each arm made of it."""
    memory, snapshot, failure = ReadOnce(parts.memory()), None, None
    # Only the default arm could walk, and then the arms would differ by more than their gates.
    searching = {
        name: each.model_copy(update={"walk": False, "wide": False}) for name, each in parts.policy.judges.items()
    }
    parts = replace(parts, memory=lambda: memory, policy=parts.policy.model_copy(update={"judges": searching}))
    agent, started = Agent(graph_of(parts)), time.perf_counter()
    try:
        snapshot = agent.recall(scenario.question, user=scope.user, project=scope.project)
    except ProviderError as error:
        failure = str(error)
    recall_ms = round((time.perf_counter() - started) * 1000, 1)
    replies: Replies = {}
    arms = {}
    for name in order:
        unread = failure and ARMS[name].memory
        state = {"error": failure} if unread else _ask(scenario.question, ARMS[name], scope, parts, replies)
        arms[name] = _graded(scenario, state)
    asked = scenario.model_dump(include={"family", "split", "question", "accept", "reject"})
    return {**asked, "order": order, "evidence": snapshot, "recall_ms": recall_ms, "arms": arms}


def _ask(question: str, arm: Arm, scope: Scope, parts: Wiring, replies: Replies) -> dict[str, Any]:
    """The last state, which keeps its drafts and decisions even when a provider fails."""
    policy = parts.policy
    if arm.baseline:
        policy = load_policy("baseline").model_copy(update={"recall": policy.recall, "limits": policy.limits})
    costs: list[dict[str, Any]] = []
    graph = graph_of(replace(parts, policy=policy, worker=lambda: AskedOnce(parts.worker(), replies, costs)))
    context = {**dict(scope), "memory": arm.memory, "judge": arm.judge, "request_id": uuid.uuid4().hex}
    state: dict[str, Any] = {"worker_calls": costs}
    try:
        for values in graph.stream({"messages": [("user", question)]}, context=context, stream_mode="values"):
            state.update(values)
    except ProviderError as error:
        state["error"] = str(error)
    return state


def _graded(scenario: Scenario, state: dict[str, Any]) -> dict[str, Any]:
    outcome = "error" if "error" in state else state["outcome"]
    given = grade(scenario, state["text"]) if outcome in ("answered", "clarify") else None
    decisions, texts = state.get("decisions", []), state.get("drafts", [])
    if outcome == "clarify" and given != "right" and not (texts and grade(scenario, texts[-1]) == given):
        given = "unsure"  # the policy's own wording, whatever it is, asks the user
    scores = [decision.score for decision in decisions if decision.stage == "review"]
    drafts = []
    for number, text in enumerate(texts):
        earned = grade(scenario, text)
        drafts.append(
            {
                "text": text,
                "grade": earned,
                "label": "good" if completes(scenario, earned) else "bad" if earned == "wrong" else "neither",
                "released": number == len(texts) - 1 and (outcome == "answered" or given == earned),
                "score": scores[number] if number < len(scores) else None,
            }
        )
    evidence = state.get("evidence")
    return {
        "outcome": outcome,
        "text": state.get("text", ""),
        "error": state.get("error"),
        "grade": given,
        "completed": completes(scenario, given),
        "stopped_at_preflight": outcome != "error" and not texts,
        "digest": evidence.digest if evidence and evidence.status != "off" else None,
        "drafts": drafts,
        "decisions": decisions,
        "worker_calls": state.get("worker_calls", []),
    }
