"""The FastAPI application: its routes, its guards, and the work that it does in the background."""

import asyncio
import functools
import importlib.metadata
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import structlog
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from hindgate.app.auth.verifier import Verifier
from hindgate.app.service import briefs, customers, memories, operators, queue, review_details
from hindgate.app.service.access import Parts
from hindgate.app.service.errors import handle_errors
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


def create_app(agent: Agent, agent_for: Callable[[Review], Agent] | None = None, desk: Desk | None = None) -> FastAPI:
    """Return the HTTP service for an agent, with the API under /api and the console at /.

    Args:
        agent_for: Finds the agent that can continue a review, when several share the ledger.
        desk: The negotiation desk. By default, one on the agent's ledger is built on first use.
    """
    graph_parts = parts_of(agent.graph)
    settings = graph_parts.settings
    ledger = graph_parts.ledger

    @functools.cache
    def get_desk() -> Desk:
        return desk or Desk(ledger=ledger)

    def agent_for_review(review: Review) -> Agent:
        """Return the agent that can continue a review.

        For a withheld brief, it may be the desk's.
        """
        candidate = agent_for(review) if agent_for else agent
        if negotiation.owns(review) and not resumes.can_continue(review, parts_of(candidate.graph)):
            return get_desk().agent
        return candidate

    parts = Parts(
        agent=agent,
        agent_for=agent_for_review,
        desk=get_desk,
        verifier=Verifier(settings),
        rate_limit=RateLimit(settings.requests_a_minute),
    )
    endpoints = [Endpoint(url, settings, ledger) for url in settings.webhook_urls]

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        """Run the background tasks for as long as the service runs."""
        tasks = _start_background_tasks(parts, endpoints)
        yield
        for task in tasks:
            task.cancel()

    version = importlib.metadata.version("hindgate")
    # FastAPI's own documentation pages load scripts from other hosts. /openapi.json stays.
    app = FastAPI(title="hindgate", version=version, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.parts = parts
    handle_errors(app)
    app.add_middleware(Guards, local_only=not parts.verifier.configured, max_body_bytes=settings.body_bytes)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Return 200 if the ledger answers. It needs no token."""
        # Not on the requests' own threads, which may all be busy.
        await asyncio.to_thread(ledger.threads.scope, "health")
        return {"status": "ok"}

    for routes in (customers, memories, queue, review_details, operators, briefs):
        app.include_router(routes.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("console"), html=True))
    return app


def _start_background_tasks(parts: Parts, endpoints: Sequence[Endpoint]) -> list[asyncio.Task[None]]:
    """Start and return a task that sends each endpoint its webhooks, and one that runs recovery."""
    loops = []
    for endpoint in endpoints:
        send_webhooks = functools.partial(asyncio.to_thread, endpoint.catch_up)
        loops.append(_repeat_forever(send_webhooks, _WEBHOOK_SECONDS, "webhook_failed"))
    recover = functools.partial(_recover, parts)
    loops.append(_repeat_forever(recover, _RECOVER_SECONDS, "recovery_failed"))
    return [asyncio.create_task(loop) for loop in loops]


async def _repeat_forever(work: Callable[[], Awaitable[None]], pause_seconds: float, failure_event: str) -> None:
    """Run `work` again and again, with a pause between. An error is logged as `failure_event`."""
    while True:
        try:
            await work()
        except Exception as error:
            log.warning(failure_event, error=type(error).__name__)
        await asyncio.sleep(pause_seconds)


async def _recover(parts: Parts) -> None:
    """Finish what a crash left undone, for the service's agent and any other on its ledger."""

    def find_other_agents() -> set[Agent]:
        """Return the agents, apart from the service's own, that have an unfinished review."""
        reviews = recovery.unfinished(parts_of(parts.agent.graph))
        return {parts.agent_for(review) for review in reviews} - {parts.agent}

    # The others go first, since only they have the hooks of their tools.
    for other_agent in await sql(find_other_agents):
        await other_agent.arecover()
    await parts.agent.arecover()
