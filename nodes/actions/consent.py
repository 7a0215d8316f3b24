"""Whether a customer's own words agree to an action. The judge reads them, and code compares their values."""

import functools
from collections.abc import Sequence

from hindgate.core.actions import Action
from hindgate.core.case import Case, Request
from hindgate.core.judging import Question
from hindgate.core.reviews import Effect, Settlement
from hindgate.core.runtime.waiting import in_pool, sql
from hindgate.core.values import Actor, Turn
from hindgate.nodes import audit_log
from hindgate.nodes.conversation import settlements
from hindgate.nodes.conversation.hold import build_review
from hindgate.nodes.judge import consult
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import approvals
from hindgate.policies.consent import agreement
from hindgate.policies.conversation import focus, speech
from hindgate.policies.evidence import precedence


async def agrees(message: str, action: Action, case: Case, run: Run, parts: Parts) -> bool:
    """Return whether the customer's own words in a message agree to the action.

    The message is the case's own, or the one after it. The judge is asked only if code finds no reason to say no.
    """
    if (plain_answer := speech.consent(message)) is not None:
        return plain_answer

    # Quoted e-mails and a signature are no part of the answer.
    last_reply = next((turn.text for turn in reversed(case.request.dialogue) if turn.role == "assistant"), "")
    answer = await in_pool(
        "compute", lambda: agreement.own_words(message, action, last_reply, parts.policy, parts.could_be_a_name)
    )
    if not answer:
        return False
    if (plain_answer := speech.consent(answer)) is not None:
        return plain_answer

    evidence = precedence.gather_evidence(case)
    schema = parts.tools.schemas.get(action.call.name, {})
    if await in_pool("compute", lambda: parts.is_non_answer(answer)):
        return False
    if await in_pool("compute", lambda: agreement.differences(answer, action, last_reply, evidence, schema)):
        return False

    reworded = await in_pool("compute", lambda: agreement.with_our_amounts(answer, action, last_reply, evidence))
    request = case.request if message == case.request.message else _after_proposal(case.request, action)
    request = request.model_copy(update={"message": reworded})
    judging = parts if run.context.judge else parts.with_word_judge()
    question = Question(kind="consents", text=action.description, context=agreement.details(action, evidence))
    consultation = await consult("action", [question], focus.with_recent_dialogue(request), (), run, judging)
    return consultation.answers.chance_of_yes(question) >= parts.policy.thresholds(consultation.thresholds).consent


def _after_proposal(request: Request, action: Action) -> Request:
    """Return the request with its message, and our proposal of the action, added to its dialogue."""
    exchange = (Turn(role="user", text=request.message), Turn(role="assistant", text=action.description))
    return request.model_copy(update={"dialogue": (*request.dialogue, *exchange)})


async def with_consent_given(action: Action, nearby: Sequence[Effect], case: Case, run: Run, parts: Parts) -> Action:
    """Return the action as confirmed, if the customer's message says yes to the worker's own summary of it.

    That yes is stored as an approved review. Without one, or if the policy does not allow this, the
    action comes back unchanged.
    """
    if run.by_operator or run.relayed or run.crossed_last_reply:
        return action
    if not await in_pool("compute", functools.partial(agreement.was_shown, action, case.request, nearby, parts.policy)):
        return action
    message = case.request.message
    if not await agrees(message, action, case, run, parts):
        return action

    held = case.model_copy(update={"actions": (action,), "conversation": (), "written": ()})
    review, _ = build_review(held, run, parts)
    review = review.model_copy(update={"answer": message})
    customer = Actor(name=run.scope.user)
    approved, record = settlements.apply_decision(review, Settlement(type="approve"), customer, parts)
    await audit_log.flush(run, parts)
    await sql(parts.ledger.add_settled, approved, record)
    return action.model_copy(update={"waits_for": approvals.missing_approval(action, [approved], parts.clock())})
