"""Let the worker draft an answer or propose tool calls."""

import time
import uuid

from hindgate.core.actions import Action
from hindgate.core.case import Case
from hindgate.core.conversation import Message
from hindgate.core.errors import ProviderError
from hindgate.core.protocols import Brief
from hindgate.core.runtime.waiting import sql
from hindgate.core.text.sentences import sentences
from hindgate.nodes.actions import effects
from hindgate.nodes.run import Changes, Parts, Run
from hindgate.policies.conversation import speech, threads
from hindgate.policies.evidence import precedence
from hindgate.policies.replies import reply_text


async def worker(case: Case, run: Run, parts: Parts) -> Changes:
    policy, started_before = parts.policy, await effects.of_request(case, run, parts)
    if made := [e.call for e in started_before if e.call not in [a.call for a in case.actions]]:
        # An earlier attempt at this request made these calls. Proposed again, they get the results that they had.
        run.carried.extend(made)
        written = (*(m for m in case.written if m.calls), *(threads.calling(call, uuid.uuid4().hex) for call in made))
        return {"written": written, "actions": (*case.actions, *(Action(call=call) for call in made))}
    objections = reply_text.objections(case)
    with_notes = not objections and any(action.note for action in case.actions)
    request, calling = case.request, [message for message in case.written if message.calls]
    draft = Message(role="assistant", text=case.draft or "")
    draft = next((m for m in case.written if not m.calls and m.text == draft.text), draft)
    conversation = tuple(threads.for_worker(case, with_notes))
    log = run.hold.prompt_log or await sql(parts.ledger.prompt_log, run.scope, run.thread_id)
    brief = Brief(
        instructions="\n\n".join(request.instructions) or policy.agents[request.agent].instructions,
        message=request.message,
        conversation=conversation,
        prompt_log=threads.usable_log(log, case, policy.limits),
        bare_answers=threads.bare_answers(message.text for message in conversation if message.role == "user"),
        private_notes=with_notes,
        truncated=request.truncated,
        evidence=precedence.evidence(case),
        wants_advice=speech.intent(request.message) == "advice",
        tools=tuple(schema for name, schema in parts.tools.schemas.items() if name in policy.tools),
        rejected=draft if objections else None,
        objections=objections,
    )
    model, started = await run.provider(parts.worker), time.perf_counter()
    work = await parts.call("worker", run, lambda: model.work(brief))
    cost: Changes = {
        "worker_ms": round(case.worker_ms + (time.perf_counter() - started) * 1000, 1),
        "worker_tokens": case.worker_tokens + work.tokens,
    }
    if work.prompt_log:
        private_to = request.id if any(action.note for action in case.actions) else ""
        run.hold.prompt_log = work.prompt_log.model_copy(update={"private_to": private_to})
    if calls := work.message.calls:
        if len(case.actions) + len(calls) > policy.limits.tool_calls:
            problem = f"proposed more than {policy.limits.tool_calls} tool calls in one request"
            raise ProviderError("worker", f"{problem}; use a stronger model, or raise limits.tool_calls")
        written = (*calling, work.message.model_copy(update={"id": uuid.uuid4().hex}))
        return {**cost, "written": written, "actions": (*case.actions, *(Action(call=call) for call in calls))}
    if not work.draft or not sentences(work.draft):
        raise ProviderError("worker", "returned an empty draft; ask again, or use another model")
    return {**cost, "written": (*calling, work.message), "draft": work.draft, "drafts": (*case.drafts, work.draft)}
