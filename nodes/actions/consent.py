"""Whether a customer's own words agree to an action. The judge reads them, and code compares their values."""

import functools
from collections.abc import Sequence

from hindgate.core.actions import Action
from hindgate.core.case import Case
from hindgate.core.judging import Question
from hindgate.core.reviews import Effect, Settlement
from hindgate.core.runtime.waiting import in_pool, sql
from hindgate.core.values import Actor, Turn
from hindgate.nodes import audit_log
from hindgate.nodes.conversation.hold import review_of
from hindgate.nodes.judge import consult
from hindgate.nodes.run import Parts, Run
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
    evidence, request = precedence.evidence(case), case.request
    last_reply = next((turn.text for turn in reversed(request.dialogue) if turn.role == "assistant"), "")
    schema = parts.tools.schemas.get(action.call.name, {})
    answer = await in_pool(
        "compute", lambda: agreement.own_words(message, action, last_reply, parts.policy, parts.could_be_a_name)
    )
    if not answer:
        return False
    if (plain_answer := speech.consent(answer)) is not None:
        return plain_answer
    if await in_pool("compute", lambda: parts.is_non_answer(answer)):
        return False
    if await in_pool("compute", lambda: agreement.differences(answer, action, last_reply, evidence, schema)):
        return False
    to_judge = await in_pool("compute", lambda: agreement.with_our_amounts(answer, action, last_reply, evidence))
    if message != request.message:
        exchange = (Turn(role="user", text=request.message), Turn(role="assistant", text=action.description))
        request = request.model_copy(update={"dialogue": (*request.dialogue, *exchange)})
    request = request.model_copy(update={"message": to_judge})
    judging = parts if run.context.judge else parts.by_words()
    details = agreement.details(action, evidence)
    question = Question(kind="consents", text=action.description, context=details)
    consulted = await consult("action", [question], focus.lately(request), (), run, judging)
    return consulted.answers.yes(question) >= parts.policy.thresholds(consulted.thresholds).consent


async def with_consent_given(action: Action, nearby: Sequence[Effect], case: Case, run: Run, parts: Parts) -> Action:
    """If the policy allows, a yes to the worker's own summary is put on record as the action's confirmation."""
    was_shown = functools.partial(agreement.was_shown, action, case.request, nearby, parts.policy)
    if run.by_operator or run.relayed or run.hold.waited or not await in_pool("compute", was_shown):
        return action
    message = case.request.message
    if not await agrees(message, action, case, run, parts):
        return action
    held = case.model_copy(update={"actions": (action,), "conversation": (), "written": ()})
    review = review_of(held, run, parts)[0].model_copy(update={"answer": message})
    given, entry = audit_log.decided(review, Settlement(type="approve"), Actor(name=run.scope.user), parts)
    await audit_log.flush(run, parts)
    await sql(parts.ledger.add_settled, given, entry)
    return action.model_copy(update={"waits_for": approvals.missing_approval(action, [given], parts.clock())})
