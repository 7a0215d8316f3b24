"""The routes for operators: the gate alone, the audit log, and a look into memory."""

from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel

from hindgate.adapters.ledger.audit import Verification
from hindgate.app.service import reports, traces
from hindgate.app.service.access import Operator, Service, operators_only
from hindgate.core import NotFoundError, Snapshot, Turn
from hindgate.core.audit import Logged, Ruled
from hindgate.core.runtime.waiting import in_pool
from hindgate.core.values import Frozen, Name, Time, parse
from hindgate.graph import gate
from hindgate.graph.compiled import parts_of

router = APIRouter(tags=["operators"], dependencies=[operators_only])
router.include_router(reports.router)
Most = Annotated[int, Query(ge=1, le=1000)]


class Checking(BaseModel, extra="allow"):
    """A row of `hindgate check`: OpenAI-style `messages`, or a `question` and `facts`, with the `draft`."""

    messages: list[dict[str, Any]] | None = None
    question: str | None = None
    facts: list[str] | None = None
    draft: str | None = None
    today: str | None = None


class Forgetting(Frozen):
    user: Name
    project: Name = "default"
    document_id: Name | None = None
    erased_elsewhere: bool = False


class Recalling(Frozen):
    message: str
    user: Name | None = None
    project: Name | None = None
    history: tuple[Turn, ...] = ()
    walk: bool | None = None
    as_of: Time | None = None


@router.post("/check", response_model_exclude={"decisions"})
async def check(body: Checking, service: Service) -> gate.Checked:
    """The gate alone, on a draft of your own: `review` means withhold it. Nothing is stored."""
    row = await in_pool("compute", lambda: parse(gate.Row, dict(body), "cannot check it"))
    return await gate.checked(row, parts_of(service.agent.graph))


@router.post("/recall")
async def recall(body: Recalling, caller: Operator, service: Service) -> Snapshot:
    """The snapshot that `ask` would use, with each fact's scores, rank, entities and path."""
    scope = caller.scope(body.user, body.project)
    return await service.agent.arecall(
        body.message, history=body.history, walk=body.walk, as_of=body.as_of, **dict(scope)
    )


@router.post("/forget")
def forget(body: Forgetting, service: Service) -> dict[str, bool]:
    return {"forgotten": service.agent.forget(**dict(body))}


@router.get("/audit")
def audit(
    service: Service,
    action: Ruled | None = None,
    agent_id: Name | None = None,
    tool_name: Name | None = None,
    since: Time | None = None,
    after: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    limit: Most = 100,
) -> list[Logged]:
    """The newest first; or with `after`, the entries that follow that number, in order."""
    found = service.ledger.audit.entries(
        action=action, agent_id=agent_id, tool_name=tool_name, since=since, after=after or 0, newest_first=after is None
    )
    return list(islice(found, limit))


@router.get("/audit/verify")
def verify(service: Service) -> Verification:
    return service.ledger.audit.verify()


@router.get("/audit/daily")
def daily(service: Service, days: Annotated[int, Query(ge=1, le=366)] = 30) -> dict[str, dict[str, int]]:
    """For each UTC day that has any, the count of each kind of decision."""
    return service.ledger.audit.daily(datetime.now(UTC) - timedelta(days=days))


@router.get("/trace")
def trace(
    request_id: Name,
    caller: Operator,
    service: Service,
    user: Name | None = None,
    project: Name | None = None,
    entry: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
) -> traces.Trace:
    """A request's path through the graph, from the audit log.

    `user`, or the number of one `entry` of the request, tells apart requests that share an id.
    """
    audit, scope = service.ledger.audit, caller.scope(user, project) if user else None
    named = next(audit.entries(number=entry, with_payloads=True), None) if entry else None
    scope = traces.scope_of(named) if named else scope
    found = audit.entries(correlation_id=request_id, scope=scope, with_payloads=True)
    if named and not scope:  # erased, or made outside the graph
        found = (each for each in found if not traces.scope_of(each))
    if not (entries := list(islice(found, 200))):
        raise NotFoundError("the audit log has no request with this id")
    return traces.of(request_id, entries)
