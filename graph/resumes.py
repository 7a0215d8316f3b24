"""Settling a review, from `Agent` or from a resume in LangChain's approval shape."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config
from langgraph.types import Command, Interrupt
from pydantic import Field, InstanceOf

from hindgate.core.actions import Action, Call, ToolQuestion
from hindgate.core.errors import ConfigError, ConflictError, InputError
from hindgate.core.reviews import Review, Settlement
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Actor, Frozen, parse
from hindgate.graph import admission
from hindgate.nodes.actions import call_checks
from hindgate.nodes.conversation import settlements as review_settlements
from hindgate.nodes.run import Run
from hindgate.policies.actions import settlements, tool_questions
from hindgate.policies.replies import invariants
from hindgate.wiring.parts import Wiring

_SHAPE = 'a resume looks like {"decisions": [{"type": "approve"}]}'
_INTERRUPT_ID = re.compile("[0-9a-f]{32}")


class _Decision(Frozen):
    type: Literal["approve", "edit", "reject", "respond"]
    edited_action: Call | None = None
    message: str | None = None
    share: bool = False
    seen: int | None = None


class _Resume(Frozen):
    decisions: list[_Decision] = Field(min_length=1, max_length=1)
    review_id: str | None = None
    # No JSON can become an instance, so only code can give one. It is in the resume and not in the config, because a
    # subgraph is handed every earlier resume again, under the config of the latest.
    actor: InstanceOf[Actor] | None = None


def can_continue(review: Review, parts: Wiring) -> bool:
    """A graph without the request's tool or role would use up the approval and do nothing."""
    request = review.case.request
    if request.in_middleware and review.kind == "draft":  # it needs no model, and its agent picks up the reply
        return True
    has_tool = review.action is None or review.action.call.name in parts.tools.schemas
    is_own = request.only_act or (request.agent if request.in_middleware else None) == (parts.host and parts.host.agent)
    return has_tool and is_own and request.agent in parts.policy.agents


async def record(review: Review, settlement: Settlement, actor: Actor, parts: Wiring) -> Review:
    """Write a decision to the ledger. The same decision again, as after a crash, changes nothing."""
    settlements.check_actor(review, settlement, actor)
    if not can_continue(review, parts):
        problem = f"review {review.id} comes from another agent, or from a graph with other tools or roles"
        raise ConfigError(f"{problem}; settle it there, or set HINDGATE_GRAPH")
    if review.settlement == settlement:
        return review
    settlements.status_after(review, settlement, actor, parts.clock())
    tool_questions.check_answer(_question(review), settlement)
    if settlement.args is not None and review.action:
        await _check_edit(review.action.call.edited(settlement.args), review, parts)
    shared = settlement.message if settlement.share else None
    if problems := invariants.of_rewrite("\n".join(filter(None, [settlement.text, shared])), review.case, parts.policy):
        raise InputError(f"that text cannot be sent to the customer: {'; '.join(problems)}")
    return await review_settlements.settle(review, settlement, actor, parts)


async def _check_edit(call: Call, review: Review, parts: Wiring) -> None:
    if misfit := parts.tools.problem(call, review.scope.user):
        raise InputError(f"the edited arguments do not fit {call.name}: {misfit}")
    checked = await check_again(call, review, parts)
    if checked.verdict == "deny":
        raise InputError(f"the edited call would be denied, so the review stays open: {'; '.join(checked.reasons)}")


async def check_again(call: Call, review: Review, parts: Wiring) -> Action:
    """The exact checks on a review's call, against the records as they are now."""
    run = admission.of_review(review)
    return await call_checks.check(call, run, parts, await call_checks.earlier_calls(call, review.case, run, parts))


def _question(review: Review) -> ToolQuestion | None:
    return review.action.question if review.action else None


def interrupt_for(review: Review, problem: str = "") -> Any:
    """Return a tool's own question, or else the review in LangChain's approval shape, which never holds the draft.

    `problem` is why the last resume was refused.
    """
    if question := _question(review):
        return {**question.value, "error": problem} if problem and isinstance(question.value, dict) else question.value
    if (action := review.action) is None:
        name, args, description = "reply", {"text": ""}, f"Held for an operator: {', '.join(review.reasons)}"
    else:
        name, args, description = action.call.name, action.call.args, action.description
        if review.kind == "effect":
            description = f"Did this happen? Approve if it did, reject if not. {description} {action.outcome.text}"
    return {
        "review_id": review.id,
        "action_requests": [{"name": name, "args": args, "description": description}],
        "review_configs": [{"action_name": name, "allowed_decisions": settlements.allowed_decisions(review)}],
        **({"error": problem} if problem else {}),
    }


