"""The operators' routes to the reviews that wait."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from hindgate.app.service.access import Service, operators_only
from hindgate.core import Action, Review
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Claim
from hindgate.core.layout import units
from hindgate.core.values import Frozen
from hindgate.graph import resuming
from hindgate.graph.compiled import parts_of
from hindgate.policies import routes
from hindgate.policies.answers import precedence

router = APIRouter(tags=["operators"], dependencies=[operators_only])
Most = Annotated[int, Query(ge=1, le=1000)]


class Passage(Frozen):
    """A piece of a draft, and the codes of the checks that it failed."""

    text: str
    problems: tuple[str, ...] = ()


class ReviewInFull(Frozen):
    """`current` is the held `action` checked against the records as they are now. `passages` add up to the draft."""

    review: Review
    evidence: tuple[Evidence, ...]
    action: Action | None
    current: Action | None
    faults: tuple[Claim, ...]
    passages: tuple[Passage, ...]


@router.get("/reviews")
def reviews(service: Service, status: Literal["open", "all"] = "open", limit: Most = 200) -> list[Review]:
    """Oldest first."""
    return service.agent.reviews(only_open=status == "open", limit=limit)


@router.get("/reviews/{review_id}")
async def review(review_id: str, service: Service) -> ReviewInFull:
    found, agent = await service.review(review_id)
    decisions = routes.on_this_draft(found.case.decisions)
    faults = tuple(claim for decision in decisions for claim in decision.claims if claim.problem)
    return ReviewInFull(
        review=found,
        evidence=precedence.evidence(found.case),
        action=found.action,
        current=found.action and await resuming.check_again(found.action.call, found, parts_of(agent.graph)),
        faults=faults,
        passages=tuple(each for each in _passages(found.case.draft or "", faults) if each.text),
    )


def _passages(draft: str, faults: Sequence[Claim]) -> Iterator[Passage]:
    position = 0
    for unit in units(draft):
        if problems := tuple(claim.problem for claim in faults if claim.problem and claim.text == unit.text):
            yield Passage(text=draft[position : unit.start])
            yield Passage(text=draft[unit.start : unit.end], problems=problems)
            position = unit.end
    yield Passage(text=draft[position:])
