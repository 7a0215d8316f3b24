"""The operators' routes that list the reviews, and say who is looking at each."""

from collections import Counter
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Query

from hindgate.app.service.access import Operator, Service, operators_only
from hindgate.core import Review, Scope
from hindgate.core.reviews import ReviewKind, ReviewStatus
from hindgate.core.runtime.waiting import run_blocking
from hindgate.core.values import Frozen, Name, Time
from hindgate.graph.compiled import parts_of
from hindgate.graph.upkeep import recovery

router = APIRouter(tags=["operators"], dependencies=[operators_only])
_KINDS_FOR_OPERATORS = [kind for kind in get_args(ReviewKind) if kind != "confirm"]
_MESSAGE_CHARS = 160


class Row(Frozen):
    """A review in the queue. `viewers` are the other operators who have it open."""

    id: str
    kind: ReviewKind
    scope: Scope
    message: str
    opened_at: Time
    expires_at: Time
    viewers: tuple[str, ...]


class Queue(Frozen):
    """One page of the `matching` reviews. `kinds` and `tools` count all that are open."""

    rows: tuple[Row, ...]
    matching: int
    kinds: dict[str, int]
    tools: dict[str, int]


class Presence(Frozen):
    """The present state of a review, and the other operators who have it open.

    `finished` says that its request has its reply. `last_message` is the number of the customer's
    last message since it was opened, or 0.
    """

    status: ReviewStatus
    finished: bool
    last_message: int
    viewers: tuple[str, ...]


@router.get("/reviews")
def reviews(
    service: Service, status: Literal["open", "all"] = "open", limit: Annotated[int, Query(ge=1, le=1000)] = 200
) -> list[Review]:
    """List whole reviews, oldest first. `/queue` is far smaller, and has pages."""
    return service.agent.reviews(only_open=status == "open", limit=limit)


@router.get("/queue")
def queue(
    caller: Operator,
    service: Service,
    kind: ReviewKind | None = None,
    tool: Name | None = None,
    search: Name | None = None,
    order: Literal["age", "expiry"] = "age",
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> Queue:
    """List a page of the open reviews. With no `kind`, list those that wait for an operator.

    `search` looks in the id, the scope, the message and what is held.
    """
    run_blocking(recovery.expire_overdue_reviews(parts_of(service.agent.graph)))
    open_reviews = service.ledger.waiting
    wanted_kinds = [kind] if kind else _KINDS_FOR_OPERATORS
    page, search_count = open_reviews.page(wanted_kinds, tool, search or "", order, offset, limit)
    viewers = open_reviews.viewers()

    count_by_kind = Counter[str]()
    count_by_tool = Counter[str]()
    filter_count = 0
    for review_kind, review_tool, count in open_reviews.tally():
        count_by_kind[review_kind] += count
        if review_tool:
            count_by_tool[review_tool] += count
        if review_kind in wanted_kinds and tool in (None, review_tool):
            filter_count += count

    return Queue(
        rows=tuple(_queue_row(review, _other_viewers(review.id, viewers, caller.name)) for review in page),
        matching=filter_count if search_count is None else search_count,
        kinds=count_by_kind,
        tools=count_by_tool,
    )


@router.post("/reviews/{review_id}/presence")
def presence(review_id: Name, caller: Operator, service: Service) -> Presence:
    """Record that you have a review open, and return its state and who else has it open.

    Send it every few seconds.
    """
    review = service.ledger.review(review_id)
    open_reviews = service.ledger.waiting
    open_reviews.look_at(review.id, caller.name)
    return Presence(
        status=review.status,
        finished=review.reply is not None,
        last_message=review.later[-1].number if review.later else 0,
        viewers=_other_viewers(review.id, open_reviews.viewers(), caller.name),
    )


def _queue_row(review: Review, viewers: tuple[str, ...]) -> Row:
    """Return a review as a row of the queue, with only the start of the customer's message."""
    return Row(
        **review.model_dump(include={"id", "kind", "scope", "opened_at", "expires_at"}),
        message=review.case.request.message[:_MESSAGE_CHARS],
        viewers=viewers,
    )


def _other_viewers(review_id: str, viewers: list[tuple[str, str]], caller_name: str) -> tuple[str, ...]:
    """Return the operators, apart from the caller, who have this review open.

    Args:
        viewers: Each operator's name, with the id of the review that they have open.
    """
    return tuple(name for name, viewed_id in viewers if viewed_id == review_id and name != caller_name)
