"""The operators' routes to one review: what they need to decide it, and what an edit would do."""

import textwrap
from collections.abc import Sequence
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
from hindgate.nodes.parts import Parts
from hindgate.policies import routes
from hindgate.policies.evidence import precedence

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


class ListedCall(Frozen):
    """One of the calls that a review holds. The arguments named in `money` are in cents."""

    action: Action
    money: tuple[str, ...]


class ReviewInFull(Frozen):
    """A review, with all that an operator needs to decide it.

    `current` is the held `action`, checked against the records as they are now. `faults` are the
    draft's claims that failed, and `passages` add up to the draft. `parameters` is the JSON Schema
    of the action's arguments, and those named in `money` are in cents. `others` are the calls after
    the first, in a proposal of several.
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
    others: tuple[ListedCall, ...] = ()


class Edit(Frozen):
    """Other arguments for a review's call."""

    args: dict[str, Any]


@router.get("/reviews/{review_id}")
async def review(review_id: str, service: Service) -> ReviewInFull:
    """Return a review with its evidence and faults, and its call checked afresh."""
    review, agent = await service.review_and_agent(review_id)
    parts = parts_of(agent.graph)
    evidence = precedence.gather_evidence(review.case)
    decisions = routes.decisions_on_draft(review.case.decisions)
    faults = tuple(claim for decision in decisions for claim in decision.claims if claim.problem)

    parameters: dict[str, Any] = {}
    rechecked_action = None
    if review.action:
        parameters = _parameters(review.action.call, parts)
        rechecked_action = await resumes.recheck_call(review.action.call, review, parts)
    calls = [ListedCall(action=action, money=_money_arguments(action.call, parts)) for action in review.actions]

    return ReviewInFull(
        review=review,
        evidence=evidence,
        action=review.action,
        current=rechecked_action,
        faults=faults,
        passages=_split_at_faults(review.case.draft or "", faults),
        nearest=await in_pool("compute", lambda: _nearest_evidence(faults, evidence)),
        parameters=parameters,
        money=calls[0].money if calls else (),
        others=tuple(calls[1:]),
    )


@router.post("/reviews/{review_id}/preview")
async def preview(review_id: str, body: Edit, service: Service) -> Action:
    """Return the description and verdict that a review's call would get with these arguments.

    The call does not run.
    """
    review, agent = await service.review_and_agent(review_id)
    if review.action is None:
        raise InputError(f"review {review.id} holds no action")
    call = review.action.call
    new_args = inputs.call(call.name, body.args).args
    return await resumes.recheck_call(call.edited(new_args), review, parts_of(agent.graph))


def _parameters(call: Call, parts: Parts) -> dict[str, Any]:
    """Return the JSON Schema of a call's arguments, or {} if the graph no longer has its tool."""
    schema = parts.tools.schemas.get(call.name)
    return dict(schema["function"]["parameters"]) if schema else {}


def _money_arguments(call: Call, parts: Parts) -> tuple[str, ...]:
    """Return the names of a tool's arguments that are amounts in cents.

    They are those that the policy's description of the tool shows as money, or whose last word is "cents".
    """
    tool_policy = parts.policy.tools.get(call.name)
    template = tool_policy.describe if tool_policy else None
    names = []
    for name in _parameters(call, parts).get("properties", {}):
        is_shown_as_money = f"{{args.{name}:money}}" in (template or "")
        if is_shown_as_money or name.split("_")[-1] == "cents":
            names.append(name)
    return tuple(names)


def _nearest_evidence(faults: Sequence[Claim], evidence: Sequence[Evidence]) -> tuple[Nearest, ...]:
    """Return, for each claim that failed, the sentence of the evidence that shares most words.

    The user's own words are not searched. A claim that has no such sentence is left out.
    """
    texts = []
    evidence_ids = []
    for item in evidence:
        if item.origin != "user":
            for sentence in sentences(item.text):
                texts.append(sentence)
                evidence_ids.append(item.id)

    nearest = []
    for claim in faults:
        for position in closest(claim.text, texts, 1):
            excerpt = textwrap.shorten(texts[position], _EXCERPT_CHARS)
            nearest.append(Nearest(claim=claim.text, id=evidence_ids[position], text=excerpt))
    return tuple(nearest)


def _split_at_faults(draft: str, faults: Sequence[Claim]) -> tuple[Passage, ...]:
    """Split a draft into passages: each failed claim with its problems, and the text between."""
    passages = []
    position = 0
    for unit in units(draft):
        problems = tuple(claim.problem for claim in faults if claim.problem and claim.text == unit.text)
        if problems:
            passages.append(Passage(text=draft[position : unit.start]))
            passages.append(Passage(text=draft[unit.start : unit.end], problems=problems))
            position = unit.end
    passages.append(Passage(text=draft[position:]))
    return tuple(passage for passage in passages if passage.text)
