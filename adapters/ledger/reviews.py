"""Reviews, and the feed that tells of them."""

from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import ColumnElement, Connection, select, true

from hindgate.adapters.ledger.audit import AuditLog
from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import events, reviews
from hindgate.core.audit import Record
from hindgate.core.case import Reply
from hindgate.core.errors import ConflictError, NotFoundError
from hindgate.core.reviews import Event, Review, ReviewStatus, Settlement
from hindgate.core.values import Actor, Scope


class ReviewStore:
    db: Database
    audit: AuditLog

    def _reviews(self, where: ColumnElement[bool], limit: int | None = None) -> list[Review]:
        query = select(reviews.c.body).where(where).order_by(reviews.c.number).limit(limit)
        with self.db.read() as connection:
            return [Review.model_validate_json(body) for body in connection.scalars(query)]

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
        values = {"status": review.status, "finished": finished, "body": review.model_dump_json()}
        connection.execute(reviews.update().where(reviews.c.id == review.id).values(values))

    def open_review(self, review: Review, reply: Reply) -> None:
        with self.db.write() as connection:
            if connection.scalar(select(reviews.c.id).where(reviews.c.id == review.id)):
                return
            row = {
                "id": review.id,
                "number": self._announce(connection, "opened", review, reply),
                "scope": review.scope.key,
                "thread_id": review.case.request.thread_id,
                "request_id": review.case.request.id,
                "call_hash": review.call_hash,
                "status": review.status,
                "finished": False,
                "expires_at": review.expires_at.timestamp(),
                "body": review.model_dump_json(),
            }
            connection.execute(reviews.insert(), row)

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

    def unfinished_reviews(self) -> list[Review]:
        """Settled, but the request has not yet been carried through to a reply."""
        return self._reviews(~reviews.c.finished & (reviews.c.status != "open"))

    def overdue_reviews(self, now: datetime) -> list[Review]:
        due = reviews.c.expires_at <= now.timestamp()
        return self._reviews(~reviews.c.finished & (reviews.c.status == "open") & due)

    def approvals(self, thread_id: str, request_id: str, call_hash: str) -> list[Review]:
        row = reviews.c
        same = (row.thread_id == thread_id) & (row.request_id == request_id) & (row.call_hash == call_hash)
        return self._reviews(same & (row.status == "approved"))

    def settle(
        self,
        review_id: str,
        status: ReviewStatus,
        settlement: Settlement | None,
        actor: Actor | None,
        record: Record | None = None,
    ) -> Review:
        sealed = record and self.audit.sealed(record)
        with self.db.write() as connection:
            review = self._locked(connection, review_id)
            if review.status != "open":
                raise ConflictError(f"review {review_id} is already {review.status}")
            review = review.model_copy(update={"status": status, "settlement": settlement, "actor": actor})
            self._save(connection, review, finished=settlement is None)
            if settlement is None:  # nobody decided, so no reply will follow
                self._announce(connection, "settled", review, None)
            if sealed:
                self.audit.append_within(connection, sealed)
        return review

    def finish_review(self, review_id: str, reply: Reply) -> None:
        with self.db.write() as connection:
            review = self._locked(connection, review_id)
            if review.settlement is not None and review.reply is None:
                self._save(connection, review.model_copy(update={"reply": reply}), finished=True)
                self._announce(connection, "settled", review, reply)

    def events(self, after: int, limit: int, scope: Scope | None = None) -> list[Event]:
        query = select(events.c.body).where(events.c.id > after).order_by(events.c.id).limit(limit)
        with self.db.read() as connection:
            bodies = connection.scalars(query.where(events.c.scope == scope.key) if scope else query)
            return [Event.model_validate_json(body) for body in bodies]


def _no_review(review_id: str) -> NotFoundError:
    return NotFoundError(f"there is no review {review_id[:40]!r}; `hindgate reviews list` shows the open ones")
