"""What a customer's message means for their actions that wait for an operator.

It withdraws one, or it is shown to the operator beside it.
"""

from collections.abc import Sequence
from contextlib import suppress

from hindgate.core.case import Reply
from hindgate.core.errors import ConflictError, ProviderError
from hindgate.core.judging import Question
from hindgate.core.reviews import Review
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Turn
from hindgate.nodes.conversation import settlements
from hindgate.nodes.judge import consult, has_chat_judge
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.consent import withdrawals
from hindgate.policies.conversation import focus

_SURE = 0.9


async def apply_message(message: str, run: Run, parts: Parts) -> list[Reply | None]:
    """Attach a message to each of the customer's actions that waits for an operator, on any thread.

    Void those that it withdraws, and return the replies which say so. An action is skipped if the
    message repeats its request, or the last message attached to it.
    """
    if not parts.policy.writes:
        return []
    replies = []
    waiting = await sql(parts.ledger.waiting_actions, run.scope)
    in_this_thread = [review for review in waiting if review.case.request.thread_id == run.thread_id]
    for review in waiting:
        last_attached = [later.text for later in review.later[-1:]]
        if message == review.case.request.message or message in last_attached:
            continue
        meaning = await _read_meaning(message, review, in_this_thread, run, parts)
        with suppress(ConflictError):  # an operator has decided meanwhile
            review = await sql(parts.ledger.add_later, review.id, message, meaning != "harmless")
            if meaning == "withdraws":
                voided = await settlements.lapse(review, "void", parts)
                replies.append(voided.reply)
    return replies


async def _read_meaning(
    message: str, review: Review, in_this_thread: Sequence[Review], run: Run, parts: Parts
) -> withdrawals.Meaning:
    """Return whether a message withdraws the review's action, is harmless to it, or leaves that in doubt.

    Only a message on the action's own thread withdraws it, and only if no other action waits there.
    """
    meaning = await _ask_chat_judge(message, review, run, parts)
    if meaning is None:
        meaning = withdrawals.meaning(message, review, review in in_this_thread)
    if meaning == "withdraws" and list(in_this_thread) != [review]:
        return "doubtful"
    return meaning


async def _ask_chat_judge(message: str, review: Review, run: Run, parts: Parts) -> withdrawals.Meaning | None:
    """Return what a chat judge says that the message means for the review's action.

    Return None if there is no chat judge. If it fails, the message is doubtful, so the operator reads it.
    """
    assert review.action
    description = review.action.description
    request = review.case.request
    turns_since = [
        Turn(role="user", text=request.message),
        Turn(role="assistant", text=f"This waits for an operator's approval: {description}"),
        *(Turn(role="user", text=later.text) for later in review.later),
    ]
    request = request.model_copy(update={"message": message, "dialogue": (*request.dialogue, *turns_since)})
    takes_back = Question(kind="holds", text=f"Does the message take back the request for this action? {description}")
    stands = Question(kind="holds", text=f"After the message, is this action still wanted, unchanged? {description}")
    try:
        if not run.context.judge or not await has_chat_judge(run, parts):
            return None
        consultation = await consult(
            "action", [takes_back, stands], focus.with_recent_dialogue(request), (), run, parts
        )
    except ProviderError:
        return "doubtful"

    surely_takes_back = consultation.answers.chance_of_yes(takes_back) >= _SURE
    surely_stands = consultation.answers.chance_of_yes(stands) >= _SURE
    if surely_takes_back == surely_stands:
        return "doubtful"
    return "withdraws" if surely_takes_back else "harmless"
