"""The audit log: a hash chain of entries, each with a salted commitment to a payload kept apart.

Erasing a payload removes its salt too, so what remains cannot confirm a guess at it. The erasure is
itself an entry, which says how many payloads went. Where only a part of a payload is erased, that
entry holds the commitment to what is left.
"""

import itertools
import json
import secrets
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from pydantic_core import to_jsonable_python
from sqlalchemy import BigInteger, ColumnElement, Connection, Row, Select, bindparam, cast, func, select, true

from hindgate.adapters.ledger.audit_chain import ChainCheck, filter_columns
from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import audit, counters, payloads
from hindgate.core import sensitive
from hindgate.core.audit import Entry, Logged, Record
from hindgate.core.errors import ProviderError
from hindgate.core.values import Json, Scope, digest

_PAGE = 200
_DAY_SECONDS = 86400
# Built once, since that costs more than running them. The counter's lock puts appends in one order.
_LOCK_HEAD = select(counters.c.value).where(counters.c.name == "audit").with_for_update()
_MOVE_HEAD = counters.update().where(counters.c.name == "audit")
_HEAD_AND_DUPLICATES = select(audit.c.number, audit.c.id, audit.c.hash).where(
    (audit.c.number == bindparam("last")) | audit.c.id.in_(bindparam("ids", expanding=True))
)


@dataclass(frozen=True)
class Verification:
    """The result of checking the audit log.

    Attributes:
        entries: How many entries passed the check.
        erased: How many payloads were found erased.
        head: NUMBER:HASH of the last entry that passed. Saved elsewhere, it lets a later check
            catch a chain that was cut or rebuilt.
        broken_at: The number of the first damaged entry, or None if the log is sound.
        problem: What is wrong with that entry.
    """

    entries: int
    erased: int
    head: str
    broken_at: int | None = None
    problem: str | None = None


class SealedRecord(NamedTuple):
    """A record that is ready for the log: its entry is redacted, and so is its `payload`, as JSON."""

    record: Record
    payload: str


def parse_row(row: Row[Any]) -> Logged:
    """Return a row of the log as a `Logged`, with its `payload` if the query selected that."""
    try:
        payload = json.loads(row.payload) if getattr(row, "payload", None) else None
        return Logged(number=row.number, hash=row.hash, entry=Entry.model_validate_json(row.body), payload=payload)
    except ValueError:
        raise ProviderError("ledger", f"audit entry {row.number} cannot be read; run `hindgate audit verify`") from None


