"""The routes that a user may call. Each returns only what a customer may see."""

import asyncio
import functools
import json
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import StreamingResponse

from hindgate.app.auth.identity import ForbiddenError, Identity, public_message
from hindgate.app.service.access import Caller, Service
from hindgate.core import Event, NotFoundError, Reply, Review, Settlement
from hindgate.core.languages import Language
from hindgate.core.values import Frozen, Name
from hindgate.graph import transcripts
from hindgate.graph.compiled import parts_of
from hindgate.policies.actions import tool_questions

router = APIRouter(tags=["customers"])


class Asking(Frozen):
    """A message to answer.

    Only an operator may name a `user` or `project` other than their token's.
    """

    message: str
    thread_id: Name | None = None
    request_id: Name | None = None
    agent: Name = "assistant"
    language: Language | None = None
    user: Name | None = None
    project: Name | None = None


@router.get("/me")
async def me(caller: Caller) -> Identity:
    """Return the caller's name, project and role."""
    return caller


def _prepare_ask(body: Asking, caller: Identity, service: Service) -> Callable[..., Coroutine[Any, Any, Reply]]:
    """Check that the caller may use the scope, and return `Agent.aask` with the body filled in."""
    scope = caller.scope(body.user, body.project)
    fields = body.model_dump(exclude={"user", "project"})
    by_operator = scope.user != caller.name
    return functools.partial(service.agent.aask, **fields, **dict(scope), by_operator=by_operator)


@router.post("/ask")
async def ask(body: Asking, caller: Caller, service: Service, request: Request) -> Reply:
    """Answer a message. If the client hangs up first, the request is cancelled.

    A repeated `request_id` returns the stored reply, so a request is safe to retry on any replica.
    """
    ask_agent = _prepare_ask(body, caller, service)
    reply_task = asyncio.create_task(ask_agent())
    # The body has been read, so all that can still be received is the client's disconnect.
    disconnect = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([reply_task, disconnect], return_when=asyncio.FIRST_COMPLETED)
    finally:
        reply_task.cancel()
        disconnect.cancel()
    if not reply_task.done():
        raise HTTPException(499, "the client hung up")
    return reply_task.result()


@router.post("/ask/stream", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
async def ask_as_stream(body: Asking, caller: Caller, service: Service) -> StreamingResponse:
    """Answer a message as a stream of server-sent events.

    They are `progress` with each finished node's name, and then one `reply` or `error`. If the policy streams,
    `activity` tells what the request has begun to do, and `text` has each piece of the reply.
    """
    ask_agent = _prepare_ask(body, caller, service)
    event_queue = asyncio.Queue[tuple[str, object]]()

    loop = asyncio.get_running_loop()

    def queue(event: str, data: object) -> None:
        """Queue an event. An agent whose checkpointer only blocks runs in another thread."""
        loop.call_soon_threadsafe(event_queue.put_nowait, (event, data))

    listeners: dict[str, Callable[[str], None]] = {"progress": lambda node: queue("progress", {"node": node})}
    if parts_of(service.agent.graph).policy.gate.stream:
        listeners["on_activity"] = lambda activity: queue("activity", {"activity": activity})
        listeners["on_text"] = lambda piece: queue("text", {"text": piece})

    async def answer_into_queue() -> None:
        """Ask the agent, and queue its progress and then its reply or error."""
        try:
            reply = await ask_agent(**listeners)
            queue("reply", reply.model_dump(mode="json"))
        except Exception as error:
            queue("error", {"outcome": "error", "error": public_message(error, caller)})

    async def stream_events() -> AsyncIterator[str]:
        """Start the request, and yield its events as text.

        Closing the stream cancels the request.
        """
        answer_task = asyncio.create_task(answer_into_queue())
        try:
            while True:
                event, data = await event_queue.get()
                yield f"event: {event}\ndata: {json.dumps(data)}\n\n"
                if event in ("reply", "error"):
                    return
        finally:
            answer_task.cancel()

    return StreamingResponse(stream_events(), media_type="text/event-stream")


@router.get("/threads")
def threads(
    caller: Caller,
    service: Service,
    user: Name | None = None,
    project: Name | None = None,
    offset: Annotated[int, Query(ge=0, le=10**6)] = 0,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> transcripts.Headings:
    """List a page of the caller's conversations, the latest first."""
    return transcripts.headings(service.agent.graph, caller.scope(user, project), offset, limit)


@router.get("/thread")
def thread(
    thread_id: Name, caller: Caller, service: Service, user: Name | None = None, project: Name | None = None
) -> transcripts.Transcript:
    """Return a conversation as the customer saw it. A new thread, or someone else's, is empty."""
    return transcripts.transcript(service.agent.graph, caller.scope(user, project), thread_id)


@router.post("/reviews/{review_id}/settle")
async def settle(review_id: Name, body: Settlement, caller: Caller, service: Service) -> Reply:
    """Decide a review, continue its request, and return the reply for the customer.

    A user settles their own confirmations. An operator settles everything else.
    """
    review, agent = await service.review_and_agent(review_id)
    if not caller.is_operator:
        _check_user_may_settle(review, body, caller)
    return await agent.asettle(review_id, body, caller.actor)


def _check_user_may_settle(review: Review, settlement: Settlement, user: Identity) -> None:
    """Raise unless the review is this user's own confirmation, and any answer is theirs to give."""
    if review.scope != user.scope():
        raise NotFoundError("you have no such review")
    if review.kind != "confirm":
        raise ForbiddenError("this review needs an operator")
    question = review.action.question if review.action else None
    if question and settlement.answer is not None and not tool_questions.elicitation_requests(question):
        raise ForbiddenError("only the company's own code may answer this tool; you may reject the call")


@router.get("/events")
def events(
    caller: Caller,
    service: Service,
    after: Annotated[int, Query(ge=0, lt=2**63)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Event]:
    """List the reviews opened and settled after the event whose id is `after`, in order.

    A user gets their own, and an operator everyone's.
    """
    scope = None if caller.is_operator else caller.scope()
    return service.ledger.events(after, limit, scope)
