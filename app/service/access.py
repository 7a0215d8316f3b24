"""What every route depends on: the service's parts, and a verified caller."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from hindgate.adapters.ledger import SqlLedger
from hindgate.app.auth.identity import LOCAL, ForbiddenError, Identity, UnauthenticatedError
from hindgate.app.auth.verifier import Verifier
from hindgate.app.service.guards import RateLimit
from hindgate.core import Review
from hindgate.core.runtime.capacity import Capacity
from hindgate.domains.negotiation.desk import Desk
from hindgate.graph import Agent
from hindgate.graph.compiled import parts_of

# It checks nothing, and is there only so that the OpenAPI document says how to sign in.
_bearer_scheme = HTTPBearer(auto_error=False)


@dataclass(frozen=True)
class Parts:
    """What the service's routes work with.

    Attributes:
        agent_for: Gives the agent that can continue a review, which may not be `agent`.
        desk: Gives the negotiation desk, which is built on first use.
        verifier_capacity: The threads on which tokens are verified, since that may block.
    """

    agent: Agent
    agent_for: Callable[[Review], Agent]
    desk: Callable[[], Desk]
    verifier: Verifier
    rate_limit: RateLimit
    verifier_capacity: Capacity = field(default_factory=lambda: Capacity(4, 4))

    @property
    def ledger(self) -> SqlLedger:
        return parts_of(self.agent.graph).ledger

    async def review_and_agent(self, review_id: str) -> tuple[Review, Agent]:
        """Return a review from the ledger, and the agent that can continue its request."""
        review = await run_in_threadpool(self.ledger.review, review_id)
        agent = await run_in_threadpool(self.agent_for, review)
        return review, agent


async def _service_parts(request: Request) -> Parts:
    """Return the parts of the service that received this request."""
    parts: Parts = request.app.state.parts
    return parts


Service = Annotated[Parts, Depends(_service_parts)]


async def _authenticate(request: Request, service: Service, _: Annotated[object, Depends(_bearer_scheme)]) -> Identity:
    """Return who sent a request, and count it against their rate limit.

    With no auth configured, that is the local operator. A refused token counts against its address.
    """
    identity = LOCAL
    if service.verifier.configured:
        verify = functools.partial(service.verifier.verify, request.headers)
        try:
            identity = await service.verifier_capacity.run(verify)
        except UnauthenticatedError:
            address = request.client.host if request.client else None
            service.rate_limit.spend(address)
            raise
    request.state.caller = identity
    service.rate_limit.spend(identity)
    return identity


Caller = Annotated[Identity, Depends(_authenticate)]


async def _require_operator(caller: Caller) -> Identity:
    """Return the caller if they are an operator, and raise `ForbiddenError` if not."""
    if not caller.is_operator:
        raise ForbiddenError("this needs the operator role")
    return caller


Operator = Annotated[Identity, Depends(_require_operator)]
operators_only = Depends(_require_operator)
