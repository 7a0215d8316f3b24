"""A customer's message, beside their requests that wait for an operator: it withdraws one, or the operator sees it."""

from collections.abc import Sequence
from contextlib import suppress

from hindgate.core.case import Reply
from hindgate.core.errors import ConflictError, ProviderError
from hindgate.core.judging import Question
from hindgate.core.protocols import DraftReader
from hindgate.core.reviews import Review
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Turn
from hindgate.nodes import audit_log
from hindgate.nodes.judge import consult
from hindgate.nodes.run import Parts, Run
from hindgate.policies.consent import withdrawals
from hindgate.policies.conversation import focus

_SURE = 0.9


async def hear(message: str, run: Run, parts: Parts) -> list[Reply | None]:
    """Add a message to each action of this customer that waits for an operator. Gives the replies of those it ends."""
    if not parts.policy.writes:
        return []
    told = []
    waiting = await sql(parts.ledger.waiting_actions, run.scope)
    in_thread = [review for review in waiting if review.case.request.thread_id == run.thread_id]
    for review in waiting:
        if message in (review.case.request.message, *(later.text for later in review.later[-1:])):
            continue
        meaning = await _meaning(message, review, in_thread, run, parts)
        with suppress(ConflictError):  # an operator has decided meanwhile
            review = await sql(parts.ledger.add_later, review.id, message, meaning != "harmless")
            if meaning == "withdraws":
                told.append((await audit_log.lapse(review, "void", parts)).reply)
    return told


async def _meaning(
    message: str, review: Review, in_thread: Sequence[Review], run: Run, parts: Parts
) -> withdrawals.Meaning:
    """Only a message on the request's own thread ends it, and only if no other request there could be meant."""
    meaning = await _by_judge(message, review, run, parts) or withdrawals.meaning(message, review, review in in_thread)
    return "doubtful" if meaning == "withdraws" and list(in_thread) != [review] else meaning


async def _by_judge(message: str, review: Review, run: Run, parts: Parts) -> withdrawals.Meaning | None:
    """None when there is no chat judge. One that fails leaves the message to the operator."""
    assert review.action
    request, described = review.case.request, review.action.description
    since = [
        Turn(role="user", text=request.message),
        Turn(role="assistant", text=f"This waits for an operator's approval: {described}"),
        *(Turn(role="user", text=later.text) for later in review.later),
    ]
    request = request.model_copy(update={"message": message, "dialogue": (*request.dialogue, *since)})
    takes_back = Question(kind="holds", text=f"Does the message take back the request for this action? {described}")
    stands = Question(kind="holds", text=f"After the message, is this action still wanted, unchanged? {described}")
    try:
        if not run.context.judge or not isinstance(await run.provider(parts.judge), DraftReader):
            return None
        answers = (await consult("action", [takes_back, stands], focus.lately(request), (), run, parts)).answers
    except ProviderError:
        return "doubtful"
    if answers.yes(takes_back) >= _SURE > answers.yes(stands):
        return "withdraws"
    return "harmless" if answers.yes(stands) >= _SURE > answers.yes(takes_back) else "doubtful"
