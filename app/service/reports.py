"""The operators' routes that search, count and export the audit log."""

import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from hindgate.adapters.ledger.audit_reports import Reports, Selection
from hindgate.app.service import traces
from hindgate.app.service.access import Operator, Service
from hindgate.core.audit import Logged
from hindgate.core.values import Frozen, Name, Time
from hindgate.governance.export import write_csv
from hindgate.policies.audit import overview

router = APIRouter()
Before = Annotated[int | None, Field(ge=1, lt=2**63)]
_SEARCH_BATCH, _SEARCH_BATCHES = 100, 20


class Searching(Selection):
    before: Before = None
    limit: int = Field(default=50, ge=1, le=1000)


class Decisions(Frozen):
    """`count` and `hours` cover every page. `next` is the `before` of the following one."""

    count: int
    hours: dict[Time, dict[str, int]]
    entries: list[Logged]
    next: int | None
    agents: list[str]
    tools: list[str]


class Finding(Frozen):
    text: Name | None = None
    user: Name | None = None
    project: Name | None = None
    before: Before = None
    limit: int = Field(default=50, ge=1, le=100)


class Requests(Frozen):
    """`next` is the `before` of the following page. A search may stop early, with a short page and a `next`."""

    requests: list[traces.Summary]
    next: int | None


@router.get("/audit/search")
def search(asked: Annotated[Searching, Query()], service: Service) -> Decisions:
    """A page of the log, newest first, with the counts of all that matches, and the period's agents and tools."""
    reports = Reports(service.ledger.db)
    hours, found = reports.hourly(asked), reports.page(asked, asked.before, asked.limit + 1)
    return Decisions(
        count=sum(sum(counts.values()) for counts in hours.values()),
        hours=hours,
        entries=found[: asked.limit],
        next=found[asked.limit - 1].number if found[asked.limit :] else None,
        agents=reports.names("agent_id", asked),
        tools=reports.names("tool_name", asked),
    )


@router.get("/audit/export", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
def export(asked: Annotated[Selection, Query()], service: Service) -> StreamingResponse:
    """All that matches, as CSV. It holds no payload, and no cell that a spreadsheet would run."""

    def chunks() -> Iterator[str]:
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as file:
            write_csv(Reports(service.ledger.db).all(asked), file)
            file.seek(0)
            yield from iter(lambda: file.read(2**16), "")

    headers = {"Content-Disposition": 'attachment; filename="decisions.csv"'}
    return StreamingResponse(chunks(), media_type="text/csv", headers=headers)


@router.get("/overview")
def summary(since: Time, until: Time, service: Service, agent_id: Name | None = None) -> overview.Overview:
    """What became of the period's replies and holds. A decision on a hold counts even if it came later."""
    reports = Reports(service.ledger.db)
    later = Selection(since=until, until=datetime.max.replace(tzinfo=UTC), kind="human", agent_id=agent_id)
    within = Selection(since=since, until=until, agent_id=agent_id)
    return overview.of(chain(reports.by_request(within), reports.by_request(later)), since)


@router.get("/requests")
def requests(asked: Annotated[Finding, Query()], caller: Operator, service: Service) -> Requests:
    """Newest first. `text` is part of the customer's message, in any case, or a whole request id."""
    reports, text, before = Reports(service.ledger.db), (asked.text or "").strip(), asked.before
    scope = caller.scope(asked.user, asked.project) if asked.user else None
    found: list[traces.Summary] = []
    for _ in range(_SEARCH_BATCHES):
        size = _SEARCH_BATCH if text else asked.limit + 1
        batch = [traces.summary(*ends) for ends in reports.requests(scope, text, before, size)]
        found += [each for each in batch if text.casefold() in each.message.casefold() or text == each.request_id]
        if found[asked.limit :]:
            return Requests(requests=found[: asked.limit], next=found[asked.limit - 1].entry)
        if len(batch) < size:
            return Requests(requests=found, next=None)
        before = batch[-1].entry
    return Requests(requests=found, next=before)