async def settle(
    command: Command[Any], waiting: Sequence[Interrupt], config: RunnableConfig, run: Run, parts: Wiring
) -> Command[Any]:
    """Settle the review that the thread is paused on. A bad resume is refused here, before it can stick."""
    if not waiting:
        raise ConflictError("this thread is not paused; settle an open review with `hindgate reviews` or Agent.settle")
    interrupt, value = waiting[0], command.resume
    by_id = isinstance(value, Mapping) and len(value) == 1 and _INTERRUPT_ID.fullmatch(str(next(iter(value))))
    if isinstance(value, Mapping) and by_id:
        if interrupt.id not in value:
            raise ConflictError(f"the thread is not paused on that interrupt any more ({_SHAPE})")
        value = value[interrupt.id]
    reviews = await sql(parts.ledger.thread_reviews, run.thread_id)
    asked = ToolQuestion(value=interrupt.value)
    if asking := [review for review in reviews if _question(review) == asked]:
        await _record_answer(value, asking[-1], config, run, parts)
        return Command(resume={interrupt.id: True})
    resume = parse(_Resume, value, _SHAPE)
    review = await sql(parts.ledger.review, interrupt.value["review_id"])
    # An approval that names nothing may be a late one, meant for an earlier request.
    is_named = by_id or resume.review_id is not None or config["configurable"].get("checkpoint_id")
    if not is_named and len(reviews) > 1:
        raise InputError(
            f'this thread has had several reviews; name the interrupt or checkpoint, or add "review_id": "{review.id}"'
        )
    await _record_resume(resume, review, config, run, parts)
    return Command(resume={interrupt.id: True})


async def settle_for_parent(answer: object, review: Review, run: Run, parts: Wiring) -> str:
    """The same for a subgraph, which sees a resume only once it has stuck. So a bad one gives its problem."""
    try:
        if _question(review):
            await _record_answer(answer, review, get_config(), run, parts)
        else:
            await _record_resume(parse(_Resume, answer, _SHAPE), review, get_config(), run, parts)
    except InputError as error:
        return str(error)
    return ""


async def _record_answer(answer: object, review: Review, config: RunnableConfig, run: Run, parts: Wiring) -> None:
    """Settle a tool's question with a resume, which is the answer itself."""
    asked = interrupt_for(review)
    asks_for_decisions = isinstance(asked, Mapping) and "action_requests" in asked
    if isinstance(answer, Mapping) and "decisions" in answer and not asks_for_decisions:
        raise InputError("the thread now waits on a tool's own question; resume with the answer to that")
    settlement = parse(Settlement, {"type": "approve", "answer": answer}, "the answer must be plain JSON")
    await record(review, settlement, admission.signed_in(config) or Actor(name=run.scope.user), parts)


async def _record_resume(resume: _Resume, review: Review, config: RunnableConfig, run: Run, parts: Wiring) -> None:
    if resume.review_id not in (None, review.id):
        raise ConflictError(f"the thread now waits on review {review.id}, not on the one named")
    actor = admission.signed_in(config) or resume.actor or _unnamed_actor(review, config, run)
    await record(review, _settlement(resume.decisions[0], review), actor, parts)


def _unnamed_actor(review: Review, config: RunnableConfig, run: Run) -> Actor:
    """Return who a resume with no identity is from: the customer, or in Studio the operator whom the review needs."""
    if review.kind == "confirm":
        return Actor(name=run.scope.user)
    if admission.is_from_studio(config):
        return Actor(name="studio", role="operator")
    fix = 'for one, your own code adds "actor": Actor(name=..., role="operator") to the resume'
    raise InputError(f"review {review.id} needs an operator; {fix}")


def _settlement(decision: _Decision, review: Review) -> Settlement:
    fields: dict[str, object] = {"type": decision.type, "message": decision.message or None, "share": decision.share}
    fields["seen"] = decision.seen
    if decision.type == "respond":
        fields = {**fields, "type": "reject"} if review.action else {"type": "edit", "text": decision.message}
    elif decision.type == "edit":
        name = review.action.call.name if review.action else "reply"
        if decision.edited_action is None or decision.edited_action.name != name:
            raise InputError(f"an edit needs edited_action, and cannot change the tool from {name}")
        args = decision.edited_action.args
        fields |= {"args": args} if review.action else {"text": args.get("text")}
    return parse(Settlement, fields, "the decision")
