"""What a new message means for the reviews of its thread."""

from collections.abc import Sequence

from hindgate.core.actions import CallReport
from hindgate.core.reviews import Review, Settlement
from hindgate.core.state import State
from hindgate.core.values import Actor
from hindgate.nodes import consenting, recording
from hindgate.nodes.parts import Parts, Run
from hindgate.policies import approvals, speech


def take(state: State, run: Run, parts: Parts) -> tuple[Review | None, tuple[CallReport, ...]]:
    """The review that the message leads to, if any, and the proposals that it has voided.

    A yes or a no settles the proposal that the customer saw last, if it is the only one. A yes that may have been
    meant for something else has the question put again. Any other message voids it, unless an operator made it.
    """
    said = None if run.proposes or not state.get("messages") else state["messages"][-1]
    text, id = (said.text.strip(), said.id or "") if said else ("", "")
    reviews = parts.ledger.reviews_for(run.thread_id, run.context.request_id or id)
    if earlier := _first_attempt(reviews, text, id, run):
        return earlier, ()
    waiting = [review for review in reviews if review.status == "open" and review.kind == "confirm"]
    consent = _answer(text, waiting[-1], run, parts) if waiting and said else None
    seen = len(waiting) == 1 and state.get("review_id", waiting[0].id) == waiting[0].id and not run.waited
    if consent is not None and seen:
        answered = waiting[0].model_copy(update={"answered_by": run.context.request_id or id, "answer": text})
        return _settled(answered, consent, run, parts), ()
    again = waiting[-1] if consent and parts.clock() < waiting[-1].expires_at else None
    void = [review for review in waiting if review is not again and not approvals.follows_an_edit(review.case)]
    told = [recording.lapse(review, "void", parts).reply for review in void]
    return again, tuple(call for reply in told if reply for call in reply.calls if call.status == "dropped")


def _first_attempt(reviews: Sequence[Review], text: str, message_id: str, run: Run) -> Review | None:
    """Where an earlier attempt at this request got to. Its yes is never taken for a second proposal."""

    def is_its(review: Review) -> bool:
        request, id = review.case.request, run.context.request_id
        if review.answered_by == (id or message_id):
            return review.answer == text
        return request.id == id and (request.message == text or run.proposes is not None)

    if (last := next(filter(is_its, reversed(reviews)), None)) is None:
        return None
    follows = last.reply.review_id if last.reply else None
    return next((review for review in reviews if review.id == follows and review.status == "open"), last)


def _answer(text: str, review: Review, run: Run, parts: Parts) -> bool | None:
    if (plain := speech.consent(text)) is not None:
        return plain
    assert review.action
    return consenting.agrees(text, review.action, review.case, run, parts) or None


def _settled(review: Review, consent: bool, run: Run, parts: Parts) -> Review | None:
    if parts.clock() < review.expires_at:
        settlement = Settlement(type="approve" if consent else "reject")
        return recording.settle(review, settlement, Actor(name=run.scope.user), parts)
    lapsed = recording.lapse(review, "expired", parts)
    return lapsed.model_copy(update={"reply": None}) if consent else lapsed  # with no reply, it is proposed again
