"""The FastAPI application."""

import asyncio
import functools
import importlib.metadata
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import structlog
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from hindgate.app.auth.identity import Verifier
from hindgate.app.service import briefs, customers, memories, operators, queue, review
from hindgate.app.service.access import Parts
from hindgate.app.service.failures import handle_errors
from hindgate.app.service.guards import Guards, RateLimit
from hindgate.app.service.webhooks import Endpoint
from hindgate.core import Review
from hindgate.core.runtime.waiting import sql
from hindgate.domains import negotiation
from hindgate.domains.negotiation.desk import Desk
from hindgate.graph import Agent, resumes
from hindgate.graph.compiled import parts_of
from hindgate.graph.upkeep import recovery

log = structlog.get_logger()
_RECOVER_SECONDS = 15
_WEBHOOK_SECONDS = 1


async def _repeatedly(work: Callable[[], Awaitable[None]], seconds: float, failure: str) -> None:
    while True:
        try:
            await work()
        except Exception as error:
            log.warning(failure, error=type(error).__name__)
        await asyncio.sleep(seconds)


def create_app(agent: Agent, agent_for: Callable[[Review], Agent] | None = None, desk: Desk | None = None) -> FastAPI:
    """`agent_for` finds the graph that can continue a review, when several share the ledger."""
    settings, ledger = (wiring := parts_of(agent.graph)).settings, wiring.ledger
    get_desk = functools.cache(lambda: desk or Desk(ledger=ledger))

    def continuing(held: Review) -> Agent:
        found = agent_for(held) if agent_for else agent
        is_brief = negotiation.owns(held) and not resumes.can_continue(held, parts_of(found.graph))
        return get_desk().agent if is_brief else found

    parts = Parts(agent, continuing, get_desk, Verifier(settings), RateLimit(settings.requests_a_minute))

    async def recover() -> None:
        """The other graphs go first, since only they have the hooks of their tools."""
        others = await sql(lambda: {continuing(held) for held in recovery.unfinished(wiring)} - {agent})
        for each in (*others, agent):
            await each.arecover()

    endpoints = [Endpoint(url, settings, ledger) for url in settings.webhook_urls]

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sending = (functools.partial(asyncio.to_thread, endpoint.catch_up) for endpoint in endpoints)
        tasks = [asyncio.create_task(_repeatedly(send, _WEBHOOK_SECONDS, "webhook_failed")) for send in sending]
        tasks.append(asyncio.create_task(_repeatedly(recover, _RECOVER_SECONDS, "recovery_failed")))
        yield
        for task in tasks:
            task.cancel()

    # FastAPI's own documentation pages load scripts from other hosts. /openapi.json stays.
    version = importlib.metadata.version("hindgate")
    app = FastAPI(title="hindgate", version=version, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.parts = parts
    handle_errors(app)
    app.add_middleware(Guards, local_only=not parts.verifier.configured, most_bytes=settings.body_bytes)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Needs no token. 200 when the ledger answers."""
        await asyncio.to_thread(ledger.threads.scope, "health")  # not behind the requests' busy threads
        return {"status": "ok"}

    for routes in (customers, memories, queue, review, operators, briefs):
        app.include_router(routes.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("console"), html=True))
    return app
