"""Adding to the host's messages the writes and replies that only the ledger knows of.

Messages go missing when a run is cancelled, another writes over its checkpoint, the thread is
forked, or a review is settled out of the host's reach.
"""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from hindgate.adapters.chat import transcript
from hindgate.core.actions import Call
from hindgate.core.reviews import Effect, Review
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Scope
from hindgate.graph.middleware import batches, history
from hindgate.graph.middleware.history import Messages, note_of
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import repeats
from hindgate.policies.conversation import threads
from hindgate.policies.policy import Policy
from hindgate.wiring.parts import Wiring


async def restoring_update(messages: Messages, asked_id: str, run: Run, parts: Wiring) -> list[BaseMessage]:
    """Return an update that replaces the host's messages with a full set, or [] if none is missing.

    A missing result goes after its call. Missing calls and replies go just before the user's new
    message, whose id is `asked_id`.
    """
    writes = [] if run.continued_review else await find_missing_writes(messages, run, parts)
    reviews: Sequence[Review] = ()
    if writes or awaited_review_ids(messages):
        reviews = await sql(parts.ledger.thread_reviews, run.thread_id)

    # A request that is sent again carries on by itself, and so does one whose review has been settled.
    request_id = run.context.request_id or asked_id
    unfinished_ids = {review.case.request.id for review in reviews if review.settlement and not review.reply}
    unfinished_ids.add(request_id)
    other_reviews = [review for review in reviews if review.answered_by != request_id]
    late_replies = find_late_replies(messages, other_reviews, run.scope)

    restored, writes_without_call = _add_missing_results(messages, writes, parts.policy)
    message_ids = [message.id for message in restored]
    keys_in_replies = {report["key"] for reply in late_replies for report in note_of(reply)["calls"]}
    calls_and_results = []
    for effect in writes_without_call:
        belongs_here = effect.request_id in message_ids or effect.key in keys_in_replies or effect.untold
        if belongs_here and effect.request_id not in unfinished_ids:
            calls_and_results += _call_and_result(effect, parts.policy)

    index = message_ids.index(asked_id) if asked_id in message_ids else len(message_ids)
    restored[index:index] = [*calls_and_results, *late_replies]
    if len(restored) == len(messages):
        return []
    return [RemoveMessage(id=REMOVE_ALL_MESSAGES), *restored]


async def find_missing_writes(messages: Messages, run: Run, parts: Parts) -> list[Effect]:
    """Return the writes that were started on the run's thread, and of which none of the messages tells."""
    if not parts.policy.writes:
        return []
    effects = await sql(parts.ledger.effects_near, run.scope, run.thread_id)
    started = [effect for effect in effects if effect.thread_id == run.thread_id and effect.status != "permitted"]
    reported_keys = _reported_keys(messages)
    answered_calls = _calls_answered_without_note(messages)
    return [effect for effect in started if effect.key not in reported_keys and effect.call not in answered_calls]


def _reported_keys(messages: Messages) -> set[str | None]:
    """Return the idempotency keys of the writes that our notes on results and replies report."""
    keys = set()
    for message in messages:
        note = note_of(message)
        keys.add(note.get("key"))
        keys.update(report.get("key") for report in note.get("calls", ()))
    return keys


def _calls_answered_without_note(messages: Messages) -> list[Call]:
    """Return the calls whose result has no note of ours, so that their writes do not count as missing."""
    results = [message for message in messages if isinstance(message, ToolMessage)]
    call_ids = {result.tool_call_id for result in results if not note_of(result)}
    return [call for message in messages for call_id, call in _calls_in(message) if call_id in call_ids]


def _calls_in(message: BaseMessage) -> list[tuple[str, Call]]:
    """Return each tool call of a message, after its id."""
    if not isinstance(message, AIMessage):
        return []
    return [(call["id"] or "", Call(name=call["name"], args=call["args"])) for call in message.tool_calls]


def _add_missing_results(
    messages: Messages, writes: Sequence[Effect], policy: Policy
) -> tuple[list[BaseMessage], list[Effect]]:
    """Give each call that has no result that of the last matching write.

    Return the messages with those results, and the writes that matched no such call.
    """
    restored: list[BaseMessage] = []
    unmatched = list(writes)
    for index, message in enumerate(messages):
        restored.append(message)
        if not unmatched:
            continue
        for call_id, call in _calls_in(message):
            effect = next((effect for effect in reversed(unmatched) if effect.call == call), None)
            if effect and call_id not in history.results_after(index, messages):
                unmatched.remove(effect)
                restored.append(_result_of_write(call_id, effect, message, policy))
    return restored, unmatched


def _result_of_write(call_id: str, effect: Effect, call_message: BaseMessage, policy: Policy) -> ToolMessage:
    """Return what the ledger knows of a write, as the result of a call in `call_message`."""
    result = batches.result_message(call_id, effect.call, repeats.action_of(effect), policy)
    return result.model_copy(update={"id": batches.result_id(call_id, call_message)})


def _call_and_result(effect: Effect, policy: Policy) -> list[BaseMessage]:
    """Return a write in the ledger as two messages: its call, and its result."""
    call_id = f"call{effect.key[:20]}"
    [message] = transcript.to_langchain([threads.call_message(effect.call).model_copy(update={"call_ids": (call_id,)})])
    call_message = history.with_note(message, {"id": effect.key}, id=effect.key)
    return [call_message, _result_of_write(call_id, effect, call_message, policy)]


def awaited_review_ids(messages: Messages) -> set[str | None]:
    """Return the ids of the reviews that a reply among the messages opened, and that no reply has followed."""
    notes = [note_of(message) for message in messages]
    opened_ids = {note["review_id"] for note in notes if note.get("review_id")}
    followed_ids = {note.get("follows") for note in notes}
    return opened_ids - followed_ids


def find_late_replies(messages: Messages, reviews: Sequence[Review], scope: Scope) -> list[AIMessage]:
    """Return the replies that ended those of the scope's reviews on which the messages still wait.

    Each is a new message, whose note marks it as `late`.
    """
    waiting_ids = awaited_review_ids(messages)
    late_replies = []
    for review in reviews:
        if review.id in waiting_ids and review.reply and review.scope == scope and review.status != "void":
            message = history.reply_message(review.reply)
            note = {**note_of(message), "follows": review.id, "late": True}
            late_replies.append(history.with_note(message, note))
            waiting_ids.add(review.reply.review_id)  # that reply may have opened another review
    return late_replies
