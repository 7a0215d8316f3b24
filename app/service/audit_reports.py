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
_SEARCH_BATCH_SIZE = 100
_MAX_SEARCH_BATCHES = 20
_EXPORT_CHUNK_CHARS = 2**16


class AuditQuery(Selection):
    """Which audit entries to list. A page starts below the entry whose number is `before`."""

    before: Before = None
    limit: int = Field(default=50, ge=1, le=1000)


class Decisions(Frozen):
    """A page of audit entries. `count` and `hours` cover every page.

    `next` is the `before` of the following page.
    """

    count: int
    hours: dict[Time, dict[str, int]]
    entries: list[Logged]
    next: int | None
    agents: list[str]
    tools: list[str]


class RequestsQuery(Frozen):
    """Which requests to list. A page starts below the entry whose number is `before`."""

    text: Name | None = None
    user: Name | None = None
    project: Name | None = None
    before: Before = None
    limit: int = Field(default=50, ge=1, le=100)


class Requests(Frozen):
    """A page of requests. `next` is the `before` of the following page.

    A search may stop early, with a short page and a `next`.
    """

    requests: list[traces.Summary]
    next: int | None


@router.get("/audit/search")
def search(query: Annotated[AuditQuery, Query()], service: Service) -> Decisions:
    """Return a page of the audit log, newest first.

    With it come the counts of all that matches, and the period's agents and tools.
    """
    reports = Reports(service.ledger.db)
    counts_by_hour = reports.hourly(query)
    entries = reports.page(query, query.before, query.limit + 1)
    page = entries[: query.limit]
    has_more = len(entries) > query.limit
    return Decisions(
        count=sum(sum(counts.values()) for counts in counts_by_hour.values()),
        hours=counts_by_hour,
        entries=page,
        next=page[-1].number if has_more else None,
        agents=reports.names("agent_id", query),
        tools=reports.names("tool_name", query),
    )


@router.get("/audit/export", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}})
def export(query: Annotated[Selection, Query()], service: Service) -> StreamingResponse:
    """Download all the audit entries that match, as CSV.

    It holds no payload, and no cell that a spreadsheet would run.
    """

    def csv_chunks() -> Iterator[str]:
        """Write the matching entries to a temporary file as CSV, and yield it in pieces."""
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as file:
            write_csv(Reports(service.ledger.db).all(query), file)
            file.seek(0)
            while chunk := file.read(_EXPORT_CHUNK_CHARS):
                yield chunk

    headers = {"Content-Disposition": 'attachment; filename="decisions.csv"'}
    return StreamingResponse(csv_chunks(), media_type="text/csv", headers=headers)


@router.get("/overview")
def summary(since: Time, until: Time, service: Service, agent_id: Name | None = None) -> overview.Overview:
    """Sum up what became of a period's replies and reviews.

    A person's decision on a review counts even if it came after the period.
    """
    reports = Reports(service.ledger.db)
    end_of_time = datetime.max.replace(tzinfo=UTC)
    later_decisions = Selection(since=until, until=end_of_time, kind="human", agent_id=agent_id)
    period = Selection(since=since, until=until, agent_id=agent_id)
    entries = chain(reports.by_request(period), reports.by_request(later_decisions))
    return overview.summarize(entries, since)


@router.get("/requests")
def requests(query: Annotated[RequestsQuery, Query()], caller: Operator, service: Service) -> Requests:
    """List a page of past requests, newest first.

    `text` is part of the customer's message, in upper or lower case, or a whole request id.
    """
    reports = Reports(service.ledger.db)
    text = (query.text or "").strip()
    scope = caller.scope(query.user, query.project) if query.user else None
    batch_size = _SEARCH_BATCH_SIZE if text else query.limit + 1
    before = query.before
    matches: list[traces.Summary] = []
    for _ in range(_MAX_SEARCH_BATCHES):
        candidates = reports.requests(scope, text, before, batch_size)
        batch = [traces.summarize(first, last) for first, last in candidates]
        matches += [request for request in batch if _matches_text(request, text)]
        if len(matches) > query.limit:
            page = matches[: query.limit]
            return Requests(requests=page, next=page[-1].entry)
        if len(batch) < batch_size:
            return Requests(requests=matches, next=None)
        before = batch[-1].entry
    return Requests(requests=matches, next=before)


def _matches_text(request: traces.Summary, text: str) -> bool:
    """Return whether `text` is in the request's message, ignoring case, or is the request's id."""
    return text.casefold() in request.message.casefold() or text == request.request_id
