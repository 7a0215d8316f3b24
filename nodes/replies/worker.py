"""The `worker` node: let the model draft an answer, or propose tool calls."""

import time
import uuid
from collections.abc import Sequence

from hindgate.core.actions import Action, Call
from hindgate.core.case import Case
from hindgate.core.conversation import Message
from hindgate.core.errors import ProviderError
from hindgate.core.protocols import Brief, Work
from hindgate.core.runtime.waiting import sql
from hindgate.core.streaming import Sent
from hindgate.core.text.sentences import sentences, uncited
from hindgate.nodes.actions import effects, untold
from hindgate.nodes.node import Changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.replies import streaming
from hindgate.nodes.run import Run
from hindgate.policies.conversation import speech, threads
from hindgate.policies.evidence import precedence
from hindgate.policies.replies import pieces, reply_text


async def worker(case: Case, run: Run, parts: Parts) -> Changes:
    """Ask the worker model, and return its draft or its calls as changes to the case.

    Writes that an earlier attempt at this request made are proposed again first, with no model, so
    that they get the results that they had.

    Raises:
        ProviderError: The model failed, wrote nothing, or proposed too many calls.
    """
    known_calls = [action.call for action in case.actions]
    started = await effects.started_by_request(case, run, parts)
    if earlier_calls := [effect.call for effect in started if effect.call not in known_calls]:
        messages = [untold.retry_message(call) for call in earlier_calls]
        return _with_calls(case, messages, earlier_calls)

    brief = await _build_brief(case, run, parts)
    model = await run.provider(parts.worker)
    started_at = time.perf_counter()
    writing, run.head_start = run.head_start, None
    if not writing and not _has_operators_note(case):  # a draft could give such a note away across two pieces
        writing = streaming.start_writing(brief, model, run, parts)
    if writing:
        work = await streaming.PieceSender(case, run, parts).follow(writing)
    else:
        work = await parts.call("worker", run, lambda: model.work(brief))
    cost: Changes = {
        "worker_ms": round(case.worker_ms + (time.perf_counter() - started_at) * 1000, 1),
        "worker_tokens": case.worker_tokens + work.tokens,
    }
    if work.prompt_log:
        private_to = case.request.id if _has_operators_note(case) else ""
        run.hold.prompt_log = work.prompt_log.model_copy(update={"private_to": private_to})
    if work.draft and not pieces.draft_after(run.sent, work.draft):
        # After a call, the model has only repeated what was sent before it. So all of this draft is out.
        run.sent = run.sent.model_copy(update={"draft": work.draft})
    changes = _changes_for(_after_sent(work, run.sent), case, parts.policy.limits.tool_calls)
    if case.sent_chars != len(run.sent.draft):
        changes["sent_chars"] = len(run.sent.draft)
    return cost | changes


async def give_head_start(case: Case, run: Run, parts: Parts) -> None:
    """Let the model begin the case's draft before the `worker` node, if that is to be streamed.

    Whoever calls this must stop `run.head_start` if the case will not reach that node as it is.
    """
    brief = await _build_brief(case, run, parts)
    run.head_start = streaming.start_writing(brief, await run.provider(parts.worker), run, parts)


def _after_sent(work: Work, sent: Sent) -> Work:
    """Return the work with its draft joined to what the customer has had already."""
    if work.draft is None or (draft := pieces.draft_after(sent, work.draft)) == work.draft:
        return work
    return work.model_copy(update={"message": Message(role="assistant", text=draft)})


def _has_operators_note(case: Case) -> bool:
    return any(action.note for action in case.actions)


async def _build_brief(case: Case, run: Run, parts: Parts) -> Brief:
    """Return what the worker is given: instructions, conversation, evidence, tools, and any rejected draft."""
    prompt_log = run.hold.prompt_log or await sql(parts.ledger.prompt_log, run.scope, run.thread_id)
    policy = parts.policy
    request = case.request
    objections = reply_text.objections(case)
    with_notes = not objections and _has_operators_note(case)
    conversation = tuple(threads.messages_for_worker(case, with_notes))
    return Brief(
        instructions="\n\n".join(request.instructions) or policy.agents[request.agent].instructions,
        message=request.message,
        conversation=conversation,
        prompt_log=threads.usable_log(prompt_log, case, policy.limits),
        bare_answers=threads.bare_answers(message.text for message in conversation if message.role == "user"),
        private_notes=with_notes,
        confidential_fields=policy.withheld_fields,
        truncated=request.truncated,
        evidence=precedence.gather_evidence(case),
        wants_advice=speech.intent(request.message) == "advice",
        tools=tuple(schema for name, schema in parts.tools.schemas.items() if name in policy.tools),
        rejected=_draft_message(case) if objections else None,
        objections=objections,
        sent=uncited(run.sent.text),
    )


def _draft_message(case: Case) -> Message:
    """Return the case's draft as the worker wrote it, or as a plain message if that was not kept."""
    text = case.draft or ""
    for message in case.written:
        if not message.calls and message.text == text:
            return message
    return Message(role="assistant", text=text)


def _changes_for(work: Work, case: Case, most_calls: int) -> Changes:
    """Return the changes that add the worker's calls or draft to the case. Raise if they cannot be used."""
    if calls := work.message.calls:
        if len(case.actions) + len(calls) > most_calls:
            problem = f"proposed more than {most_calls} tool calls in one request"
            raise ProviderError("worker", f"{problem}; use a stronger model, or raise limits.tool_calls")
        return _with_calls(case, [work.message.model_copy(update={"id": uuid.uuid4().hex})], calls)
    if not work.draft or not sentences(work.draft):
        raise ProviderError("worker", "returned an empty draft; ask again, or use another model")
    return {
        "written": (*_messages_with_calls(case), work.message),
        "draft": work.draft,
        "drafts": (*case.drafts, work.draft),
    }


def _with_calls(case: Case, messages: Sequence[Message], calls: Sequence[Call]) -> Changes:
    """Return the changes that add proposed calls to the case, with the worker's messages that make them."""
    return {
        "written": (*_messages_with_calls(case), *messages),
        "actions": (*case.actions, *(Action(call=call) for call in calls)),
    }


def _messages_with_calls(case: Case) -> list[Message]:
    """Return what the worker has written for the case, without its drafts."""
    return [message for message in case.written if message.calls]
