"""What every route depends on: the service's parts, and a verified caller."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from hindgate.adapters.ledger import SqlLedger
from hindgate.app.auth.identity import LOCAL, ForbiddenError, Identity, UnauthenticatedError, Verifier
from hindgate.app.service.guards import RateLimit
from hindgate.core import Review
from hindgate.core.runtime.capacity import Capacity
from hindgate.domains.negotiation.desk import Desk
from hindgate.graph import Agent
from hindgate.graph.compiled import parts_of

_documented = HTTPBearer(auto_error=False)  # only so that the OpenAPI document says how to sign in


@dataclass(frozen=True)
class Parts:
    agent: Agent
    agent_for: Callable[[Review], Agent]
    desk: Callable[[], Desk]
    verifier: Verifier
    rate: RateLimit
    verifying: Capacity = field(default_factory=lambda: Capacity(4, 4))  # for verifying tokens, which may block

    @property
    def ledger(self) -> SqlLedger:
        return parts_of(self.agent.graph).ledger

    async def review(self, review_id: str) -> tuple[Review, Agent]:
        """A review, and the agent that can carry it on."""
        found = await run_in_threadpool(self.ledger.review, review_id)
        return found, await run_in_threadpool(self.agent_for, found)


async def _parts(request: Request) -> Parts:
    parts: Parts = request.app.state.parts
    return parts


Service = Annotated[Parts, Depends(_parts)]


async def _caller(request: Request, service: Service, _: Annotated[object, Depends(_documented)]) -> Identity:
    verify = functools.partial(service.verifier.verify, request.headers)
    try:
        identity = await service.verifying.run(verify) if service.verifier.configured else LOCAL
    except UnauthenticatedError:
        service.rate.spend(request.client and request.client.host)
        raise
    request.state.caller = identity
    service.rate.spend(identity)
    return identity


Caller = Annotated[Identity, Depends(_caller)]


async def _operator(caller: Caller) -> Identity:
    if caller.role != "operator":
        raise ForbiddenError("this needs the operator role")
    return caller


Operator = Annotated[Identity, Depends(_operator)]
operators_only = Depends(_operator)
