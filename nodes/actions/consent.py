"""Whether a customer's own words agree to an action. The judge reads them, and code compares their values."""

from collections.abc import Sequence

import structlog

from hindgate.core.actions import Action
from hindgate.core.case import Case, Request
from hindgate.core.consents import ConsentReader
from hindgate.core.errors import ProviderError
from hindgate.core.judging import Question
from hindgate.core.reviews import Effect, Settlement
from hindgate.core.runtime.waiting import in_pool, sql
from hindgate.core.values import Actor, Turn
from hindgate.nodes import audit_log
from hindgate.nodes.conversation import settlements
from hindgate.nodes.conversation.hold import build_review
from hindgate.nodes.judge import consult, has_chat_judge
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import approvals
from hindgate.policies.consent import agreement, selections, summaries, summary_values
from hindgate.policies.conversation import focus, speech
from hindgate.policies.evidence import precedence

log = structlog.get_logger()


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
    # The small model of non-answers takes many a grudging or chatty yes for one. A chat judge can tell.
    may_chat = run.context.judge and await has_chat_judge(run, parts)
    if not may_chat and await in_pool("compute", lambda: parts.is_non_answer(answer)):
        return False
    if await in_pool("compute", lambda: agreement.differences(answer, action, last_reply, evidence, schema, may_chat)):
        return False

    reworded = await in_pool("compute", lambda: agreement.with_our_amounts(answer, action, last_reply, evidence))
    request = case.request if message == case.request.message else _after_proposal(case.request, action)
    request = request.model_copy(update={"message": reworded})
    judging = parts if run.context.judge else parts.with_word_judge()
    question = Question(kind="consents", text=action.shown_description, context=agreement.details(action, evidence))
    consultation = await consult("action", [question], focus.with_recent_dialogue(request), (), run, judging)
    return consultation.answers.chance_of_yes(question) >= parts.policy.thresholds(consultation.thresholds).consent


def _after_proposal(request: Request, action: Action) -> Request:
    """Return the request with its message, and our proposal of the action, added to its dialogue."""
    exchange = (Turn(role="user", text=request.message), Turn(role="assistant", text=action.shown_description))
    return request.model_copy(update={"dialogue": (*request.dialogue, *exchange)})


async def with_consent_given(action: Action, nearby: Sequence[Effect], case: Case, run: Run, parts: Parts) -> Action:
    """Return the action as confirmed, if the customer's message says yes to the worker's own summary of it.

    That yes is stored as an approved review. Without one, if the policy does not allow this, or if
    the judge fails, the action comes back unchanged, and so the customer is asked.
    """
    if run.by_operator or run.relayed or run.crossed_last_reply:
        return action
    summary = summaries.find_summary(action, case.request, nearby, parts.policy)
    if not summary:
        return action
    reviews = await sql(parts.ledger.request_reviews, run.thread_id, case.request.id)
    covered = summaries.covered_actions(action, reviews)
    if covered is None:
        return action
    try:
        if await why_ask_again(summary, action, covered, case, run, parts):
            return action
    except ProviderError as error:
        log.warning("consent_not_read", tool=action.call.name, error=str(error))
        return action

    held = case.model_copy(update={"actions": (action,), "conversation": (), "written": ()})
    review, _ = build_review(held, run, parts)
    review = review.model_copy(update={"answer": case.request.message})
    customer = Actor(name=run.scope.user)
    approved, record = settlements.apply_decision(review, Settlement(type="approve"), customer, parts)
    if not run.monitor_only:
        await audit_log.flush(run, parts)
        await sql(parts.ledger.add_settled, approved, record)
    return action.model_copy(update={"waits_for": approvals.missing_approval(action, [approved], parts.clock())})


async def why_ask_again(
    summary: str, action: Action, covered: Sequence[Action], case: Case, run: Run, parts: Parts
) -> str:
    """Return why the case's message is no yes to the action as the summary showed it, or "" if it is one.

    `covered` are the other writes that the message has been taken as a yes to.

    Raises:
        ProviderError: The judge failed.
    """
    evidence = precedence.gather_evidence(case)
    if await in_pool("compute", lambda: summary_values.repeats_any(covered, action, summary, evidence)):
        return "the yes has been used for this already"
    judge = await run.provider(parts.judge)
    if isinstance(judge, ConsentReader):
        return await _read_exchange(judge, summary, action, covered, case, run, parts)
    if not await in_pool("compute", lambda: agreement.was_shown(summary, action, parts.policy)):
        return "the reply did not show the call"
    # Other judges take "Yes, the top one" for a yes, and cannot say to which of a summary's writes.
    message = case.request.message
    is_yes_to_all = selections.is_bare_assent(message) and await agrees(message, action, case, run, parts)
    return "" if is_yes_to_all else "the answer is no bare yes"


async def _read_exchange(
    judge: ConsentReader, summary: str, action: Action, covered: Sequence[Action], case: Case, run: Run, parts: Parts
) -> str:
    """Have a chat judge read a summary and its answer. Return why they are no consent, or "" if they are one.

    The judge is asked only if code finds no value that differs.
    """
    policy = parts.policy
    message = case.request.message
    answer = await in_pool(
        "compute", lambda: agreement.own_words(message, action, summary, policy, parts.could_be_a_name)
    )
    if not answer or speech.consent(answer) is False:
        return "the answer is no yes"
    if await in_pool("compute", lambda: agreement.singles_out_part(message, answer, summary)):
        return "the answer quotes only part of the reply"
    evidence = precedence.gather_evidence(case)
    schema = parts.tools.schemas.get(action.call.name, {})
    if other_values := await in_pool(
        "compute", lambda: summary_values.differences(summary, answer, action, evidence, schema)
    ):
        return f"values differ: {', '.join(other_values)}"

    exchange = summaries.build_exchange(action, summary, answer, covered, case.request, evidence, policy)
    report = await parts.call("judge", run, lambda: judge.read_consent(exchange))
    threshold = policy.thresholds(judge.name).consent
    passage = await in_pool("compute", lambda: summaries.verified_passage(report, exchange, threshold))
    if not passage:
        return "the judge finds no consent that it can quote"
    quotes = (passage, report.answer_quote)
    if other_values := await in_pool("compute", lambda: summary_values.quoted_differences(quotes, action, evidence)):
        return f"quoted values differ: {', '.join(other_values)}"
    return ""
