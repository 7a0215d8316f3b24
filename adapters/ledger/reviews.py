"""Stores reviews, and the feed of events that tells when each is opened and settled."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, Connection, Text, bindparam, select, true

from hindgate.adapters.ledger.audit import AuditLog
from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.open_reviews import search_columns
from hindgate.adapters.ledger.tables import counters, events, reviews
from hindgate.core.audit import Record
from hindgate.core.case import Reply
from hindgate.core.errors import ConflictError, NotFoundError
from hindgate.core.reviews import Event, Review
from hindgate.core.values import Scope

# Every request runs these, and building them costs more than running them.
_REQUEST_ID = bindparam("request", type_=Text)
_REVIEWS_FOR_REQUEST = (
    select(reviews.c.body)
    .where(reviews.c.thread_id == bindparam("thread"))
    .where(~reviews.c.finished | (reviews.c.request_id == _REQUEST_ID) | (reviews.c.answered_by == _REQUEST_ID))
    .order_by(reviews.c.number)
)
_WAITING_ACTIONS = (
    select(reviews.c.body)
    .where(reviews.c.scope == bindparam("scope"), reviews.c.status == "open", reviews.c.kind == "action")
    .order_by(reviews.c.number)
)


class ReviewStore:
    """The part of `SqlLedger` that keeps reviews and their feed of events.

    A review is open until it is settled, and finished once its request has been carried on to a
    reply. Lists of reviews are oldest first.
    """

    db: Database
    audit: AuditLog

    def _find_reviews(self, where: ColumnElement[bool], limit: int | None = None) -> list[Review]:
        """Return the reviews that meet a condition, oldest first."""
        query = select(reviews.c.body).where(where).order_by(reviews.c.number).limit(limit)
        return [Review.model_validate_json(row.body) for row in self.db.rows(query)]

    def _find_unfinished(self, *where: ColumnElement[bool], most: int | None = None) -> list[Review]:
        """Return up to `most` unfinished reviews that meet the conditions.

        They are picked from an index alone. Asked to sort them first, SQLite would read every open
        one.
        """
        ids = select(reviews.c.id).where(~reviews.c.finished, *where).limit(most)
        return self._find_reviews(reviews.c.id.in_(ids.correlate(None)))

    def _announce(
        self, connection: Connection, type: Literal["opened", "settled"], review: Review, reply: Reply | None
    ) -> int:
        """Add an event about a review to the feed, and return the event's id."""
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
        row = {"id": event.id, "scope": review.scope.key, "body": event.model_dump_json()}
        connection.execute(events.insert(), row)
        return event.id

    def _lock_review(self, connection: Connection, review_id: str) -> Review:
        """Return a review, locked until the transaction ends.

        Raises `NotFoundError` if there is none.
        """
        body = connection.scalar(select(reviews.c.body).where(reviews.c.id == review_id).with_for_update())
        if body is None:
            raise _no_review_error(review_id)
        return Review.model_validate_json(body)

    def _update_review(self, connection: Connection, review: Review, finished: bool) -> None:
        """Store a review in place of its earlier state.

        A finished one loses its conversation, which no worker will read again. An expired one keeps
        it, since it may be asked anew.
        """
        if finished and review.status != "expired":
            case = review.case.model_copy(update={"conversation": ()})
            review = review.model_copy(update={"case": case})
        values = {
            "status": review.status,
            "finished": finished,
            "answered_by": review.answered_by,
            "body": review.model_dump_json(),
            **search_columns(review),
        }
        connection.execute(reviews.update().where(reviews.c.id == review.id).values(values))

    def open_review(self, review: Review, reply: Reply) -> None:
        """Store a new open review, and put it on the feed with the reply that the customer got."""
        self._insert_review(review, reply, None)

    def add_settled(self, review: Review, record: Record | None = None) -> None:
        """Store a review that nobody had to wait for, with its audit record if there is one."""
        self._insert_review(review, review.reply, record)

    def _insert_review(self, review: Review, reply: Reply | None, record: Record | None) -> None:
        """Store a review, its event and any audit record together.

        Does nothing if its id is known.
        """
        sealed = self.audit.sealed(record) if record else None
        is_open = review.status == "open"
        with self.db.write(numbered=True) as connection:
            if connection.scalar(select(reviews.c.id).where(reviews.c.id == review.id)):
                return
            event_id = self._announce(connection, "opened" if is_open else "settled", review, reply)
            row = {
                "id": review.id,
                "number": event_id,
                "scope": review.scope.key,
                "thread_id": review.case.request.thread_id,
                "request_id": review.case.request.id,
                "kind": review.kind,
                "call_hash": review.call_hash,
                "status": review.status,
                "finished": not is_open,
                "expires_at": review.expires_at.timestamp(),
                "body": review.model_dump_json(),
                **search_columns(review),
            }
            connection.execute(reviews.insert(), row)
            if sealed:
                self.audit.append_within(connection, sealed)

    def review(self, review_id: str) -> Review:
        """Return the review with this id, or raise `NotFoundError`."""
        if review_id.isprintable():
            matches = self._find_reviews(reviews.c.id == review_id)
            if matches:
                return matches[0]
        raise _no_review_error(review_id)

    def reviews(self, scope: Scope | None = None, *, only_open: bool = True, limit: int | None = None) -> list[Review]:
        """Return a scope's reviews, oldest first, by default only the open ones.

        With no `scope`, everyone's.
        """
        where: ColumnElement[bool] = true()
        if only_open:
            where = ~reviews.c.finished & (reviews.c.status == "open")
        if scope:
            where &= reviews.c.scope == scope.key
        return self._find_reviews(where, limit)

    def thread_reviews(self, thread_id: str, *, only_open: bool = False) -> list[Review]:
        """Return a thread's reviews, oldest first."""
        where = reviews.c.thread_id == thread_id
        if only_open:
            where &= reviews.c.status == "open"
        return self._find_reviews(where)

    def reviews_for(self, thread_id: str, request_id: str) -> list[Review]:
        """Return the thread's unfinished reviews, and those that this request opened or answered."""
        with self.db.read() as connection:
            bodies = connection.scalars(_REVIEWS_FOR_REQUEST, {"thread": thread_id, "request": request_id})
            return [Review.model_validate_json(body) for body in bodies]

    def refusals(self, thread_id: str) -> list[Review]:
        """Return the thread's reviews of actions that were rejected or edited."""
        is_on_thread = reviews.c.thread_id == thread_id
        was_refused = reviews.c.status.in_(("rejected", "edited"))
        is_about_a_call = reviews.c.call_hash != ""
        return self._find_reviews(is_on_thread & was_refused & is_about_a_call)

    def effect_reviews(self) -> list[Review]:
        """Return the open reviews of writes that may or may not have run."""
        return self._find_unfinished(reviews.c.status == "open", reviews.c.kind == "effect")

    def waiting_actions(self, scope: Scope) -> list[Review]:
        """Return the scope's open reviews of actions that wait for an operator, on any thread."""
        with self.db.read() as connection:
            bodies = connection.scalars(_WAITING_ACTIONS, {"scope": scope.key})
            return [Review.model_validate_json(body) for body in bodies]

    def add_later(self, review_id: str, message: str, doubtful: bool) -> Review:
        """Add a customer's later message to an open review, and return the review.

        Raises `ConflictError` if it is not open. A `doubtful` message may take the review's action
        back, so it is the last to be dropped when the review has too many.
        """
        with self.db.write() as connection:
            review = self._lock_review(connection, review_id)
            if review.status != "open":
                raise ConflictError(f"review {review.id} is already {review.status}")
            review = review.with_later(message, doubtful)
            self._update_review(connection, review, finished=False)
        return review

    def count_try(self, review_id: str) -> int:
        """Count one more attempt of recovery to finish a review, and return the total."""
        increment = reviews.update().where(reviews.c.id == review_id).values(tries=reviews.c.tries + 1)
        with self.db.write() as connection:
            return connection.scalar(increment.returning(reviews.c.tries)) or 0

    def unfinished_reviews(self) -> list[Review]:
        """Return the reviews that are settled, but whose request has not yet come to a reply."""
        return self._find_unfinished(reviews.c.status.in_(("approved", "edited", "rejected", "void", "expired")))

    def overdue_reviews(self, now: datetime, most: int) -> list[Review]:
        """Return up to `most` open reviews that are past their expiry."""
        return self._find_unfinished(reviews.c.status == "open", reviews.c.expires_at <= now.timestamp(), most=most)

    def request_reviews(self, thread_id: str, request_id: str) -> list[Review]:
        """Return every review that one request of the thread has had."""
        return self._find_reviews((reviews.c.thread_id == thread_id) & (reviews.c.request_id == request_id))

    def settle(self, settled: Review, record: Record | None = None) -> None:
        """Store an open review as `settled` has it, with any audit record, in one transaction.

        Raises `ConflictError` if it is closed already, or if the customer has written since it was
        read for a decision. If nobody decided it, no request carries on, so it is finished and the
        feed gets its reply at once.
        """
        sealed = self.audit.sealed(record) if record else None
        nobody_decided = settled.settlement is None
        with self.db.write(numbered=True) as connection:
            stored = self._lock_review(connection, settled.id)
            if stored.status != "open":
                raise ConflictError(f"review {settled.id} is already {stored.status}")
            if stored.later != settled.later and not nobody_decided:
                raise ConflictError(f"the customer has just written again; look at review {settled.id} once more")
            self._update_review(connection, settled, finished=nobody_decided)
            if nobody_decided:
                self._announce(connection, "settled", settled, settled.reply)
            if sealed:
                self.audit.append_within(connection, sealed)

    def finish_review(self, review_id: str, reply: Reply) -> bool:
        """Record the reply that followed the decision on a review, and put it on the feed.

        Returns False if another run has done so, and this reply was not recorded. For a review that
        nobody has decided, it records nothing and returns True.
        """
        with self.db.write(numbered=True) as connection:
            review = self._lock_review(connection, review_id)
            if review.settlement is not None and review.reply is None:
                self._update_review(connection, review.model_copy(update={"reply": reply}), finished=True)
                self._announce(connection, "settled", review, reply)
        return review.settlement is None or review.reply is None

    def events(self, after: int, limit: int, scope: Scope | None = None) -> list[Event]:
        """Return the feed's events whose id is above `after`, oldest first."""
        query = select(events.c.body).where(events.c.id > after).order_by(events.c.id).limit(limit)
        if scope:
            query = query.where(events.c.scope == scope.key)
        return [Event.model_validate_json(row.body) for row in self.db.rows(query)]

    def feed_position(self, reader: str) -> int:
        """Return the id of the last event that a reader has handled.

        A new one starts at the feed's end.
        """
        query = select(counters.c.value).where(counters.c.name == reader)
        position = self.db.scalar(query)
        if position is not None:
            return int(position)
        last_event_id = select(counters.c.value).where(counters.c.name == "events").scalar_subquery()
        insert = self.db.insert(counters).values(name=reader, value=last_event_id)
        with self.db.write() as connection:
            connection.execute(insert.on_conflict_do_nothing())
            return int(connection.execute(query).scalar_one())

    def advance_feed(self, reader: str, event_id: int) -> None:
        """Note that a reader has handled the events up to this one."""
        with self.db.write() as connection:
            connection.execute(counters.update().where(counters.c.name == reader).values(value=event_id))

    def drop_old_events(self, seconds: float, most: int) -> None:
        """Delete up to `most` of the events that are older than `seconds`."""
        cutoff = datetime.now(UTC) - timedelta(seconds=seconds)
        old_ids = [event.id for event in self.events(0, most) if event.at < cutoff]
        if old_ids:
            with self.db.write() as connection:
                connection.execute(events.delete().where(events.c.id.in_(old_ids)))


def _no_review_error(review_id: str) -> NotFoundError:
    return NotFoundError(f"there is no review {review_id[:40]!r}; `hindgate reviews list` shows the open ones")
