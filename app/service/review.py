"""The operators' routes to one review: all that they need to decide it, and what an edit would do."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from fastapi import APIRouter

from hindgate.app.service.access import Service, operators_only
from hindgate.core import Action, Call, Claim, Evidence, InputError, Review
from hindgate.core.runtime.waiting import in_pool
from hindgate.core.text.markdown import units
from hindgate.core.text.sentences import closest, sentences
from hindgate.core.values import Frozen
from hindgate.graph import inputs, resumes
from hindgate.graph.compiled import parts_of
from hindgate.policies import routes
from hindgate.policies.evidence import precedence
from hindgate.policies.policy import Policy

router = APIRouter(tags=["operators"], dependencies=[operators_only])
_EXCERPT_CHARS = 400


class Passage(Frozen):
    """A piece of a draft, and the codes of the checks that it failed."""

    text: str
    problems: tuple[str, ...] = ()


class Nearest(Frozen):
    """The sentence of the evidence that shares most words with a `claim` that failed."""

    claim: str
    id: str
    text: str


class ReviewInFull(Frozen):
    """`current` is the held `action` checked against the records as they are now. `passages` add up to the draft.

    `parameters` is the JSON Schema of the action's arguments, and those in `money` are in cents.
    """

    review: Review
    evidence: tuple[Evidence, ...]
    action: Action | None
    current: Action | None
    faults: tuple[Claim, ...]
    passages: tuple[Passage, ...]
    nearest: tuple[Nearest, ...] = ()
    parameters: dict[str, Any] = {}
    money: tuple[str, ...] = ()


class Edit(Frozen):
    args: dict[str, Any]


@router.get("/reviews/{review_id}")
async def review(review_id: str, service: Service) -> ReviewInFull:
    found, agent = await service.review(review_id)
    parts, action, evidence = parts_of(agent.graph), found.action, precedence.evidence(found.case)
    decisions = routes.decisions_on_draft(found.case.decisions)
    faults = tuple(claim for decision in decisions for claim in decision.claims if claim.problem)
    schema = parts.tools.schemas.get(action.call.name) if action else None
    parameters = schema["function"]["parameters"] if schema else {}
    return ReviewInFull(
        review=found,
        evidence=evidence,
        action=action,
        current=action and await resumes.check_again(action.call, found, parts),
        faults=faults,
        passages=tuple(each for each in _passages(found.case.draft or "", faults) if each.text),
        nearest=await in_pool("compute", lambda: _nearest(faults, evidence)),
        parameters=parameters,
        money=_money(action.call, parameters, parts.policy) if action else (),
    )


@router.post("/reviews/{review_id}/preview")
async def preview(review_id: str, body: Edit, service: Service) -> Action:
    """The description and the verdict that the review's call would get with these arguments. Nothing runs."""
    found, agent = await service.review(review_id)
    if found.action is None:
        raise InputError(f"review {found.id} holds no action")
    edited = found.action.call.edited(inputs.call(found.action.call.name, body.args).args)
    return await resumes.check_again(edited, found, parts_of(agent.graph))


def _money(call: Call, parameters: dict[str, Any], policy: Policy) -> tuple[str, ...]:
    """The arguments that the tool's description shows as money, or whose names end in "cents"."""
    template = (tool := policy.tools.get(call.name)) and tool.describe
    names = parameters.get("properties", {})
    return tuple(
        name for name in names if f"{{args.{name}:money}}" in (template or "") or name.split("_")[-1] == "cents"
    )


def _nearest(faults: Sequence[Claim], evidence: Sequence[Evidence]) -> tuple[Nearest, ...]:
    lines = [(item.id, line) for item in evidence if item.origin != "user" for line in sentences(item.text)]
    texts = [line for _, line in lines]
    return tuple(
        Nearest(claim=claim.text, id=lines[place][0], text=textwrap.shorten(texts[place], _EXCERPT_CHARS))
        for claim in faults
        for place in closest(claim.text, texts, 1)
    )


def _passages(draft: str, faults: Sequence[Claim]) -> Iterator[Passage]:
    position = 0
    for unit in units(draft):
        if problems := tuple(claim.problem for claim in faults if claim.problem and claim.text == unit.text):
            yield Passage(text=draft[position : unit.start])
            yield Passage(text=draft[unit.start : unit.end], problems=problems)
            position = unit.end
    yield Passage(text=draft[position:])
