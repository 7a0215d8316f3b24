"""Loading a call's record afresh: by the read that its tool's table names, or else from the user's loader."""

import functools
from dataclasses import replace

import structlog

from hindgate.core.actions import Call
from hindgate.core.errors import ProviderError
from hindgate.core.runtime.waiting import in_pool
from hindgate.core.values import Json
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import record_reads, record_versions, verdicts
from hindgate.policies.actions.record_reads import Records
from hindgate.policies.actions.record_table import RecordTable
from hindgate.policies.results.records import record_in
from hindgate.policies.rules import readable

log = structlog.get_logger()
_CHECK_THE_ARGUMENTS = "Check the ids in this call, by a lookup or with the customer."


async def load(call: Call, run: Run, parts: Parts) -> Records:
    """Return a call's record as it is now, or the denial that is due if its read gives none.

    Raises:
        ProviderError: The read or the loader failed, or the system behind the read is down.
    """
    table = parts.policy.tools[call.name].record
    if table is None:
        return Records(await _from_loader(call, run, parts))
    records = await _from_read(call, table, run, parts)
    if records.read is None:
        return records
    if any(rule.reads("record") for rule in record_reads.borrowed_rules(call.name, parts.policy)):
        records = await _with_record_of_read(records, records.read, run, parts)
    has_version = records.record.get("version") is not None and "version" not in (table.ignore or ())
    if records.denial or has_version:
        return records
    return await _with_version(records, call, table, run, parts)


async def _from_loader(call: Call, run: Run, parts: Parts) -> Json:
    """Return the fields of what the user's loader gives for a call. They are empty if there is no loader."""
    if parts.records is None:
        return {}
    record = await parts.call("records", run, functools.partial(parts.records, call.model_copy(deep=True), run.scope))
    fields = {} if record is None else readable.fields(record)
    if fields is None:
        raise ProviderError("records", f"the loader returned a {type(record).__name__}; return a dict or None")
    return fields


async def _from_read(call: Call, table: RecordTable, run: Run, parts: Parts, known: Records | None = None) -> Records:
    """Make the read that gives a call's record. Return the record with that read, or else a denial.

    `known` is returned in its place if it came from the very same read.
    """
    try:
        read = record_reads.read_for(call, table, run.scope)
    except readable.Unevaluable as error:
        return record_reads.no_record(f"Its record could not be looked up: {error}.", error=error.in_full)
    if problem := parts.reader.problem(read, run.scope.user):
        return record_reads.no_record(f"Its record could not be looked up with {read.name}. {problem}")
    read = parts.reader.completed(read, run.scope.user)
    if known and known.read == read:
        return known
    if barred := verdicts.deny_without_records(read, parts.policy):
        return Records({}, next(result for result in barred.rules if result.verdict == "deny"))

    result = await parts.call("records", run, lambda: parts.reader.read(read, run.context, run.thread_id))
    record = await in_pool("compute", lambda: record_in(result, read, parts.policy.tools[read.name]))
    # No message quotes the result, which may tell of someone else's record.
    if record == "down":
        raise ProviderError("records", f"{read.name} reports a timeout or an outage; check the system behind it")
    if record == "not_one_object":
        fix = f"have it return one JSON object, or take `record` out of [tools.{call.name}] and pass records="
        message = f"{read.name} gave no single record for this call."
        return record_reads.no_record(message, _CHECK_THE_ARGUMENTS, f"{read.name} gave a list or text; {fix}")
    if isinstance(record, str):
        log.info("record_not_found", tool=call.name, fix=f"if that is wrong, set `succeeded` in [tools.{read.name}]")
        return record_reads.no_record(f"{read.name} found no record for this call.", _CHECK_THE_ARGUMENTS)
    return Records(record, read=read)


async def _with_record_of_read(records: Records, read: Call, run: Run, parts: Parts) -> Records:
    """Return the records with the one that the read's own rules would be given, or with why there is none.

    If neither a table nor a loader gives the read a record, its result stands in.
    """
    if table := parts.policy.tools[read.name].record:
        of_read = await _from_read(read, table, run, parts, known=records)
        return replace(records, record_of_read=of_read.record, denial=of_read.denial)
    if parts.records is None:
        return replace(records, record_of_read=records.record)
    return replace(records, record_of_read=await _from_loader(read, run, parts))


async def _with_version(records: Records, call: Call, table: RecordTable, run: Run, parts: Parts) -> Records:
    """Return the records with a version that does not change from one read to the next.

    Unless the table lists the fields that do, the read is made once more to find them. A lookup that
    needs no approval is spared that.
    """
    record = _as_json(records.record)
    if table.ignore is not None:
        return replace(records, version=record_versions.version_without(record, table.ignore))
    changing: set[str] = set()
    if record_reads.may_need_approval(call.name, parts.policy):
        records = replace(await _from_read(call, table, run, parts), record_of_read=records.record_of_read)
        if records.denial:
            return records
        first_reading, record = record_versions.in_one_order(record, _as_json(records.record))
        changing = record_versions.changed_fields(first_reading, record)
    if changing:
        _warn_once(call.name, tuple(sorted(changing)))
    return replace(records, version=record_versions.version_without(record, changing, parts.clock()))


def _as_json(record: Json) -> Json:
    converted: Json = readable.as_json(readable.faithful(record))
    return converted


@functools.lru_cache(maxsize=256)
def _warn_once(tool: str, fields: tuple[str, ...]) -> None:
    """Tell the developer which fields of a tool's record change on each read, and what to do about it."""
    fix = (
        f"list them under `ignore` in the `record` of [tools.{tool}], to spare a second read; "
        "keep them out of `describe` and of rules' messages, or no approval will hold"
    )
    log.warning("record_changes_on_each_read", tool=tool, fields=fields, fix=fix)
