"""Counts, searches and pages the open reviews for operators, and tells who is looking at each."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import ColumnElement, func, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import reviews, viewers
from hindgate.core.reviews import Review

_PRESENT_SECONDS = 15
_IS_OPEN = ~reviews.c.finished & (reviews.c.status == "open")


def search_columns(review: Review) -> dict[str, Any]:
    """Return the columns by which a review is found: its `tool`, and while it is open its `words`."""
    action = review.action
    tool = action.call.name if action else None
    if review.status != "open":
        return {"tool": tool, "words": None}
    subject = " ".join(held.description for held in review.actions) or review.case.draft
    texts = [review.id, review.scope.user, review.scope.project, review.case.request.message, subject or ""]
    return {"tool": tool, "words": " ".join(texts).casefold().replace("\0", "")}


class OpenReviews:
    """The queries behind the operators' queue."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def tally(self) -> list[tuple[str, str | None, int]]:
        """Return `(kind, tool, count)` for each kind and tool of open review.

        It reads an index alone.
        """
        query = select(reviews.c.kind, reviews.c.tool, func.count()).where(_IS_OPEN)
        rows = self._db.rows(query.group_by(reviews.c.kind, reviews.c.tool))
        return [(kind, tool, count) for kind, tool, count in rows]

    def page(
        self,
        kinds: Sequence[str],
        tool: str | None,
        text: str,
        order: Literal["age", "expiry"],
        offset: int,
        limit: int,
    ) -> tuple[list[Review], int | None]:
        """Return a page of the open reviews with every word of `text`, and how many match in all.

        With no `text` that count is None, since `tally` has it.
        """
        # Adding "" keeps the tally's index out. The index that has the order is read instead, and
        # only as far as the page.
        where: list[ColumnElement[bool]] = [_IS_OPEN, (reviews.c.kind + "").in_(kinds)]
        if tool:
            where.append(reviews.c.tool == tool)
        for word in text.casefold().split():
            where.append(reviews.c.words.contains(word, autoescape=True))
        query = select(reviews.c.body).where(*where)
        if order == "expiry":
            query = query.order_by(reviews.c.expires_at)
        query = query.order_by(reviews.c.number).offset(offset).limit(limit)
        with self._db.read() as connection:
            page = [Review.model_validate_json(body) for body in connection.scalars(query)]
            if not text.strip():
                return page, None
            return page, connection.scalar(select(func.count()).where(*where))

    def look_at(self, review_id: str, operator: str) -> None:
        """Note that an operator is looking at a review now."""
        row = {"operator": operator, "review_id": review_id, "at": self._db.now}
        insert = self._db.insert(viewers).values(row)
        with self._db.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["operator"], set_=row))

    def viewers(self) -> list[tuple[str, str]]:
        """Return `(operator, review id)` for each operator who has looked at a review just now."""
        is_recent = viewers.c.at > self._db.now - _PRESENT_SECONDS
        query = select(viewers.c.operator, viewers.c.review_id).where(is_recent)
        rows = self._db.rows(query.order_by(viewers.c.operator))
        return [(operator, review_id) for operator, review_id in rows]
