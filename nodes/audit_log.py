"""Writing decisions to the audit log. If that fails, the request ends before anything is said or done.

The exception is a streamed piece, which goes out first and is logged with the decision on its draft.
"""

import uuid
from collections.abc import Sequence

from hindgate.core.audit import Record
from hindgate.core.case import Case, Request
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Snapshot
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Json, Scope
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import PendingRecord, Run
from hindgate.policies import routes
from hindgate.policies.audit import entries


def new_subject(case: Case, scope: Scope, parts: Parts) -> entries.Subject:
    """Return what a new audit entry is about, with a fresh id and the present time."""
    return entries.Subject(uuid.uuid4().hex, parts.clock(), case, scope, parts.policy)


async def add(record: Record, case: Case, run: Run, parts: Parts, *, can_wait: bool) -> None:
    """Add a record to the audit log: at once, or with the run's next one if it `can_wait`.

    A decision can wait when it neither reaches the customer nor changes anything.
    """
    if run.monitor_only:
        record = entries.mark_as_monitored(record)
    run.pending_records.append(PendingRecord(record, uses_memory=case.request.memory))
    if not can_wait:
        await flush(run, parts)


async def flush(run: Run, parts: Parts) -> None:
    """Write the run's waiting audit records, in one transaction."""
    if not run.pending_records:
        return
    await sql(parts.ledger.record, *(pending.record for pending in run.pending_records))
    if any(pending.uses_memory for pending in run.pending_records):
        parts.wake_governance()
    run.pending_records.clear()


async def add_gate_decision(
    case: Case, next_node: str, run: Run, parts: Parts, earlier_calls: Sequence[Json] | None = None
) -> None:
    """Record the case's last decision on its question or draft, with the node that comes next.

    `earlier_calls` is what draft rules read as `actions`, if any of them does.
    """
    record = entries.gate_record(new_subject(case, run.scope, parts), next_node, earlier_calls)
    _drop_streamed_start(run)
    await add(record, case, run, parts, can_wait=next_node == "worker")


def note_streamed_start(case: Case, run: Run, parts: Parts, earlier_calls: Sequence[Json] | None) -> None:
    """Queue the decisions on the start of a draft that is being streamed, in place of those on a shorter start.

    The record is written only if the finished draft gets no decision, as when the model fails or calls a tool.
    """
    route = routes.after_invariants(case, parts.policy)
    record = entries.gate_record(new_subject(case, run.scope, parts), route, earlier_calls)
    _drop_streamed_start(run)
    run.pending_records.append(PendingRecord(record, case.request.memory, is_of_a_start=True))


def _drop_streamed_start(run: Run) -> None:
    run.pending_records[:] = [pending for pending in run.pending_records if not pending.is_of_a_start]


async def add_broken_off(error: ProviderError, case: Case, run: Run, parts: Parts) -> None:
    """Queue a record which says that this error broke off a reply that was being streamed."""
    await add(entries.failure_record(new_subject(case, run.scope, parts), error), case, run, parts, can_wait=True)


def add_failure(error: ProviderError, run: Run, parts: Parts) -> None:
    """Queue a record which says that a customer's message ended in this error, for the run's last flush.

    Nothing is queued for a run with no such message, or when it is the ledger that failed.
    """
    message = next((message for message in reversed(run.input_messages) if message.role == "user"), None)
    if error.provider == "ledger" or message is None:
        return
    request_id = run.context.request_id or message.id
    request = Request(id=request_id, thread_id=run.thread_id, message=message.text, agent=run.context.agent)
    subject = new_subject(Case(request=request, evidence=Snapshot.of([], "off")), run.scope, parts)
    run.pending_records.append(PendingRecord(entries.failure_record(subject, error), uses_memory=False))
