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
from hindgate.core.values import Actor, Frozen, Json, parse
from hindgate.graph import admission
from hindgate.nodes.actions import call_checks
from hindgate.nodes.conversation import settlements as review_settlements
from hindgate.nodes.run import Run
from hindgate.policies.actions import settlements, tool_questions
from hindgate.policies.replies import invariants
from hindgate.policies.replies.confidential import disclosures
from hindgate.wiring.parts import Wiring

_SHAPE = 'a resume looks like {"decisions": [{"type": "approve"}]}'
_INTERRUPT_ID = re.compile("[0-9a-f]{32}")


class _Decision(Frozen):
    """One decision in LangChain's approval shape, with the `share` and `seen` of a `Settlement`."""

    type: Literal["approve", "edit", "reject", "respond"]
    edited_action: Call | None = None
    message: str | None = None
    share: bool = False
    seen: int | None = None


class _Resume(Frozen):
    """The value of a `Command(resume=...)` that settles a review."""

    decisions: list[_Decision] = Field(min_length=1)
    review_id: str | None = None
    # No JSON can become an instance, so only code can give one. It is in the resume and not in the config, because a
    # subgraph is handed every earlier resume again, under the config of the latest.
    actor: InstanceOf[Actor] | None = None


def can_continue(review: Review, parts: Wiring) -> bool:
    """Return whether these parts can carry on a review's request: the same agent, with its tool and role.

    A graph without them would use up the approval and do nothing. Any parts can carry on a host's
    held draft, and a call from code needs only its tool and role.
    """
    request = review.case.request
    if request.in_middleware and review.kind == "draft":  # it needs no model, and its agent picks up the reply
        return True
    has_tool = all(action.call.name in parts.tools.schemas for action in review.actions)
    requests_host = request.agent if request.in_middleware else None
    our_host = parts.host.agent if parts.host else None
    is_our_request = request.only_act or requests_host == our_host
    return has_tool and is_our_request and request.agent in parts.policy.agents


async def record_decision(review: Review, settlement: Settlement, actor: Actor, parts: Wiring) -> Review:
    """Check a person's decision, write it to the ledger, and return the settled review.

    The same decision again, as after a crash, changes nothing.

    Raises:
        ConfigError: These parts cannot carry on the review's request.
        InputError: The edited call or the text for the customer does not pass its checks.
    """
    settlements.check_actor(review, settlement, actor)
    if not can_continue(review, parts):
        problem = f"review {review.id} comes from another agent, or from a graph with other tools or roles"
        raise ConfigError(f"{problem}; settle it there, or set HINDGATE_GRAPH")
    if review.settlement == settlement:
        return review
    settlements.status_after(review, settlement, actor, parts.clock())  # only for the error that it may raise
    tool_questions.check_answer(_tool_question(review), settlement)
    for number, action in enumerate(review.actions, 1):
        decision = settlement.for_call(number)
        if decision and decision.args is not None:
            await _check_edited_call(action.call.edited(decision.args), review, parts)
    _check_text_for_customer(settlement, review, parts)
    return await review_settlements.settle(review, settlement, actor, parts)


async def _check_edited_call(call: Call, review: Review, parts: Wiring) -> None:
    """Raise `InputError` if an edited call does not fit its tool's schema, or would be denied."""
    if problem := parts.tools.problem(call, review.scope.user):
        raise InputError(f"the edited arguments do not fit {call.name}: {problem}")
    action = await recheck_call(call, review, parts)
    if action.verdict == "deny":
        raise InputError(f"the edited call would be denied, so the review stays open: {'; '.join(action.reasons)}")


def _check_text_for_customer(settlement: Settlement, review: Review, parts: Wiring) -> None:
    """Raise `InputError` if a decision's new text, or the message that it shares, breaks an invariant.

    So it does for the approval of a draft that tells a confidential field.
    """
    if review.kind == "draft" and settlement.type == "approve":
        for name in disclosures.find_told_fields(review.case.draft or "", review.case, parts.policy):
            raise InputError(f"the draft tells the confidential field {name}; edit it, or reject it")
    shared_message = settlement.message if settlement.share else None
    text = "\n".join(part for part in (settlement.text, shared_message) if part)
    if problems := invariants.check_operator_text(text, review.case, parts.policy):
        raise InputError(f"that text cannot be sent to the customer: {'; '.join(problems)}")


