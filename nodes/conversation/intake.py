"""The `intake` node: make the case for a new request, or pick up the one that a review left waiting."""

import functools
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import structlog

from hindgate.core.actions import Action, CallReport
from hindgate.core.case import Case, Request
from hindgate.core.conversation import Message
from hindgate.core.errors import InputError
from hindgate.core.evidence import Snapshot
from hindgate.core.runtime.waiting import sql
from hindgate.nodes.conversation import confirmations, retries, withdrawals
from hindgate.nodes.conversation.confirmations import Continuation
from hindgate.nodes.memory import learning
from hindgate.nodes.node import Changes
from hindgate.nodes.parts import Parts
from hindgate.nodes.replies.delivery import send
from hindgate.nodes.run import Run
from hindgate.policies.conversation import language, speech, threads
from hindgate.policies.conversation.request_fields import request_fields

log = structlog.get_logger()
_NO_MEMORY_YET = Snapshot.of([], "off")


@dataclass(frozen=True)
class Thread:
    """What a thread has kept.

    Attributes:
        conversation: All its messages, with tool calls and results.
        shown: What the customer sees of those, ending with their new message.
        truncated: The thread has dropped its oldest turns.
        shown_review_id: The review that the last reply told of: "" if none, None if no reply is known.
        last_asked_at: When the thread's previous request was made.
    """

    conversation: Sequence[Message] = ()
    shown: Sequence[Message] = ()
    truncated: bool = False
    shown_review_id: str | None = None
    last_asked_at: datetime | None = None


async def intake(thread: Thread, run: Run, parts: Parts) -> tuple[Thread, Changes]:
    """Return the thread with the run's new messages, and the case to work on.

    The case is new, unless the run settles or continues a review, or puts an open one again. If that
    review has a reply already, as on a retry, the changes have the reply too.
    """
    if run.continued_review:
        review, dropped = Continuation(await sql(parts.ledger.review, run.continued_review))
    else:
        review, dropped = await _read_message(thread, run, parts)
    thread = _with_new_messages(thread, run, parts)

    if review is None:
        if not run.proposed_call:
            await learning.queue_message(thread.shown[-1], run, parts)
        return thread, {"case": new_case(thread, run, parts, dropped)}

    if review.status == "open" and not run.continued_review:  # it is put again
        case = review.case.model_copy(update={"settled": (review.kind, "open")})
    else:
        case = review.case.model_copy(update={"review_id": review.id})
    if review.reply:
        return thread, {"case": case, **await send(review.reply, case, run, parts)}
    return thread, {"case": case}


async def _read_message(thread: Thread, run: Run, parts: Parts) -> Continuation:
    """Return what the run's message means for the reviews: a retry, an answer, a withdrawal, or nothing.

    Raises:
        InputError: The run has no new message, and no call from code.
    """
    message = None if run.proposed_call else _customers_message(thread.shown, run)
    request_id = run.context.request_id or (message.id if message else "")
    reviews = await sql(parts.ledger.reviews_for, run.thread_id, request_id)
    is_resent = message is not None and message is not thread.shown[-1]
    if earlier := retries.review_of_earlier_attempt(reviews, message, run, is_resent=is_resent):
        return Continuation(earlier)
    if is_resent or not (message or run.proposed_call):
        raise InputError("there is no message to answer; send a new one from the user")

    withdrawn: tuple[CallReport, ...] = ()
    if message:
        answers_a_proposal = confirmations.open_proposals(reviews) and speech.consent(message.text) is not None
        if not answers_a_proposal:
            withdrawn = confirmations.dropped_calls(await withdrawals.apply_message(message.text, run, parts))
    review, dropped = await confirmations.apply_message(message, reviews, thread.shown_review_id, run, parts)
    return Continuation(review, (*withdrawn, *dropped))


def _customers_message(shown: Sequence[Message], run: Run) -> Message | None:
    """Return the shown message that this run is to answer, or None if that is not the customer's.

    It is the last one, unless it was sent again under its id, and so stands where it stood before.
    """
    sent_id = next((message.id for message in reversed(run.input_messages) if message.spoken), None)
    for message in reversed(shown):
        if sent_id is None or message.id == sent_id:
            return message if message.role == "user" else None
    return None


def _with_new_messages(thread: Thread, run: Run, parts: Parts) -> Thread:
    """Return the thread with the run's input added, and without the oldest turns if it is now too long."""
    whole = threads.merge_new_messages(thread.conversation, thread.shown, run.input_messages)
    kept = threads.trim_to_limits(whole, parts.policy.limits)
    dropped_count = len(whole) - len(kept)
    if dropped_count > 0:
        log.info("conversation_truncated", thread_id=run.thread_id, dropped=dropped_count)
    return replace(thread, conversation=kept, truncated=thread.truncated or dropped_count > 0)


def new_case(thread: Thread, run: Run, parts: Parts, dropped: tuple[CallReport, ...] = ()) -> Case:
    """Return the case of a new request: for the thread's last message, or for the run's call from code.

    `dropped` are the calls of the proposals that the message has ended.
    """
    conversation = list(thread.conversation)
    request_id = run.context.request_id
    if run.proposed_call:  # every request has a message, so the tool's name stands in for one
        conversation.append(Message(role="user", text=run.proposed_call.name))
    elif not request_id:
        request_id = thread.shown[-1].id

    fields = request_fields(conversation, parts.policy)
    instructions = fields.pop("instructions")
    if not (instructions and parts.in_middleware):  # a host's own system prompt replaces that of our role
        role = parts.policy.agents[run.context.agent]
        instructions = tuple(dict.fromkeys([role.instructions, *instructions]))

    request = Request(
        id=request_id or uuid.uuid4().hex,
        thread_id=run.thread_id,
        agent=run.context.agent,
        memory=run.context.memory,
        judge=run.context.judge,
        only_act=run.proposed_call is not None,
        today=parts.clock(),
        previous=thread.last_asked_at,
        truncated=thread.truncated,
        dropped=dropped,
        learns=learning.is_learning(run, parts),
        in_middleware=parts.in_middleware and not run.proposed_call,
        instructions=instructions,
        language=_customers_language(thread, run, parts),
        **fields,
    )
    actions = (Action(call=run.proposed_call),) if run.proposed_call else ()
    return Case(request=request, evidence=_NO_MEMORY_YET, actions=actions)


def _customers_language(thread: Thread, run: Run, parts: Parts) -> str | None:
    """Return the language that calling code states or the thread shows, or None for the policy's own."""
    wording = parts.policy.wording
    if wording.detect_language and not run.context.language and not language.CAN_DETECT:
        _warn_once_of_no_detector()
    messages = [message.text for message in thread.conversation if message.role == "user"]
    return language.choose(run.context.language, messages, wording)


@functools.cache
def _warn_once_of_no_detector() -> None:
    log.warning("language_not_detected", fix="install pycld2, pass `language`, or set wording.detect_language = false")
