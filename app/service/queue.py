"""The operators' routes to the reviews that wait."""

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
_FOR_OPERATORS = [kind for kind in get_args(ReviewKind) if kind != "confirm"]
_MESSAGE_CHARS = 160


class Row(Frozen):
    """`viewers` are the other operators who have it open."""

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
    """`finished` says that the review's request has its reply, and `last_message` numbers its last `later` one."""

    status: ReviewStatus
    finished: bool
    last_message: int
    viewers: tuple[str, ...]


@router.get("/reviews")
def reviews(
    service: Service, status: Literal["open", "all"] = "open", limit: Annotated[int, Query(ge=1, le=1000)] = 200
) -> list[Review]:
    """Whole reviews, oldest first. `/queue` is far smaller, and has pages."""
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
    """With no `kind`, those that wait for an operator. `search` looks in the id, scope, message and what is held."""
    run_blocking(recovery.expire(parts_of(service.agent.graph)))
    waiting, wanted = service.ledger.waiting, [kind] if kind else _FOR_OPERATORS
    found, matching = waiting.page(wanted, tool, search or "", order, offset, limit)
    kinds, tools, filtered, viewers = Counter[str](), Counter[str](), 0, waiting.viewers()
    for its_kind, its_tool, count in waiting.tally():
        kinds[its_kind] += count
        tools.update({its_tool: count} if its_tool else {})
        filtered += count * (its_kind in wanted and tool in (None, its_tool))
    rows = (
        Row(
            **each.model_dump(include={"id", "kind", "scope", "opened_at", "expires_at"}),
            message=each.case.request.message[:_MESSAGE_CHARS],
            viewers=_others(each.id, viewers, caller.name),
        )
        for each in found
    )
    return Queue(rows=tuple(rows), matching=filtered if matching is None else matching, kinds=kinds, tools=tools)


@router.post("/reviews/{review_id}/presence")
def presence(review_id: Name, caller: Operator, service: Service) -> Presence:
    """Say that you have a review open, and hear who else has. Send it every few seconds."""
    found, waiting = service.ledger.review(review_id), service.ledger.waiting
    waiting.look_at(found.id, caller.name)
    others = _others(found.id, waiting.viewers(), caller.name)
    last_message = found.later[-1].number if found.later else 0
    return Presence(status=found.status, finished=found.reply is not None, last_message=last_message, viewers=others)


def _others(review_id: str, viewers: list[tuple[str, str]], caller: str) -> tuple[str, ...]:
    return tuple(operator for operator, id in viewers if id == review_id and operator != caller)