async def recheck_call(call: Call, review: Review, parts: Wiring) -> Action:
    """Return a review's call with the verdict of the checks in code, against the records as they are now."""
    run = admission.run_for_review(review)
    earlier_calls = await call_checks.earlier_calls(call, review.case, run, parts)
    return await call_checks.check(call, run, parts, earlier_calls)


def _tool_question(review: Review) -> ToolQuestion | None:
    """Return the question that the review's tool has asked, or None if it has asked none."""
    return review.action.question if review.action else None


def interrupt_for(review: Review, problem: str = "") -> Any:
    """Return the value of the interrupt for a review: its tool's own question, or else a request for approval.

    `problem` is why the last resume was refused. It goes under "error", if the value is a dict.
    """
    question = _tool_question(review)
    value = question.value if question else _approval_request(review)
    if problem and isinstance(value, dict):
        return {**value, "error": problem}
    return value


def _approval_request(review: Review) -> Json:
    """Return a review in LangChain's approval shape. It never holds the draft."""
    requests: list[Json] = []
    for action in review.actions:
        description = action.shown_description if review.kind == "confirm" else action.description
        if review.kind == "effect":
            description = f"Did this happen? Approve if it did, reject if not. {description} {action.outcome.text}"
        requests.append({"name": action.call.name, "args": action.call.args, "description": description})
    if not requests:
        description = f"Held for an operator: {', '.join(review.reasons)}"
        requests.append({"name": "reply", "args": {"text": ""}, "description": description})
    decisions = settlements.allowed_decisions(review)
    return {
        "review_id": review.id,
        "action_requests": requests,
        "review_configs": [{"action_name": request["name"], "allowed_decisions": decisions} for request in requests],
    }


async def settle_paused_review(
    command: Command[Any], interrupts: Sequence[Interrupt], config: RunnableConfig, run: Run, parts: Wiring
) -> Command[Any]:
    """Settle the review that a thread is paused on with the command's resume. Return the command that wakes it.

    A bad resume raises here, before LangGraph can store it.
    """
    if not interrupts:
        raise ConflictError("this thread is not paused; settle an open review with `hindgate reviews` or Agent.settle")
    interrupt = interrupts[0]
    value: Any = command.resume
    names_an_interrupt = _is_keyed_by_interrupt(value)
    if names_an_interrupt:
        if interrupt.id not in value:
            raise ConflictError(f"the thread is not paused on that interrupt any more ({_SHAPE})")
        value = value[interrupt.id]

    reviews = await sql(parts.ledger.thread_reviews, run.thread_id)
    question = ToolQuestion(value=interrupt.value)
    if reviews_with_question := [review for review in reviews if _tool_question(review) == question]:
        await _record_answer(value, reviews_with_question[-1], config, run, parts)
        return Command(resume={interrupt.id: True})

    resume = parse(_Resume, value, _SHAPE)
    review = await sql(parts.ledger.review, interrupt.value["review_id"])
    # An approval that names nothing may be a late one, meant for an earlier request.
    is_named = names_an_interrupt or resume.review_id is not None or config["configurable"].get("checkpoint_id")
    if not is_named and len(reviews) > 1:
        raise InputError(
            f'this thread has had several reviews; name the interrupt or checkpoint, or add "review_id": "{review.id}"'
        )
    await _record_resume(resume, review, config, run, parts)
    return Command(resume={interrupt.id: True})


def _is_keyed_by_interrupt(resume: object) -> bool:
    """Return whether a resume has the form `{interrupt_id: value}`."""
    if not isinstance(resume, Mapping) or len(resume) != 1:
        return False
    [key] = resume
    return bool(_INTERRUPT_ID.fullmatch(str(key)))


