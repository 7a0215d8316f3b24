"""Let the worker draft an answer or propose tool calls."""

import time

from hindgate.core.actions import Action
from hindgate.core.errors import ProviderError
from hindgate.core.protocols import Brief
from hindgate.core.state import State, case_of
from hindgate.core.text import sentences
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import precedence, replies, speech


def worker(state: State, run: Run, parts: Parts) -> State:
    case, policy = case_of(state), parts.policy
    objections = replies.objections(case)
    brief = Brief(
        instructions=policy.agents[case.request.agent].instructions,
        message=case.request.message,
        dialogue=case.request.dialogue,
        evidence=precedence.evidence(case),
        wants_advice=speech.intent(case.request.message) == "advice",
        tools=tuple(schema for name, schema in parts.tools.schemas.items() if name in policy.tools),
        actions=case.actions,
        rejected=case.draft if objections else None,
        objections=objections,
    )
    model, started = parts.worker(), time.perf_counter()
    work = run.call("worker", policy.limits.worker_seconds, lambda: model.work(brief))
    cost: State = {
        "worker_ms": round(state["worker_ms"] + (time.perf_counter() - started) * 1000, 1),
        "worker_tokens": state["worker_tokens"] + work.tokens,
    }
    if work.calls:
        if len(case.actions) + len(work.calls) > policy.limits.tool_calls:
            problem = f"proposed more than {policy.limits.tool_calls} tool calls in one request"
            raise ProviderError("worker", f"{problem}; use a stronger model, or raise limits.tool_calls")
        return {**cost, "actions": [*case.actions, *(Action(call=call) for call in work.calls)]}
    if not work.draft or not sentences(work.draft):
        raise ProviderError("worker", "returned an empty draft; ask again, or use another model")
    return {**cost, "draft": work.draft, "drafts": [*case.drafts, work.draft]}
