"""Make the case for a new request, or pick up the one that a review left waiting."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import structlog

from hindgate.core.actions import Action, CallReport
from hindgate.core.case import Case, Request
from hindgate.core.conversation import Message
from hindgate.core.evidence import Snapshot
from hindgate.core.runtime.waiting import sql
from hindgate.nodes.conversation import confirmations
from hindgate.nodes.memory import learning
from hindgate.nodes.replies.delivery import send
from hindgate.nodes.run import Changes, Parts, Run
from hindgate.policies.conversation import threads
from hindgate.policies.conversation.request_fields import request_fields

log = structlog.get_logger()
_UNREAD = Snapshot.of([], "off")


@dataclass(frozen=True)
class Thread:
    """What a thread has kept. `shown` is what the customer sees of the `conversation`, with their new message.

    `waited_on` is the review that the last reply told of, or "" if none, and None when no reply is known.
    """

    conversation: Sequence[Message] = ()
    shown: Sequence[Message] = ()
    truncated: bool = False
    waited_on: str | None = None
    last_asked_at: datetime | None = None


async def intake(thread: Thread, run: Run, parts: Parts) -> tuple[Thread, Changes]:
    """The thread with the new message, and the case. A retry of a request that has a reply gets that too."""
    review, dropped = (
        (await sql(parts.ledger.review, run.continues), ())
        if run.continues
        else await confirmations.take(thread.shown, thread.waited_on, run, parts)
    )
    whole = threads.joined(thread.conversation, thread.shown, run.given)
    kept = threads.within(whole, parts.policy.limits)
    if len(kept) < len(whole):
        log.info("conversation_truncated", thread_id=run.thread_id, dropped=len(whole) - len(kept))
    thread = replace(thread, conversation=kept, truncated=thread.truncated or len(kept) < len(whole))
    if review is None:
        if not run.proposes:
            await learning.hear(thread.shown[-1], run, parts)
        return thread, {"case": new_case(thread, run, parts, dropped)}
    waits = review.status == "open" and not run.continues
    case = review.case.model_copy(update={"settled": (review.kind, "open")} if waits else {"review_id": review.id})
    return thread, {"case": case, **(await send(review.reply, case, run, parts) if review.reply else {})}


def new_case(thread: Thread, run: Run, parts: Parts, dropped: tuple[CallReport, ...] = ()) -> Case:
    stand_in = [Message(role="user", text=run.proposes.name)] if run.proposes else []
    fields = request_fields([*thread.conversation, *stand_in], parts.policy)
    given, role = fields.pop("instructions"), parts.policy.agents[run.context.agent].instructions
    request = Request(
        id=run.context.request_id or (None if run.proposes else thread.shown[-1].id) or uuid.uuid4().hex,
        thread_id=run.thread_id,
        agent=run.context.agent,
        memory=run.context.memory,
        judge=run.context.judge,
        only_act=run.proposes is not None,
        today=parts.clock(),
        previous=thread.last_asked_at,
        truncated=thread.truncated,
        dropped=dropped,
        learns=learning.listens(run, parts),
        in_middleware=parts.in_middleware and not run.proposes,
        instructions=given if given and parts.in_middleware else tuple(dict.fromkeys([role, *given])),
        **fields,
    )
    return Case(request=request, evidence=_UNREAD, actions=(Action(call=run.proposes),) if run.proposes else ())
