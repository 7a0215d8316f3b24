"""What a customer's message means for the proposals that wait for their yes or no.

A yes, a no, or a choice among its writes settles the proposal that the customer saw last. A yes that
may have been meant for something else has the question put again. Any other message voids a proposal,
unless an operator made it.

Two yeses count as two answers only when they have different request ids, and the second was sent
after the first was answered. A yes under the same id is a retry (see `retries.py`). One that was
sent too early, as in a double click, cannot answer a proposal that the customer had not yet seen.

A proposal is stalled when the customer said yes, and got an error before its last write began. Another yes
carries it on, and any other message withdraws it.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hindgate.core.actions import CallReport
from hindgate.core.case import Reply
from hindgate.core.conversation import Message
from hindgate.core.reviews import Review, Settlement
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Actor
from hindgate.nodes.actions import effects
from hindgate.nodes.conversation import answers, settlements
from hindgate.nodes.conversation.answers import NO_ANSWER
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import approvals, proposals
from hindgate.policies.conversation import speech
from hindgate.policies.replies import reply_text


class Continuation(NamedTuple):
    """What a message leads to.

    Attributes:
        review: The review that it settles, carries on or has put again. None: it is a new request.
        dropped: The calls of the proposals that it has ended, of which the reply must tell.
    """

    review: Review | None
    dropped: tuple[CallReport, ...] = ()


def open_proposals(reviews: Iterable[Review]) -> list[Review]:
    """Return those of the reviews that wait for the customer's yes or no."""
    return [review for review in reviews if review.kind == "confirm" and review.status == "open"]


def dropped_calls(replies: Iterable[Reply | None]) -> tuple[CallReport, ...]:
    """Return the calls that these replies report as dropped."""
    return tuple(call for reply in replies if reply for call in reply.calls if call.status == "dropped")


async def apply_message(
    message: Message | None, reviews: Sequence[Review], shown_review_id: str | None, run: Run, parts: Parts
) -> Continuation:
    """Settle or void the thread's proposals as the customer's message says, and return what follows.

    Args:
        message: The customer's message, or None for a call from code.
        reviews: The thread's unfinished reviews, oldest first.
        shown_review_id: The review that the last reply told of: "" if none, None if that is not known.
    """
    waiting = open_proposals(reviews)
    stalled = await _stalled_proposals(reviews, run, parts)
    shown = next((review for review in waiting if shown_review_id in (None, review.id)), None)
    proposal = shown or next(reversed([*stalled, *waiting]), None)
    answer = await answers.read(message.text, proposal, run, parts) if message and proposal else NO_ANSWER

    if answer.agrees and proposal in stalled and answer.keeps_to(proposal):
        # No review names this request. If it is sent again, it must not answer a later proposal.
        if run.context.request_id:
            await sql(parts.ledger.note_crossed_reply, run.scope, run.context.request_id)
        return Continuation(proposal)

    if message and shown and answer.settlement and _can_only_mean(shown, message.text, waiting, run):
        settled = await _settle(shown, message, answer.settlement, run, parts)
        return Continuation(settled, await _withdraw(stalled, run, parts))

    may_ask_again = answer.agrees and proposal in waiting
    to_ask_again = proposal if may_ask_again and proposal and parts.clock() < proposal.expires_at else None
    dropped = await _withdraw(stalled, run, parts)
    for review in waiting:
        outlasts_the_message = _is_operators_edit(review) and answer == NO_ANSWER
        if review is not to_ask_again and not outlasts_the_message:
            voided = await settlements.lapse(review, "void", parts)
            dropped += dropped_calls([voided.reply])
    return Continuation(to_ask_again, dropped)


def _can_only_mean(shown: Review, text: str, waiting: Sequence[Review], run: Run) -> bool:
    """Return whether a yes or no is surely the customer's own answer to the proposal that was `shown` last."""
    if run.crossed_last_reply or run.relayed or _repeats_the_request(text, shown):
        return False
    others = [review for review in waiting if review is not shown]
    if not others:
        return True
    # An operator's edit comes outside the conversation, so a yes is for the one proposal that came within it.
    return not _is_operators_edit(shown) and all(map(_is_operators_edit, others))


def _repeats_the_request(text: str, review: Review) -> bool:
    """Return whether the text is merely the request that led to this proposal, sent once more.

    A command such as "Cancel it" may be a yes. Repeated, it is none, unless it answered a question
    the first time or starts with a yes.
    """
    request = review.case.request
    if text != request.message:
        return False
    answered_a_question = bool(request.dialogue) and "?" in request.dialogue[-1].text
    return not answered_a_question and not speech.consent(text.split()[0].rstrip(","))


def _is_operators_edit(review: Review) -> bool:
    """Return whether the review proposes a call as an operator has edited it."""
    return approvals.follows_an_edit(review.case)


async def _stalled_proposals(reviews: Sequence[Review], run: Run, parts: Parts) -> list[Review]:
    """Return the proposals that got a yes, whose request then failed before every write had begun.

    Recovery would still make those writes.
    """
    waiting_requests = {review.case.request.id for review in reviews if review.status == "open"}
    stalled = []
    for review in reviews:
        is_unfinished_yes = review.kind == "confirm" and review.status == "approved" and not review.reply
        if not is_unfinished_yes or review.case.request.id in waiting_requests:
            continue
        if review.answer and review.answered_by is None:  # consent that was given before any question
            continue
        started = [effect.call for effect in await effects.started_by_request(review.case, run, parts)]
        if any(action.call not in started for action in proposals.agreed_actions(review)):
            stalled.append(review)
    return stalled


async def _withdraw(stalled: Sequence[Review], run: Run, parts: Parts) -> tuple[CallReport, ...]:
    """Finish the stalled proposals, so that recovery leaves them alone, and return their dropped calls."""
    replies = []
    for review in stalled:
        case = proposals.with_started_writes(review.case, await effects.started_by_request(review.case, run, parts))
        reply = reply_text.reply_for_lapsed_review(review.model_copy(update={"case": case}), False, parts.policy)
        await sql(parts.ledger.finish_review, review.id, reply)
        replies.append(reply)
    return dropped_calls(replies)


async def _settle(proposal: Review, message: Message, settlement: Settlement, run: Run, parts: Parts) -> Review:
    """Store the customer's decision on a proposal, and return the review. One that has expired lapses."""
    answered_by = run.context.request_id or message.id
    proposal = proposal.model_copy(update={"answered_by": answered_by, "answer": message.text})
    if parts.clock() < proposal.expires_at:
        return await settlements.settle(proposal, settlement, Actor(name=run.scope.user), parts)
    lapsed = await settlements.lapse(proposal, "expired", parts)
    if settlement.type == "approve":  # with no reply, the call is proposed again
        return lapsed.model_copy(update={"reply": None})
    return lapsed
