"""What every route depends on: the service's parts, and a verified caller."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from hindgate.app.identity import LOCAL, ForbiddenError, Identity, UnauthenticatedError, Verifier
from hindgate.app.service.guards import RateLimit
from hindgate.core import Review
from hindgate.graph import Agent

_documented = HTTPBearer(auto_error=False)  # only so that the OpenAPI document says how to sign in


@dataclass(frozen=True)
class Parts:
    agent: Agent
    agent_for: Callable[[Review], Agent]
    verifier: Verifier
    rate: RateLimit


async def _parts(request: Request) -> Parts:
    parts: Parts = request.app.state.parts
    return parts


Service = Annotated[Parts, Depends(_parts)]


def _caller(request: Request, service: Service, _: Annotated[object, Depends(_documented)]) -> Identity:
    try:
        identity = (
            service.verifier.verify(request.headers.get("authorization")) if service.verifier.configured else LOCAL
        )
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
