"""Whether a customer's own words agree to an action. The judge reads them, and code compares their values."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import structlog

from hindgate.core.actions import Action
from hindgate.core.case import Case, Request
from hindgate.core.consents import ConsentReader, ConsentReport, Exchange
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Question
from hindgate.core.reviews import Effect, Settlement
from hindgate.core.runtime.waiting import in_pool, sql
from hindgate.core.values import Actor, Turn
from hindgate.nodes import audit_log
from hindgate.nodes.actions.verdicts import Examination
from hindgate.nodes.conversation import settlements
from hindgate.nodes.conversation.hold import build_review
from hindgate.nodes.judge import Consultation, consult, has_chat_judge
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import approvals
from hindgate.policies.consent import agreement, selections, summaries, summary_values
from hindgate.policies.conversation import focus, speech
from hindgate.policies.evidence import precedence

log = structlog.get_logger()


@dataclass(frozen=True)
class SummaryReading:
    """Whether an answer to the agent's summary counts for a write, and what a chat judge's call on that cost.

    Attributes:
        why_ask_again: Why the answer does not count, or "" if it does.
    """

    why_ask_again: str
    tokens: int = 0
    elapsed_ms: float = 0.0

    def added_to(self, consultation: Consultation | None) -> Consultation | None:
        """Return the judge's answers about the write, if there are any, with this reading's cost too."""
        if consultation is None:
            return None
        elapsed_ms = round(consultation.elapsed_ms + self.elapsed_ms, 1)
        return replace(consultation, tokens=consultation.tokens + self.tokens, elapsed_ms=elapsed_ms)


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


async def with_consent_given(
    examination: Examination, nearby: Sequence[Effect], case: Case, run: Run, parts: Parts
) -> Examination:
    """Return a verdict with its action confirmed, if the customer's message says yes to the worker's own summary.

    That yes is stored as an approved review. Without one, if the policy does not allow this, or if
    the judge fails, the action stays as it is, and so the customer is asked. What a chat judge's
    reading cost is added to the verdict either way.
    """
    action = examination.action
    if run.by_operator or run.relayed or run.crossed_last_reply:
        return examination
    summary = summaries.find_summary(action, case.request, nearby, parts.policy)
    if not summary:
        return examination
    reviews = await sql(parts.ledger.request_reviews, run.thread_id, case.request.id)
    covered = summaries.covered_actions(action, case, reviews)
    if covered is None:
        return examination
    try:
        reading = await read_summary(summary, action, covered, case, run, parts)
    except ProviderError as error:
        log.warning("consent_not_read", tool=action.call.name, error=str(error))
        return examination
    if not reading.why_ask_again:
        action = await _store_consent(action, case, run, parts)
    return replace(examination, action=action, consultation=reading.added_to(examination.consultation))


async def _store_consent(action: Action, case: Case, run: Run, parts: Parts) -> Action:
    """Store the case's message as the customer's approval. Return the action with any that it still needs."""
    held = case.model_copy(update={"actions": (action,), "conversation": (), "written": ()})
    review, _ = build_review(held, run, parts)
    review = review.model_copy(update={"answer": case.request.message})
    customer = Actor(name=run.scope.user)
    approved, record = settlements.apply_decision(review, Settlement(type="approve"), customer, parts)
    if not run.monitor_only:
        await audit_log.flush(run, parts)
        await sql(parts.ledger.add_settled, approved, record)
    missing = approvals.missing_approval(action, [approved], parts.clock())
    return action.model_copy(update={"waits_for": missing, "agreed_as": action.shown_description})


async def read_summary(
    summary: str, action: Action, covered: Sequence[Action], case: Case, run: Run, parts: Parts
) -> SummaryReading:
    """Return whether the case's message is a yes to the action as the summary showed it.

    `covered` are the other writes that the message has been taken as a yes to.

    Raises:
        ProviderError: The judge failed.
    """
    evidence = precedence.gather_evidence(case)
    if await in_pool("compute", lambda: summary_values.repeats_any(covered, action, summary, evidence)):
        return SummaryReading("the yes has been used for this already")
    judge = await run.provider(parts.judge)
    if isinstance(judge, ConsentReader):
        return await _read_exchange(judge, summary, action, covered, case, run, parts)
    if not await in_pool("compute", lambda: agreement.was_shown(summary, action, parts.policy)):
        return SummaryReading("the reply did not show the call")
    # Other judges take "Yes, the top one" for a yes, and cannot say to which of a summary's writes.
    message = case.request.message
    is_yes_to_all = selections.is_bare_assent(message) and await agrees(message, action, case, run, parts)
    return SummaryReading("" if is_yes_to_all else "the answer is no bare yes")


async def _read_exchange(
    judge: ConsentReader, summary: str, action: Action, covered: Sequence[Action], case: Case, run: Run, parts: Parts
) -> SummaryReading:
    """Have a chat judge read a summary and its answer, and return whether they are a consent.

    The judge is asked only if code finds no value that differs.
    """
    policy = parts.policy
    message = case.request.message
    answer = await in_pool(
        "compute", lambda: agreement.own_words(message, action, summary, policy, parts.could_be_a_name)
    )
    if not answer or speech.consent(answer) is False:
        return SummaryReading("the answer is no yes")
    if await in_pool("compute", lambda: agreement.singles_out_part(message, answer, summary)):
        return SummaryReading("the answer quotes only part of the reply")
    evidence = precedence.gather_evidence(case)
    schema = parts.tools.schemas.get(action.call.name, {})
    if other_values := await in_pool(
        "compute", lambda: summary_values.differences(summary, answer, action, evidence, schema)
    ):
        return SummaryReading(f"values differ: {', '.join(other_values)}")

    exchange = summaries.build_exchange(action, summary, answer, covered, case.request, evidence, policy)
    started = time.perf_counter()
    report = await parts.call("judge", run, lambda: judge.read_consent(exchange))
    elapsed_ms = (time.perf_counter() - started) * 1000
    threshold = policy.thresholds(judge.name).consent
    fault = await in_pool("compute", lambda: _fault_in(report, exchange, threshold, action, evidence))
    return SummaryReading(fault, report.tokens, elapsed_ms)


def _fault_in(
    report: ConsentReport, exchange: Exchange, threshold: float, action: Action, evidence: Sequence[Evidence]
) -> str:
    """Return why a judge's report shows no consent to the action, or "" if it shows one."""
    passage = summaries.verified_passage(report, exchange, threshold)
    if not passage:
        return "the judge finds no consent that it can quote"
    if other_values := summary_values.quoted_differences((passage, report.answer_quote), action, evidence):
        return f"quoted values differ: {', '.join(other_values)}"
    return ""
