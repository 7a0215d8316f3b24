"""The open reviews as operators see them: counted, searched and paged, and with who is on each."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import ColumnElement, func, select

from hindgate.adapters.ledger.database import Database
from hindgate.adapters.ledger.tables import reviews, viewers
from hindgate.core.reviews import Review

_PRESENT_SECONDS = 15
_IS_OPEN = ~reviews.c.finished & (reviews.c.status == "open")


def columns(review: Review) -> dict[str, Any]:
    """What a review is found by. It is searched only while it is open."""
    action, case = review.action, review.case
    texts = [review.id, review.scope.user, review.scope.project, case.request.message]
    words = " ".join([*texts, action.description if action else case.draft or ""]).casefold().replace("\0", "")
    return {"tool": action and action.call.name, "words": words if review.status == "open" else None}


class Waiting:
    def __init__(self, database: Database) -> None:
        self._db = database

    def tally(self) -> list[tuple[str, str | None, int]]:
        """How many are open, for each kind and tool. It reads an index alone."""
        query = select(reviews.c.kind, reviews.c.tool, func.count()).where(_IS_OPEN)
        return [(kind, tool, n) for kind, tool, n in self._db.rows(query.group_by(reviews.c.kind, reviews.c.tool))]

    def page(
        self,
        kinds: Sequence[str],
        tool: str | None,
        text: str,
        order: Literal["age", "expiry"],
        offset: int,
        limit: int,
    ) -> tuple[list[Review], int | None]:
        """Each word of `text` has to be there. Only a search counts its matches, since `tally` has the others."""
        # Adding "" keeps the tally's index out: the one that has the order is read, and only as far as the page.
        where: list[ColumnElement[bool]] = [_IS_OPEN, (reviews.c.kind + "").in_(kinds)]
        where += [reviews.c.tool == tool] if tool else []
        where += [reviews.c.words.contains(word, autoescape=True) for word in text.casefold().split()]
        first = [reviews.c.expires_at] if order == "expiry" else []
        query = select(reviews.c.body).where(*where).order_by(*first, reviews.c.number).offset(offset).limit(limit)
        with self._db.read() as connection:
            found = [Review.model_validate_json(body) for body in connection.scalars(query)]
            return found, connection.scalar(select(func.count()).where(*where)) if text.strip() else None

    def look_at(self, review_id: str, operator: str) -> None:
        row = {"operator": operator, "review_id": review_id, "at": self._db.now}
        with self._db.write() as connection:
            upsert = self._db.insert(viewers).values(row).on_conflict_do_update(index_elements=["operator"], set_=row)
            connection.execute(upsert)

    def viewers(self) -> list[tuple[str, str]]:
        """Each operator who has looked at a review just now, with its id."""
        query = select(viewers.c.operator, viewers.c.review_id).where(viewers.c.at > self._db.now - _PRESENT_SECONDS)
        return [(operator, id) for operator, id in self._db.rows(query.order_by(viewers.c.operator))]
