"""Finding where an earlier attempt at a request got to, when the request is sent again."""

from collections.abc import Sequence

from hindgate.core.conversation import Message
from hindgate.core.reviews import Review
from hindgate.nodes.run import Run


def review_of_earlier_attempt(
    reviews: Sequence[Review], message: Message | None, run: Run, *, is_resent: bool
) -> Review | None:
    """Return the review that an earlier attempt at this request opened or answered, or None if there is none.

    If settling that review opened another, which still waits, return that one. A yes that is sent twice
    is thus never taken as a yes to the second proposal.

    Args:
        reviews: The thread's reviews, oldest first.
        message: The customer's message, or None for a call from code.
        is_resent: The thread has this message already, and has gone on since.
    """
    text = message.text if message else ""
    message_id = message.id if message else ""
    answering_id = run.context.request_id or message_id
    opening_id = run.context.request_id or (message_id if is_resent else None)

    def is_from_this_request(review: Review) -> bool:
        if review.answered_by == answering_id:
            return review.answer == text
        request = review.case.request
        return request.id == opening_id and (request.message == text or run.proposed_call is not None)

    latest = next(filter(is_from_this_request, reversed(reviews)), None)
    if latest is None:
        return None
    next_id = latest.reply.review_id if latest.reply else None
    return next((review for review in reviews if review.id == next_id and review.status == "open"), latest)
