"""Reads the audit log for the console: counted, paged, and gathered by request."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import BigInteger, ColumnElement, cast, exists, func, select

from hindgate.adapters.ledger.audit import parse_row
from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import audit, payloads
from hindgate.core.audit import Entry, Logged, Ruled
from hindgate.core.values import Frozen, Name, Scope, Time

_PAGE = 1000
_HOUR_SECONDS = 3600
_WITH_PAYLOADS = audit.outerjoin(payloads, audit.c.number == payloads.c.number)
_REQUEST_KINDS = ("gate", "action", "human")


class Selection(Frozen):
    """A filter on the audit log, from `since` up to but not including `until`.

    An erasure decides nothing, so it is selected only when `kind` asks for it.
    """

    since: Time
    until: Time
    action: Ruled | None = None
    kind: Literal["gate", "action", "human", "external", "erasure"] | None = None
    agent_id: Name | None = None
    tool_name: Name | None = None


def _conditions(selection: Selection) -> list[ColumnElement[bool]]:
    """Return the SQL conditions that an audit row must meet to be in the selection."""
    conditions = [audit.c.at >= selection.since.timestamp(), audit.c.at < selection.until.timestamp()]
    for name in ("action", "kind", "agent_id", "tool_name"):
        value = getattr(selection, name)
        if value is not None:
            conditions.append(audit.c[name] == value)
    if not selection.kind:
        conditions.append(audit.c.kind != "erasure")
    return conditions


def _may_hold(text: str) -> ColumnElement[bool]:
    """Return the condition that an entry's request id is the text, or its payload may contain it.

    Payloads are JSON, in which SQL cannot fold the case of an escaped letter. So only the text's
    longest run of ASCII is searched for.
    """
    longest_run = max(re.split(r"[^\x01-\x7f]", text), key=len)
    escaped_run = json.dumps(longest_run)[1:-1]
    return payloads.c.body.icontains(escaped_run, autoescape=True) | (audit.c.correlation_id == text)


class Reports:
    """The queries behind the console's views of the audit log."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def hourly(self, selection: Selection) -> dict[datetime, dict[str, int]]:
        """Return the count of each decision, such as `DENY`, by the start of its hour.

        Hours are measured from `since`, so that they add up to local days.
        """
        start = selection.since.timestamp()
        hours_elapsed = (audit.c.at - start) / _HOUR_SECONDS
        hour = cast(hours_elapsed, BigInteger) if self._db.is_sqlite else func.floor(hours_elapsed)
        query = select(hour.label("nth"), audit.c.action, func.count()).where(*_conditions(selection))
        counts: dict[datetime, dict[str, int]] = {}
        for hour_number, action, count in self._db.rows(query.group_by("nth", audit.c.action)):
            hour_start = datetime.fromtimestamp(start + int(hour_number) * _HOUR_SECONDS, UTC)
            counts.setdefault(hour_start, {})[action] = count
        return counts

    def page(self, selection: Selection, before: int | None, limit: int) -> list[Logged]:
        """Return the selection's newest entries, below the number `before` if that is given."""
        query = select(audit.c.number, audit.c.hash, audit.c.body).where(*_conditions(selection))
        if before:
            query = query.where(audit.c.number < before)
        rows = self._db.rows(query.order_by(audit.c.number.desc()).limit(limit))
        return [parse_row(row) for row in rows]

    def all(self, selection: Selection) -> Iterator[Logged]:
        """Yield all the selection's entries, newest first, reading a page at a time."""
        before = None
        while entries := self.page(selection, before, _PAGE):
            yield from entries
            before = entries[-1].number

    def names(self, column: Literal["agent_id", "tool_name"], selection: Selection) -> list[str]:
        """Return the sorted agents or tools of the selection's period, whatever its other filters."""
        period = _conditions(Selection(since=selection.since, until=selection.until))
        name = audit.c[column]
        query = select(name).where(*period, name.is_not(None)).distinct().order_by(name)
        return [row[0] for row in self._db.rows(query)]

    def by_request(self, selection: Selection) -> Iterator[tuple[tuple[str, str | None], Entry]]:
        """Yield the selection's entries that belong to a request, oldest first, each after a key.

        The key is the request's id and its scope's key, since two scopes may use the same id.
        """
        query = select(audit.c.number, audit.c.body, payloads.c.scope).select_from(_WITH_PAYLOADS)
        query = query.where(*_conditions(selection), audit.c.kind.in_(_REQUEST_KINDS))
        query = query.order_by(audit.c.number).limit(_PAGE)
        after = 0
        while rows := self._db.rows(query.where(audit.c.number > after)):
            for row in rows:
                entry = Entry.model_validate_json(row.body)
                yield (entry.correlation_id, row.scope), entry
            after = rows[-1].number

    def requests(self, scope: Scope | None, text: str, before: int | None, limit: int) -> list[tuple[Logged, Logged]]:
        """Return the first and the last entry of each request, newest request first.

        `before` is a number that the first entry must be below. `text` narrows them to those whose
        id it is, or whose first payload may hold it. The caller looks at the message itself.
        """
        other = audit.alias("other")
        other_payload = payloads.alias("its")
        same_request = (
            select(other.c.number)
            .select_from(other.outerjoin(other_payload, other.c.number == other_payload.c.number))
            .where(other.c.correlation_id == audit.c.correlation_id)
            .where(other_payload.c.scope.is_not_distinct_from(payloads.c.scope))
            .correlate(audit, payloads)
        )
        last_number = same_request.with_only_columns(func.max(other.c.number)).scalar_subquery()
        is_first = ~exists(same_request.where(other.c.number < audit.c.number))
        conditions = [audit.c.kind.in_(_REQUEST_KINDS), is_first]
        if scope:
            conditions.append(payloads.c.scope == scope.key)
        if before:
            conditions.append(audit.c.number < before)
        if text:
            conditions.append(_may_hold(text))
        entries = select(audit.c.number, audit.c.hash, audit.c.body, payloads.c.body.label("payload"))
        entries = entries.select_from(_WITH_PAYLOADS)
        first_entries = entries.add_columns(last_number.label("last")).where(*conditions)
        first_rows = self._db.rows(first_entries.order_by(audit.c.number.desc()).limit(limit))
        last_entries = entries.where(audit.c.number.in_([row.last for row in first_rows]))
        last_rows = {row.number: row for row in self._db.rows(last_entries)}
        return [(parse_row(row), parse_row(last_rows[row.last])) for row in first_rows]
