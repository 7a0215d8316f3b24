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
from hindgate.core import Event, NotFoundError, Reply, Settlement
from hindgate.core.values import Frozen, Name
from hindgate.graph import transcripts
from hindgate.policies.actions import tool_questions

router = APIRouter(tags=["customers"])


class Asking(Frozen):
    """Only an operator may name a `user` or `project` other than their token's."""

    message: str
    thread_id: Name | None = None
    request_id: Name | None = None
    agent: Name = "assistant"
    user: Name | None = None
    project: Name | None = None


@router.get("/me")
async def me(caller: Caller) -> Identity:
    return caller


def _asker(body: Asking, caller: Identity, service: Service) -> Callable[..., Coroutine[Any, Any, Reply]]:
    scope, fields = caller.scope(body.user, body.project), body.model_dump(exclude={"user", "project"})
    return functools.partial(service.agent.aask, **fields, **dict(scope), by_operator=scope.user != caller.name)


@router.post("/ask")
async def ask(body: Asking, caller: Caller, service: Service, request: Request) -> Reply:
    """A repeated `request_id` returns the stored reply, so a request is safe to retry on any replica."""
    asking = asyncio.create_task(_asker(body, caller, service)())
    hanging_up = asyncio.ensure_future(request.receive())  # the body has been read, so that is all there is to come
    try:
        await asyncio.wait([asking, hanging_up], return_when=asyncio.FIRST_COMPLETED)
    finally:
        asking.cancel()
        hanging_up.cancel()
    if not asking.done():
        raise HTTPException(499, "the client hung up")
    return asking.result()


@router.post("/ask/stream", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
async def ask_with_progress(body: Asking, caller: Caller, service: Service) -> StreamingResponse:
    """Server-sent events: `progress` with each finished node's name, then one `reply` or `error`."""
    asker, events = _asker(body, caller, service), asyncio.Queue[tuple[str, object]]()

    async def work() -> None:
        try:
            reply = await asker(progress=lambda node: events.put_nowait(("progress", {"node": node})))
            events.put_nowait(("reply", reply.model_dump(mode="json")))
        except Exception as error:
            events.put_nowait(("error", {"outcome": "error", "error": public_message(error, caller)}))

    async def stream() -> AsyncIterator[str]:
        working, event = asyncio.create_task(work()), "progress"
        try:
            while event == "progress":
                event, data = await events.get()
                yield f"event: {event}\ndata: {json.dumps(data)}\n\n"
        finally:
            working.cancel()

    return StreamingResponse(stream(), media_type="text/event-stream")


@router.get("/threads")
def threads(
    caller: Caller,
    service: Service,
    user: Name | None = None,
    project: Name | None = None,
    offset: Annotated[int, Query(ge=0, le=10**6)] = 0,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> transcripts.Headings:
    """The caller's conversations, the latest first."""
    return transcripts.headings(service.agent.graph, caller.scope(user, project), offset, limit)


@router.get("/thread")
def thread(
    thread_id: Name, caller: Caller, service: Service, user: Name | None = None, project: Name | None = None
) -> transcripts.Transcript:
    """One conversation as the customer saw it. A thread that is new, or someone else's, is empty."""
    return transcripts.transcript(service.agent.graph, caller.scope(user, project), thread_id)


@router.post("/reviews/{review_id}/settle")
async def settle(review_id: Name, body: Settlement, caller: Caller, service: Service) -> Reply:
    """A user settles their own confirmations. An operator settles everything else."""
    review, agent = await service.review(review_id)
    if caller.role != "operator":
        if review.scope != caller.scope():
            raise NotFoundError("you have no such review")
        if review.kind != "confirm":
            raise ForbiddenError("this review needs an operator")
        question = review.action.question if review.action else None
        if question and body.answer is not None and not tool_questions.elicited(question):
            raise ForbiddenError("only the company's own code may answer this tool; you may reject the call")
    return await agent.asettle(review_id, body, caller.actor)


@router.get("/events")
def events(
    caller: Caller,
    service: Service,
    after: Annotated[int, Query(ge=0, lt=2**63)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Event]:
    """Reviews opened and settled: a user's own, or for an operator everyone's."""
    return service.ledger.events(after, limit, None if caller.role == "operator" else caller.scope())
