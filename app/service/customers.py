"""The routes that a user may call. Each returns only what a customer may see."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import AfterValidator
from starlette.concurrency import run_in_threadpool

from hindgate.app.identity import ForbiddenError, Identity, public_message
from hindgate.app.service.access import Caller, Service
from hindgate.core import Event, Note, NotFoundError, Reply, Settlement, Stored
from hindgate.core.values import Frozen, Name, storable

router = APIRouter(tags=["customers"])


class Asking(Frozen):
    """Only an operator may name a `user` or `project` other than their token's."""

    message: str
    thread_id: Name | None = None
    request_id: Name | None = None
    agent: Name = "assistant"
    user: Name | None = None
    project: Name | None = None


class Remembering(Note):
    data: dict[Name, Annotated[str, AfterValidator(storable)]] = {}
    user: Name | None = None
    project: Name | None = None


@router.get("/me")
async def me(caller: Caller) -> Identity:
    return caller


def _asker(body: Asking, caller: Identity, service: Service) -> Callable[..., Reply]:
    scope, fields = caller.scope(body.user, body.project), body.model_dump(exclude={"user", "project"})
    fields |= {**dict(scope), "by_operator": scope.user != caller.name}
    return lambda progress=None: service.agent.ask(**fields, progress=progress)


@router.post("/ask")
def ask(body: Asking, caller: Caller, service: Service) -> Reply:
    """A repeated `request_id` returns the stored reply, so a request is safe to retry on any replica."""
    return _asker(body, caller, service)()


@router.post("/ask/stream", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
async def ask_with_progress(body: Asking, caller: Caller, service: Service) -> StreamingResponse:
    """Server-sent events: `progress` with each finished node's name, then one `reply` or `error`."""
    asker, loop = _asker(body, caller, service), asyncio.get_running_loop()
    events: asyncio.Queue[tuple[str, object]] = asyncio.Queue()

    def send(event: str, data: object) -> None:
        loop.call_soon_threadsafe(events.put_nowait, (event, data))

    def work() -> None:
        try:
            send("reply", asker(lambda node: send("progress", {"node": node})).model_dump(mode="json"))
        except Exception as error:
            send("error", {"outcome": "error", "error": public_message(error, caller)})

    async def stream() -> AsyncIterator[str]:
        working, event = asyncio.ensure_future(run_in_threadpool(work)), "progress"
        while event == "progress":
            event, data = await events.get()
            yield f"event: {event}\ndata: {json.dumps(data)}\n\n"
        await working

    return StreamingResponse(stream(), media_type="text/event-stream")


@router.post("/remember")
def remember(body: Remembering, caller: Caller, service: Service) -> list[Stored]:
    scope, given = caller.scope(body.user, body.project), body.model_fields_set - {"user", "project"}
    # Otherwise a customer could forge an outcome, or overwrite what the team has decided.
    if caller.role != "operator" and (given - {"text", "kind", "entities"} or body.kind not in ("fact", "constraint")):
        raise ForbiddenError("a user may give only text, entities, and the kind fact or constraint")
    note = Note.model_validate(body.model_dump(include=given))
    return service.agent.remember(note, user=scope.user, project=scope.project)


@router.post("/reviews/{review_id}/settle")
def settle(review_id: Name, body: Settlement, caller: Caller, service: Service) -> Reply:
    """A user settles their own confirmations. An operator settles everything else."""
    review = service.agent.review(review_id)
    if caller.role != "operator":
        if review.scope != caller.scope():
            raise NotFoundError("you have no such review")
        if review.kind != "confirm":
            raise ForbiddenError("this review needs an operator")
    return service.agent_for(review).settle(review_id, body, caller.actor)


@router.get("/events")
def events(
    caller: Caller,
    service: Service,
    after: Annotated[int, Query(ge=0, lt=2**63)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Event]:
    """Reviews opened and settled: a user's own, or for an operator everyone's."""
    return service.agent._ledger.events(after, limit, None if caller.role == "operator" else caller.scope())
