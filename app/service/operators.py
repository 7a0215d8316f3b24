"""The routes for operators: the gate alone, the audit log, and a look into memory."""

from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel

from hindgate.adapters.files.check_rows import Row
from hindgate.adapters.ledger.audit import Verification
from hindgate.app.service import audit_reports, traces
from hindgate.app.service.access import Operator, Service, operators_only
from hindgate.core import NotFoundError, Snapshot, Turn
from hindgate.core.audit import Logged, Ruled
from hindgate.core.runtime.waiting import in_pool
from hindgate.core.values import Frozen, Name, Time, parse
from hindgate.graph import gate
from hindgate.graph.compiled import parts_of

router = APIRouter(tags=["operators"], dependencies=[operators_only])
router.include_router(audit_reports.router)
_MAX_TRACE_ENTRIES = 200


class Checking(BaseModel, extra="allow"):
    """A row of `hindgate check`: a `draft` or a `call`, and what it answers.

    That is OpenAI-style `messages` or a `question` and `facts`.
    """

    messages: list[dict[str, Any]] | None = None
    question: str | None = None
    facts: list[str] | None = None
    draft: str | None = None
    call: dict[str, Any] | None = None
    today: str | None = None


class Forgetting(Frozen):
    """The user to forget, or one document of theirs.

    `erased_elsewhere` says that you have deleted the threads that an earlier try could not reach.
    """

    user: Name
    project: Name = "default"
    document_id: Name | None = None
    erased_elsewhere: bool = False


class Recalling(Frozen):
    """A message to recall memories for. `as_of` reads memory as it was at that time."""

    message: str
    user: Name | None = None
    project: Name | None = None
    history: tuple[Turn, ...] = ()
    walk: bool | None = None
    as_of: Time | None = None


@router.post("/check", response_model_exclude={"decisions"})
async def check(body: Checking, service: Service) -> gate.Checked:
    """Run the gate alone on a draft or a write of your own. `review` means stop it. Nothing is stored."""
    row = await in_pool("compute", lambda: parse(Row, dict(body), "cannot check it"))
    return await gate.check_row_with(row, parts_of(service.agent.graph))


@router.post("/recall")
async def recall(body: Recalling, caller: Operator, service: Service) -> Snapshot:
    """Return the snapshot that `ask` would use.

    Each fact has its scores, rank, entities and path.
    """
    scope = caller.scope(body.user, body.project)
    return await service.agent.arecall(
        body.message, history=body.history, walk=body.walk, as_of=body.as_of, **dict(scope)
    )


@router.post("/forget")
def forget(body: Forgetting, service: Service) -> dict[str, bool]:
    """Erase one document, or all of a user's data in a project.

    `forgotten` says if there was any.
    """
    return {"forgotten": service.agent.forget(**dict(body))}


@router.get("/audit")
def audit(
    service: Service,
    action: Ruled | None = None,
    agent_id: Name | None = None,
    tool_name: Name | None = None,
    since: Time | None = None,
    after: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Logged]:
    """List audit entries, newest first.

    With `after`, list those after that number, oldest first.
    """
    entries = service.ledger.audit.entries(
        action=action,
        agent_id=agent_id,
        tool_name=tool_name,
        since=since,
        after=after or 0,
        newest_first=after is None,
    )
    return list(islice(entries, limit))


@router.get("/audit/verify")
def verify(service: Service) -> Verification:
    """Check the audit log's hash chain, and name the first entry that was changed or removed."""
    return service.ledger.audit.verify()


@router.get("/audit/daily")
def daily(service: Service, days: Annotated[int, Query(ge=1, le=366)] = 30) -> dict[str, dict[str, int]]:
    """Count each kind of decision for each of the last `days` UTC days that has any."""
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
    """Return a request's path through the graph, from the audit log.

    `user`, or the number of one `entry` of the request, tells apart requests that share an id.
    """
    audit_log = service.ledger.audit
    scope = caller.scope(user, project) if user else None
    chosen_entry = None
    if entry:
        chosen_entry = next(audit_log.entries(number=entry, with_payloads=True), None)
    if chosen_entry:
        scope = traces.scope_of(chosen_entry)

    matches = audit_log.entries(correlation_id=request_id, scope=scope, with_payloads=True)
    if chosen_entry and not scope:  # it was erased, or made outside the graph
        matches = (logged for logged in matches if not traces.scope_of(logged))
    entries = list(islice(matches, _MAX_TRACE_ENTRIES))
    if not entries:
        raise NotFoundError("the audit log has no request with this id")
    return traces.of(request_id, entries)
