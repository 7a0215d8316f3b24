"""Putting decisions on record. If that fails, the error ends the request before anything is said or done."""

import uuid
from typing import Literal

from hindgate.core.audit import Record
from hindgate.core.case import Case, Request
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Snapshot
from hindgate.core.reviews import Review, Settlement
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Actor, Scope
from hindgate.nodes.run import Parts, Run
from hindgate.policies import routes
from hindgate.policies.actions import settlements
from hindgate.policies.audit import entries
from hindgate.policies.replies import reply_text


def subject(case: Case, scope: Scope, parts: Parts) -> entries.Subject:
    return entries.Subject(uuid.uuid4().hex, parts.clock(), case, scope, parts.policy)


async def record(entry: Record, case: Case, run: Run, parts: Parts, *, can_wait: bool) -> None:
    """A decision that neither reaches the customer nor changes anything waits, and shares the next one's commit."""
    run.unrecorded.append((entries.only_watched(entry) if run.watches else entry, case.request.memory))
    if not can_wait:
        await flush(run, parts)


async def flush(run: Run, parts: Parts) -> None:
    if run.unrecorded:
        await sql(parts.ledger.record, *(entry for entry, _ in run.unrecorded))
        if any(uses_memory for _, uses_memory in run.unrecorded):
            parts.recorded()
        run.unrecorded.clear()


async def record_gate(case: Case, route: str, run: Run, parts: Parts) -> None:
    await record(entries.of_gate(subject(case, run.scope, parts), route), case, run, parts, can_wait=route == "worker")


def note_failure(error: ProviderError, run: Run, parts: Parts) -> None:
    """For the run's last flush. Only a customer's message is noted, and a ledger that is away can note nothing."""
    if error.provider == "ledger" or not (said := next((m for m in reversed(run.given) if m.role == "user"), None)):
        return
    id, agent = run.context.request_id or said.id, run.context.agent
    request = Request(id=id, thread_id=run.thread_id, message=said.text, agent=agent)
    about = subject(Case(request=request, evidence=Snapshot.of([], "off")), run.scope, parts)
    run.unrecorded.append((entries.of_failure(about, error), False))


async def settle(review: Review, settlement: Settlement, actor: Actor, parts: Parts) -> Review:
    """The decision and its audit entry are one transaction."""
    settled, entry = decided(review, settlement, actor, parts)
    await sql(parts.ledger.settle, settled, entry)
    return settled


def decided(review: Review, settlement: Settlement, actor: Actor, parts: Parts) -> tuple[Review, Record]:
    status = settlements.status_after(review, settlement, actor, parts.clock())
    about, route = subject(review.case, review.scope, parts), routes.after_settlement(review.kind, status)
    entry = entries.of_settlement(about, review, settlement, actor, route)
    return review.model_copy(update={"status": status, "settlement": settlement, "actor": actor}), entry


async def lapse(review: Review, status: Literal["expired", "void"], parts: Parts) -> Review:
    """Close a review that nobody decided, and tell the customer through the feed."""
    told = reply_text.lapsed(review, status == "expired", parts.policy)
    await sql(parts.ledger.settle, lapsed := review.model_copy(update={"status": status, "reply": told}))
    return lapsed