async def settle_for_parent(resume: object, review: Review, run: Run, parts: Wiring) -> str:
    """Settle a review with a resume from a parent graph. Return why it cannot be used, or "" if it was.

    A subgraph sees a resume only once LangGraph has stored it, so it is too late to raise.
    """
    try:
        if _tool_question(review):
            await _record_answer(resume, review, get_config(), run, parts)
        else:
            await _record_resume(parse(_Resume, resume, _SHAPE), review, get_config(), run, parts)
    except InputError as error:
        return str(error)
    return ""


async def _record_answer(answer: object, review: Review, config: RunnableConfig, run: Run, parts: Wiring) -> None:
    """Settle a tool's question with a resume, which is the answer itself."""
    question = interrupt_for(review)
    asks_for_decisions = isinstance(question, Mapping) and "action_requests" in question
    gives_decisions = isinstance(answer, Mapping) and "decisions" in answer
    if gives_decisions and not asks_for_decisions:
        raise InputError("the thread now waits on a tool's own question; resume with the answer to that")
    settlement = parse(Settlement, {"type": "approve", "answer": answer}, "the answer must be plain JSON")
    actor = admission.signed_in_operator(config) or Actor(name=run.scope.user)
    await record_decision(review, settlement, actor, parts)


async def _record_resume(resume: _Resume, review: Review, config: RunnableConfig, run: Run, parts: Wiring) -> None:
    """Settle a review with a resume's decisions. Raise `ConflictError` if the resume names another review."""
    if resume.review_id not in (None, review.id):
        raise ConflictError(f"the thread now waits on review {review.id}, not on the one named")
    actor = admission.signed_in_operator(config) or resume.actor or _default_actor(review, config, run)
    await record_decision(review, _settlement_of(resume.decisions, review), actor, parts)


def _default_actor(review: Review, config: RunnableConfig, run: Run) -> Actor:
    """Return who a resume with no identity is from: the customer for a confirmation, or in Studio an operator.

    Raises:
        InputError: The review needs an operator, and the resume is not from Studio.
    """
    if review.kind == "confirm":
        return Actor(name=run.scope.user)
    if admission.is_from_studio(config):
        return Actor(name="studio", role="operator")
    fix = 'for one, your own code adds "actor": Actor(name=..., role="operator") to the resume'
    raise InputError(f"review {review.id} needs an operator; {fix}")


def _settlement_of(decisions: Sequence[_Decision], review: Review) -> Settlement:
    """Return decisions in LangChain's shape, one for each action in order, as a settlement of the review.

    Raises:
        InputError: There are more decisions than the review has requests.
    """
    request_count = max(len(review.actions), 1)
    if len(decisions) > request_count:
        raise InputError(f"review {review.id} takes at most {request_count} of these {len(decisions)} decisions")
    if request_count == 1:
        return _to_settlement(decisions[0], review.action)
    return Settlement.of_each([_to_settlement(*pair) for pair in zip(decisions, review.actions, strict=False)])


def _to_settlement(decision: _Decision, action: Action | None) -> Settlement:
    """Return a decision in LangChain's shape as a settlement of an action, or with None of a reply.

    To "respond" rejects an action with that message, or replaces a draft with it.
    """
    fields: dict[str, object] = {
        "type": decision.type,
        "message": decision.message or None,
        "share": decision.share,
        "seen": decision.seen,
    }
    if decision.type == "respond" and action:
        fields["type"] = "reject"
    elif decision.type == "respond":
        fields = {"type": "edit", "text": decision.message}
    elif decision.type == "edit":
        name = action.call.name if action else "reply"
        if decision.edited_action is None or decision.edited_action.name != name:
            raise InputError(f"an edit needs edited_action, and cannot change the tool from {name}")
        if action:
            fields["args"] = decision.edited_action.args
        else:
            fields["text"] = decision.edited_action.args.get("text")
    return parse(Settlement, fields, "the decision")
