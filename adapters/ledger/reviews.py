"""Reviews, and the feed that tells of them."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, Connection, Text, bindparam, select, true

from hindgate.adapters.ledger.audit import AuditLog
from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.open_reviews import columns
from hindgate.adapters.ledger.tables import counters, events, reviews
from hindgate.core.audit import Record
from hindgate.core.case import Reply
from hindgate.core.errors import ConflictError, NotFoundError
from hindgate.core.reviews import Event, Review
from hindgate.core.values import Scope

# Every request runs these, and building them costs more than running them.
_REQUEST = bindparam("request", type_=Text)
_CONCERNED = (
    select(reviews.c.body)
    .where(reviews.c.thread_id == bindparam("thread"))
    .where(~reviews.c.finished | (reviews.c.request_id == _REQUEST) | (reviews.c.answered_by == _REQUEST))
    .order_by(reviews.c.number)
)
_WAITING_ACTIONS = (
    select(reviews.c.body)
    .where(reviews.c.scope == bindparam("scope"), reviews.c.status == "open", reviews.c.kind == "action")
    .order_by(reviews.c.number)
)


class ReviewStore:
    db: Database
    audit: AuditLog

    def _reviews(self, where: ColumnElement[bool], limit: int | None = None) -> list[Review]:
        query = select(reviews.c.body).where(where).order_by(reviews.c.number).limit(limit)
        return [Review.model_validate_json(row.body) for row in self.db.rows(query)]

    def _due(self, *where: ColumnElement[bool], most: int | None = None) -> list[Review]:
        """Unfinished reviews, found in an index alone. Asked to sort them, SQLite would read every open one."""
        found = select(reviews.c.id).where(~reviews.c.finished, *where).limit(most)
        return self._reviews(reviews.c.id.in_(found.correlate(None)))

    def _announce(
        self, connection: Connection, type: Literal["opened", "settled"], review: Review, reply: Reply | None
    ) -> int:
        event = Event(
            id=self.db.next_number(connection, "events"),
            type=type,
            at=datetime.now(UTC),
            review_id=review.id,
            status=review.status,
            scope=review.scope,
            thread_id=review.case.request.thread_id,
            reply=reply,
        )
        connection.execute(
            events.insert(), {"id": event.id, "scope": review.scope.key, "body": event.model_dump_json()}
        )
        return event.id

    def _locked(self, connection: Connection, review_id: str) -> Review:
        body = connection.scalar(select(reviews.c.body).where(reviews.c.id == review_id).with_for_update())
        if body is None:
            raise _no_review(review_id)
        return Review.model_validate_json(body)

    def _save(self, connection: Connection, review: Review, finished: bool) -> None:
        if finished and review.status != "expired":  # no worker will read it again; an expired one may be asked anew
            review = review.model_copy(update={"case": review.case.model_copy(update={"conversation": ()})})
        values = {"status": review.status, "finished": finished, "answered_by": review.answered_by, **columns(review)}
        connection.execute(
            reviews.update().where(reviews.c.id == review.id).values(**values, body=review.model_dump_json())
        )

    def open_review(self, review: Review, reply: Reply) -> None:
        self._add(review, reply, None)

    def add_settled(self, review: Review, record: Record | None = None) -> None:
        self._add(review, review.reply, record)

    def _add(self, review: Review, reply: Reply | None, record: Record | None) -> None:
        sealed, is_open = record and self.audit.sealed(record), review.status == "open"
        with self.db.write(numbered=True) as connection:
            if connection.scalar(select(reviews.c.id).where(reviews.c.id == review.id)):
                return
            row = {
                "id": review.id,
                "number": self._announce(connection, "opened" if is_open else "settled", review, reply),
                "scope": review.scope.key,
                "thread_id": review.case.request.thread_id,
                "request_id": review.case.request.id,
                "kind": review.kind,
                "call_hash": review.call_hash,
                "status": review.status,
                "finished": not is_open,
                "expires_at": review.expires_at.timestamp(),
                "body": review.model_dump_json(),
                **columns(review),
            }
            connection.execute(reviews.insert(), row)
            if sealed:
                self.audit.append_within(connection, sealed)

    def review(self, review_id: str) -> Review:
        for review in self._reviews(reviews.c.id == review_id) if review_id.isprintable() else ():
            return review
        raise _no_review(review_id)

    def reviews(self, scope: Scope | None = None, *, only_open: bool = True, limit: int | None = None) -> list[Review]:
        where = ~reviews.c.finished & (reviews.c.status == "open") if only_open else true()
        return self._reviews(where & (reviews.c.scope == scope.key) if scope else where, limit)

    def thread_reviews(self, thread_id: str, *, only_open: bool = False) -> list[Review]:
        where = reviews.c.thread_id == thread_id
        return self._reviews(where & (reviews.c.status == "open") if only_open else where)

    def reviews_for(self, thread_id: str, request_id: str) -> list[Review]:
        with self.db.read() as connection:
            bodies = connection.scalars(_CONCERNED, {"thread": thread_id, "request": request_id})
            return [Review.model_validate_json(body) for body in bodies]

    def refusals(self, thread_id: str) -> list[Review]:
        row = reviews.c
        return self._reviews(
            (row.thread_id == thread_id) & row.status.in_(("rejected", "edited")) & (row.call_hash != "")
        )

    def effect_reviews(self) -> list[Review]:
        """The open reviews of effects whose fate is unknown."""
        return self._due(reviews.c.status == "open", reviews.c.kind == "effect")

    def waiting_actions(self, scope: Scope) -> list[Review]:
        with self.db.read() as connection:
            bodies = connection.scalars(_WAITING_ACTIONS, {"scope": scope.key})
            return [Review.model_validate_json(body) for body in bodies]

    def add_later(self, review_id: str, message: str, doubtful: bool) -> Review:
        with self.db.write() as connection:
            review = self._locked(connection, review_id)
            if review.status != "open":
                raise ConflictError(f"review {review.id} is already {review.status}")
            review = review.with_later(message, doubtful)
            self._save(connection, review, finished=False)
        return review

    def count_try(self, review_id: str) -> int:
        """How often recovery has now set out to finish the review."""
        step = reviews.update().where(reviews.c.id == review_id).values(tries=reviews.c.tries + 1)
        with self.db.write() as connection:
            return connection.scalar(step.returning(reviews.c.tries)) or 0

    def unfinished_reviews(self) -> list[Review]:
        """Settled, but the request has not yet been carried through to a reply."""
        return self._due(reviews.c.status.in_(("approved", "edited", "rejected", "void", "expired")))

    def overdue_reviews(self, now: datetime, most: int) -> list[Review]:
        return self._due(reviews.c.status == "open", reviews.c.expires_at <= now.timestamp(), most=most)

    def approvals(self, thread_id: str, request_id: str, call_hash: str) -> list[Review]:
        row = reviews.c
        same = (row.thread_id == thread_id) & (row.request_id == request_id) & (row.call_hash == call_hash)
        return self._reviews(same & (row.status == "approved"))

    def settle(self, settled: Review, record: Record | None = None) -> None:
        sealed, undecided = record and self.audit.sealed(record), settled.settlement is None
        with self.db.write(numbered=True) as connection:
            stored = self._locked(connection, settled.id)
            if stored.status != "open":
                raise ConflictError(f"review {settled.id} is already {stored.status}")
            if stored.later != settled.later and not undecided:
                raise ConflictError(f"the customer has just written again; look at review {settled.id} once more")
            self._save(connection, settled, finished=undecided)
            if undecided:
                self._announce(connection, "settled", settled, settled.reply)
            if sealed:
                self.audit.append_within(connection, sealed)

    def finish_review(self, review_id: str, reply: Reply) -> bool:
        with self.db.write(numbered=True) as connection:
            review = self._locked(connection, review_id)
            if review.settlement is not None and review.reply is None:
                self._save(connection, review.model_copy(update={"reply": reply}), finished=True)
                self._announce(connection, "settled", review, reply)
        return review.settlement is None or review.reply is None

    def events(self, after: int, limit: int, scope: Scope | None = None) -> list[Event]:
        query = select(events.c.body).where(events.c.id > after).order_by(events.c.id).limit(limit)
        rows = self.db.rows(query.where(events.c.scope == scope.key) if scope else query)
        return [Event.model_validate_json(row.body) for row in rows]

    def feed_position(self, reader: str) -> int:
        """The last event that a reader has handled. A new one starts at the feed's end."""
        position = select(counters.c.value).where(counters.c.name == reader)
        if (found := self.db.scalar(position)) is not None:
            return int(found)
        last = select(counters.c.value).where(counters.c.name == "events").scalar_subquery()
        with self.db.write() as connection:
            connection.execute(self.db.insert(counters).values(name=reader, value=last).on_conflict_do_nothing())
            return int(connection.execute(position).scalar_one())

    def advance_feed(self, reader: str, event_id: int) -> None:
        with self.db.write() as connection:
            connection.execute(counters.update().where(counters.c.name == reader).values(value=event_id))

    def drop_old_events(self, seconds: float, most: int) -> None:
        before = datetime.now(UTC) - timedelta(seconds=seconds)
        if old := [event.id for event in self.events(0, most) if event.at < before]:
            with self.db.write() as connection:
                connection.execute(events.delete().where(events.c.id.in_(old)))


def _no_review(review_id: str) -> NotFoundError:
    return NotFoundError(f"there is no review {review_id[:40]!r}; `hindgate reviews list` shows the open ones")