class AuditLog:
    """Appends to, reads, erases from and checks the audit log in one database."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def append(self, *records: Record) -> None:
        """Append the records, all or none. One whose id is in the log already is skipped."""
        sealed_records = [self.sealed(record) for record in records]
        with self._db.write(numbered=True) as connection:
            self.append_within(connection, *sealed_records)

    @staticmethod
    def sealed(record: Record) -> SealedRecord:
        """Return a record redacted, with its payload and scope as JSON.

        This is the work that needs no lock. No caller's record reaches the log without passing
        here.
        """
        entry = Entry.model_validate(sensitive.redacted(record.entry.model_dump(mode="json")))
        payload = dict(record.payload)
        if record.scope:
            payload["scope"] = dict(record.scope)
        payload_json = json.dumps(sensitive.redacted(to_jsonable_python(payload)))
        return SealedRecord(record.model_copy(update={"entry": entry}), payload_json)

    def append_within(self, connection: Connection, *sealed_records: SealedRecord) -> int:
        """Append records in the caller's transaction, and return the number of the log's last entry.

        A record whose id is in the log already is skipped.
        """
        number: int = connection.scalar(_LOCK_HEAD) or 0
        ids = [record.entry.id for record, _ in sealed_records]
        stored_rows = connection.execute(_HEAD_AND_DUPLICATES, {"last": number, "ids": ids}).all()
        known_ids = {row.id for row in stored_rows}
        last_hash = next((row.hash for row in stored_rows if row.number == number), "")
        entry_rows = []
        payload_rows = []
        for record, payload in sealed_records:
            if record.entry.id in known_ids:
                continue
            known_ids.add(record.entry.id)
            number += 1
            salt = secrets.token_hex(16)
            body = record.entry.model_dump_json()
            commitment = digest(salt, payload)
            last_hash = digest(last_hash, number, body, commitment)
            link = {"commitment": commitment, "hash": last_hash}
            entry_rows.append({"number": number, "body": body, **filter_columns(record.entry), **link})
            scope_key = record.scope.key if record.scope else None
            payload_rows.append({"number": number, "scope": scope_key, "salt": salt, "body": payload})
        if entry_rows:
            connection.execute(audit.insert(), entry_rows)
            connection.execute(payloads.insert(), payload_rows)
            connection.execute(_MOVE_HEAD, {"value": number})
        return number

    def erase_within(self, connection: Connection, scope: Scope, numbers: Sequence[int] | None = None) -> None:
        """Erase a scope's payloads in the caller's transaction: these numbers, or else all."""
        is_chosen = true() if numbers is None else payloads.c.number.in_(numbers)
        self._erase(connection, (payloads.c.scope == scope.key) & is_chosen)

    def erase_older(self, seconds: float, most: int) -> None:
        """Erase the payloads that have a scope and are older than `seconds`.

        One call looks at `most` entries. The counter `expired` says where the next one starts.
        """
        first = self.counter("expired") + 1
        times = select(audit.c.at).where(audit.c.number.between(first, first + most - 1))
        rows = self._db.rows(times.order_by(audit.c.number))
        old_rows = list(itertools.takewhile(lambda row: row.at < time.time() - seconds, rows))
        if not old_rows:
            return
        last = first + len(old_rows) - 1
        with self._db.write(numbered=True) as connection:
            self._erase(connection, payloads.c.number.between(first, last) & payloads.c.scope.is_not(None))
            connection.execute(counters.update().where(counters.c.name == "expired").values(value=last))

    def _erase(self, connection: Connection, is_chosen: ColumnElement[bool]) -> None:
        """Blank the payloads that meet a condition, and append an erasure entry if there were any."""
        blank = {"salt": None, "body": None}
        if count := connection.execute(payloads.update().where(is_chosen).values(blank)).rowcount:
            erasure_number = self._append_erasure(connection, [f"ERASED:{count}"], {})
            is_erased = is_chosen & payloads.c.body.is_(None)
            connection.execute(payloads.update().where(is_erased).values(scope=None, erased_by=erasure_number))

    def rewrite_within(self, connection: Connection, scope: Scope, new_payloads: Mapping[int, Json]) -> None:
        """Replace a scope's payloads, given by their entries' numbers, in the caller's transaction.

        An erasure entry records the change. A payload that was erased meanwhile stays erased.
        """
        connection.execute(_LOCK_HEAD)
        commitments = {}
        for number, payload in new_payloads.items():
            salt = secrets.token_hex(16)
            body = json.dumps(payload)
            is_in_scope = (payloads.c.number == number) & (payloads.c.scope == scope.key)
            if connection.execute(payloads.update().where(is_in_scope).values(salt=salt, body=body)).rowcount:
                commitments[str(number)] = digest(salt, body)
        if commitments:
            codes = ["ERASED:0", f"REWRITTEN:{len(commitments)}"]
            erasure_number = self._append_erasure(connection, codes, {"commitments": commitments})
            mark = payloads.update().where(payloads.c.number == bindparam("rewritten")).values(erased_by=erasure_number)
            connection.execute(mark, [{"rewritten": int(number)} for number in commitments])

    def _append_erasure(self, connection: Connection, codes: Sequence[str], payload: Json) -> int:
        """Put an erasure on record, and return the number of its entry."""
        id = uuid.uuid4().hex
        entry = Entry(
            id=id,
            at=datetime.now(UTC),
            kind="erasure",
            action="ALLOW",
            agent_id="hindgate",
            correlation_id=id,
            reason_codes=tuple(codes),
        )
        return self.append_within(connection, SealedRecord(Record(entry=entry), json.dumps(payload)))

    def _paged_rows(self, query: Select[Any], after: int = 0, newest_first: bool = False) -> Iterator[Row[Any]]:
        """Yield a query's rows whose number is above `after`, in the order of their numbers.

        They are read a page at a time, so that memory stays flat and no transaction stays open.
        """
        number = audit.c.number
        # One lower bound at a time. Given two, SQLite starts from the first, and reads all earlier
        # pages again.
        if newest_first:
            query = query.where(number > after).order_by(number.desc())
            page_query = query
        else:
            query = query.order_by(number)
            page_query = query.where(number > after)
        while True:
            rows = self._db.rows(page_query.limit(_PAGE))
            yield from rows
            if len(rows) < _PAGE:
                return
            last = rows[-1].number
            page_query = query.where(number < last if newest_first else number > last)

    def entries(
        self,
        *,
        after: int = 0,
        since: datetime | None = None,
        until: datetime | None = None,
        scope: Scope | None = None,
        with_payloads: bool = False,
        newest_first: bool = False,
        **filters: str | int | None,
    ) -> Iterator[Logged]:
        """Yield the entries numbered above `after`, from `since` up to but not including `until`.

        `filters` gives the value that `number`, `id`, `kind`, `action`, `agent_id`, `tool_name` or
        `correlation_id` must have. A filter of None is ignored.
        """
        where: list[ColumnElement[bool]] = [
            audit.c[name] == value for name, value in filters.items() if value is not None
        ]
        if since:
            where.append(audit.c.at >= since.timestamp())
        if until:
            where.append(audit.c.at < until.timestamp())
        if scope:
            where.append(payloads.c.scope == scope.key)
        query: Select[Any] = select(audit.c.number, audit.c.hash, audit.c.body).where(*where)
        if with_payloads or scope:
            query = query.outerjoin_from(audit, payloads, audit.c.number == payloads.c.number)
        if with_payloads:
            query = query.add_columns(payloads.c.body.label("payload"))
        yield from map(parse_row, self._paged_rows(query, after, newest_first))

    def recent_denials(
        self, agent_id: str, tool_name: str, scope: Scope | None, since: datetime, most: int
    ) -> Sequence[Entry]:
        """Return an agent's denials for a tool, newest first, without those that a person made.

        With a `scope`, only its own count, and those reported from outside the graph.
        """
        query = select(audit.c.body).where(
            audit.c.kind != "human",
            audit.c.action == "DENY",
            audit.c.agent_id == agent_id,
            audit.c.tool_name == tool_name,
            audit.c.at >= since.timestamp(),
        )
        if scope is not None:
            query = query.join_from(audit, payloads, audit.c.number == payloads.c.number)
            query = query.where((payloads.c.scope == scope.key) | (audit.c.kind == "external"))
        rows = self._db.rows(query.order_by(audit.c.at.desc()).limit(most))
        return [Entry.model_validate_json(row.body) for row in rows]

    def daily(self, since: datetime) -> dict[str, dict[str, int]]:
        """Return the count of each decision by UTC day, as in `{"2026-03-14": {"ALLOW": 7}}`."""
        rounding = 0.0 if self._db.is_sqlite else 0.5  # PostgreSQL's cast rounds, and SQLite's cuts
        day = (cast(audit.c.at - rounding, BigInteger) // _DAY_SECONDS).label("day")
        query = select(day, audit.c.action, func.count())
        query = query.where(audit.c.at >= since.timestamp(), audit.c.kind != "erasure")
        counts: dict[str, dict[str, int]] = {}
        for day_number, action, count in self._db.rows(query.group_by("day", audit.c.action).order_by("day")):
            date = datetime.fromtimestamp(day_number * _DAY_SECONDS, UTC)
            counts.setdefault(f"{date:%Y-%m-%d}", {})[action] = count
        return counts

    def counter(self, name: Literal["audit", "retained", "expired"]) -> int:
        """Return the number of the last audit entry that has reached a stage, or 0.

        The stages are `audit` (written), `retained` (stored in the governance bank) and `expired`
        (past its retention).
        """
        return self._db.scalar(select(counters.c.value).where(counters.c.name == name)) or 0

    def mark_retained(self, number: int) -> None:
        """Note that the governance bank has the entries up to this number.

        The mark never moves back, since a slower replica may finish an earlier batch later.
        """
        is_behind = (counters.c.name == "retained") & (counters.c.value < number)
        with self._db.write() as connection:
            connection.execute(counters.update().where(is_behind).values(value=number))

    def verify(self, head: tuple[int, str] | None = None) -> Verification:
        """Check the whole log, up to the first entry that was changed or removed.

        `head` is the number and hash that an earlier check ended on. The log must still have them.
        """
        written_count = self.counter("audit")
        payload_columns = (payloads.c.salt, payloads.c.body.label("payload"), payloads.c.erased_by)
        query: Select[Any] = select(audit, *payload_columns)
        query = query.outerjoin_from(audit, payloads, audit.c.number == payloads.c.number)
        check = ChainCheck(head)
        fault = check.find_fault(self._paged_rows(query), written_count)
        broken_at, problem = fault or (None, None)
        new_head = f"{check.count}:{check.last_hash}"
        return Verification(check.count, check.erased_count, new_head, broken_at, problem)
