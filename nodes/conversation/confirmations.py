"""What a new message means for the reviews of its thread."""

from collections.abc import Iterable, Sequence

from hindgate.core.actions import CallReport
from hindgate.core.case import Reply
from hindgate.core.conversation import Message
from hindgate.core.errors import InputError
from hindgate.core.reviews import Review, Settlement
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Actor
from hindgate.nodes import audit_log
from hindgate.nodes.actions import consent as consenting
from hindgate.nodes.actions import effects
from hindgate.nodes.conversation import withdrawals
from hindgate.nodes.run import Parts, Run
from hindgate.policies.actions import approvals
from hindgate.policies.conversation import speech
from hindgate.policies.replies import reply_text


async def take(
    messages: Sequence[Message], waited_on: str | None, run: Run, parts: Parts
) -> tuple[Review | None, tuple[CallReport, ...]]:
    """The review that the message leads to, if any, and the proposals that it has voided.

    A yes or a no settles the proposal that the customer saw last. A yes that may have been
    meant for something else has the question put again. Any other message voids it, unless an operator made it.
    A yes that ended in an error is carried on by another yes, and withdrawn by anything else. The message may also take
    back an action that waits for an operator.
    """
    said = None if run.proposes else _said(messages, run)
    text, id = (said.text, said.id) if said else ("", "")
    reviews = await sql(parts.ledger.reviews_for, run.thread_id, run.context.request_id or id)
    is_old = said is not None and said is not messages[-1]
    if earlier := _first_attempt(reviews, text, id if is_old else None, run.context.request_id or id, run):
        return earlier, ()
    if is_old or not (said or run.proposes):
        raise InputError("there is no message to answer; send a new one from the user")

    waiting = [review for review in reviews if review.kind == "confirm" and review.status == "open"]
    answers_a_question = bool(waiting) and speech.consent(text) is not None
    taken_back = _dropped(await withdrawals.hear(text, run, parts)) if said and not answers_a_question else ()
    review, dropped = await _answer_to_proposals(said, waiting, reviews, waited_on, run, parts)
    return review, (*taken_back, *dropped)


async def _answer_to_proposals(
    said: Message | None,
    waiting: Sequence[Review],
    reviews: Sequence[Review],
    waited_on: str | None,
    run: Run,
    parts: Parts,
) -> tuple[Review | None, tuple[CallReport, ...]]:
    """The same, for the thread's proposals that are `waiting` for the customer, and those whose yes has stalled."""
    text, id = (said.text, said.id) if said else ("", "")
    moved_on = {review.case.request.id for review in reviews if review.status == "open"}
    stalled = [r for r in reviews if r.case.request.id not in moved_on and await _is_stalled(r, run, parts)]
    shown = next((review for review in waiting if waited_on in (None, review.id)), None)
    subject = shown or next(reversed([*stalled, *waiting]), None)
    consent = await _answer(text, subject, run, parts) if subject and said else None
    if consent and subject in stalled:
        if run.context.request_id:  # no review names it, and if it is sent again another may be waiting
            await sql(parts.ledger.note_early, run.scope, run.context.request_id)
        return subject, ()
    others = [review for review in waiting if review is not shown]
    mistakable = others and (shown is None or _is_edit(shown) or not all(map(_is_edit, others)))
    early = run.hold.waited or run.relayed or (shown is not None and _is_the_request_again(text, shown))
    if consent is not None and shown and not mistakable and not early:
        answered = shown.model_copy(update={"answered_by": run.context.request_id or id, "answer": text})
        return await _settled(answered, consent, run, parts), await _withdraw(stalled, parts)
    again = subject if consent and subject and parts.clock() < subject.expires_at else None
    void = [review for review in waiting if review is not again and (consent is not None or not _is_edit(review))]
    withdrawn = await _withdraw(stalled, parts)
    return again, (*withdrawn, *_dropped([(await audit_log.lapse(r, "void", parts)).reply for r in void]))


def _said(messages: Sequence[Message], run: Run) -> Message | None:
    """The customer's message. One that is sent again under its id stands where it stood before, and not last."""
    given = next((message.id for message in reversed(run.given) if message.spoken), None)
    found = next((message for message in reversed(messages) if given in (None, message.id)), None)
    return found if found and found.role == "user" else None


def _first_attempt(reviews: Sequence[Review], text: str, old_id: str | None, id: str, run: Run) -> Review | None:
    """Where an earlier attempt at this request got to. Its yes is never taken for a second proposal."""

    def is_its(review: Review) -> bool:
        request = review.case.request
        if review.answered_by == id:
            return review.answer == text
        return request.id == (run.context.request_id or old_id) and (request.message == text or bool(run.proposes))

    if (last := next(filter(is_its, reversed(reviews)), None)) is None:
        return None
    follows = last.reply.review_id if last.reply else None
    return next((review for review in reviews if review.id == follows and review.status == "open"), last)


def _is_the_request_again(text: str, review: Review) -> bool:
    """A command may be a yes, but not if it is the very request that led here, and that answered nothing."""
    request = review.case.request
    answered = bool(request.dialogue) and "?" in request.dialogue[-1].text
    return text == request.message and not answered and not speech.consent(text.split()[0].rstrip(","))


def _is_edit(review: Review) -> bool:
    return approvals.follows_an_edit(review.case)


async def _is_stalled(review: Review, run: Run, parts: Parts) -> bool:
    """The customer said yes, and got an error before the write was started. Recovery would still make it."""
    if review.kind != "confirm" or review.status != "approved" or review.reply or not review.action:
        return False
    if review.answer and review.answered_by is None:  # consent given before any question
        return False
    return review.action.call not in [effect.call for effect in await effects.of_request(review.case, run, parts)]


async def _withdraw(stalled: Sequence[Review], parts: Parts) -> tuple[CallReport, ...]:
    told = [reply_text.lapsed(review, False, parts.policy) for review in stalled]
    for review, reply in zip(stalled, told, strict=True):
        await sql(parts.ledger.finish_review, review.id, reply)
    return _dropped(told)


def _dropped(told: Iterable[Reply | None]) -> tuple[CallReport, ...]:
    return tuple(call for reply in told if reply for call in reply.calls if call.status == "dropped")


async def _answer(text: str, review: Review, run: Run, parts: Parts) -> bool | None:
    if (plain := speech.consent(text)) is not None:
        return plain
    assert review.action
    return await consenting.agrees(text, review.action, review.case, run, parts) or None


async def _settled(review: Review, consent: bool, run: Run, parts: Parts) -> Review | None:
    if parts.clock() < review.expires_at:
        settlement = Settlement(type="approve" if consent else "reject")
        return await audit_log.settle(review, settlement, Actor(name=run.scope.user), parts)
    lapsed = await audit_log.lapse(review, "expired", parts)
    return lapsed.model_copy(update={"reply": None}) if consent else lapsed  # with no reply, it is proposed again
