"""Reading the audit log for people: counted, paged, and gathered by request."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import BigInteger, ColumnElement, cast, exists, func, select

from hindgate.adapters.ledger.audit import logged
from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import audit, payloads
from hindgate.core.audit import Entry, Logged, Ruled
from hindgate.core.values import Frozen, Name, Scope, Time

_PAGE = 1000
_HOUR = 3600
_WITH_PAYLOADS = audit.outerjoin(payloads, audit.c.number == payloads.c.number)
_OF_A_REQUEST = ("gate", "action", "human")


class Selection(Frozen):
    """Some of the log, from `since` up to but not including `until`. An erasure decides nothing, so it needs `kind`."""

    since: Time
    until: Time
    action: Ruled | None = None
    kind: Literal["gate", "action", "human", "external", "erasure"] | None = None
    agent_id: Name | None = None
    tool_name: Name | None = None


def _where(chosen: Selection) -> list[ColumnElement[bool]]:
    equal = {name: getattr(chosen, name) for name in ("action", "kind", "agent_id", "tool_name")}
    return [
        audit.c.at >= chosen.since.timestamp(),
        audit.c.at < chosen.until.timestamp(),
        *(audit.c[name] == value for name, value in equal.items() if value is not None),
        *([] if chosen.kind else [audit.c.kind != "erasure"]),
    ]


class Reports:
    def __init__(self, database: Database) -> None:
        self._db = database

    def hourly(self, chosen: Selection) -> dict[datetime, dict[str, int]]:
        """The count of each ruling, by hours that are measured from `since`, so that they add up to local days."""
        start = chosen.since.timestamp()
        elapsed = audit.c.at - start
        hour = cast(elapsed / _HOUR, BigInteger) if self._db.is_sqlite else func.floor(elapsed / _HOUR)
        query = select(hour.label("nth"), audit.c.action, func.count()).where(*_where(chosen))
        counts: dict[datetime, dict[str, int]] = {}
        for number, action, count in self._db.rows(query.group_by("nth", audit.c.action)):
            counts.setdefault(datetime.fromtimestamp(start + int(number) * _HOUR, UTC), {})[action] = count
        return counts

    def page(self, chosen: Selection, before: int | None, limit: int) -> list[Logged]:
        """The newest entries whose number is below `before`."""
        query = select(audit.c.number, audit.c.hash, audit.c.body).where(*_where(chosen))
        query = query.where(audit.c.number < before) if before else query
        return [logged(row) for row in self._db.rows(query.order_by(audit.c.number.desc()).limit(limit))]

    def all(self, chosen: Selection) -> Iterator[Logged]:
        """Newest first, a page at a time."""
        before = None
        while found := self.page(chosen, before, _PAGE):
            yield from found
            before = found[-1].number

    def names(self, column: Literal["agent_id", "tool_name"], chosen: Selection) -> list[str]:
        """The agents or tools of the selection's period, whatever its other filters."""
        period, name = _where(Selection(since=chosen.since, until=chosen.until)), audit.c[column]
        query = select(name).where(*period, name.is_not(None)).distinct().order_by(name)
        return [row[0] for row in self._db.rows(query)]

    def by_request(self, chosen: Selection) -> Iterator[tuple[tuple[str, str | None], Entry]]:
        """Oldest first, each with a key that tells its request from another scope's of the same id."""
        query = select(audit.c.number, audit.c.body, payloads.c.scope).select_from(_WITH_PAYLOADS)
        query = query.where(*_where(chosen), audit.c.kind.in_(_OF_A_REQUEST)).order_by(audit.c.number).limit(_PAGE)
        after = 0
        while rows := self._db.rows(query.where(audit.c.number > after)):
            for row in rows:
                entry = Entry.model_validate_json(row.body)
                yield (entry.correlation_id, row.scope), entry
            after = rows[-1].number

    def requests(self, scope: Scope | None, text: str, before: int | None, limit: int) -> list[tuple[Logged, Logged]]:
        """The first and the last entry of each request, newest first.

        `text` narrows them to those whose id or first payload may hold it. The caller looks at the message itself.
        """
        other, its = audit.alias("other"), payloads.alias("its")
        same = (
            select(other.c.number)
            .select_from(other.outerjoin(its, other.c.number == its.c.number))
            .where(other.c.correlation_id == audit.c.correlation_id, its.c.scope.is_not_distinct_from(payloads.c.scope))
            .correlate(audit, payloads)
        )
        last = same.with_only_columns(func.max(other.c.number)).scalar_subquery().label("last")
        entries = select(audit.c.number, audit.c.hash, audit.c.body, payloads.c.body.label("payload"))
        entries = entries.select_from(_WITH_PAYLOADS)
        where = [audit.c.kind.in_(_OF_A_REQUEST), ~exists(same.where(other.c.number < audit.c.number))]
        where += [payloads.c.scope == scope.key] if scope else []
        where += [audit.c.number < before] if before else []
        if text:  # payloads are JSON, in which SQL cannot fold the case of an escaped letter
            plain = max("".join(c if c.isascii() else "\0" for c in text).split("\0"), key=len)
            holds = payloads.c.body.icontains(json.dumps(plain)[1:-1], autoescape=True)
            where.append(holds | (audit.c.correlation_id == text))
        firsts = self._db.rows(entries.add_columns(last).where(*where).order_by(audit.c.number.desc()).limit(limit))
        lasts = {row.number: row for row in self._db.rows(entries.where(audit.c.number.in_([r.last for r in firsts])))}
        return [(logged(row), logged(lasts[row.last])) for row in firsts]
