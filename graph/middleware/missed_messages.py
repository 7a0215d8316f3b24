"""What the ledger knows of a thread, and the host's messages lack.

A run was cancelled, another wrote over its checkpoint, the thread was forked, or a review was settled out of its reach.
"""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from hindgate.adapters.chat import transcript
from hindgate.core.actions import Call
from hindgate.core.reviews import Effect, Review
from hindgate.core.runtime.waiting import sql
from hindgate.core.values import Scope
from hindgate.graph.middleware import history
from hindgate.graph.middleware.history import Messages, note_of
from hindgate.nodes.parts import Parts
from hindgate.nodes.run import Run
from hindgate.policies.actions import repeats
from hindgate.policies.conversation import threads
from hindgate.wiring.parts import Wiring


async def update(messages: Messages, asked: str, run: Run, parts: Wiring) -> list[BaseMessage]:
    """The update that puts it there, before the `asked` message. It is empty when nothing is missing."""
    writes = [] if run.continued_review else await unshown(messages, run, parts)
    retried = run.context.request_id or asked  # such a request carries on by itself
    reviews = await sql(parts.ledger.thread_reviews, run.thread_id) if writes or awaited(messages) else ()
    late = replies(messages, [each for each in reviews if each.answered_by != retried], run.scope)
    whole = _with_results(messages, writes, parts)
    ids = [message.id for message in whole]
    under_way = {retried, *(each.case.request.id for each in reviews if each.settlement and not each.reply)}
    keys = {call["key"] for message in late for call in note_of(message)["calls"]}
    calls = [
        message
        for effect in writes
        if (effect.request_id in ids or effect.key in keys or effect.untold) and effect.request_id not in under_way
        for message in _call_and_result(effect, parts)
    ]
    place = ids.index(asked) if asked in ids else len(ids)
    whole[place:place] = [*calls, *late]
    return [RemoveMessage(id=REMOVE_ALL_MESSAGES), *whole] if len(whole) > len(messages) else []


async def unshown(messages: Messages, run: Run, parts: Parts) -> list[Effect]:
    """The thread's writes that were started, and of which no message tells."""
    found = await sql(parts.ledger.effects_near, run.scope, run.thread_id) if parts.policy.writes else ()
    notes = list(map(note_of, messages))
    told = {report.get("key") for note in notes for report in (note, *note.get("calls", ()))}
    unnoted = {each.tool_call_id for each in messages if isinstance(each, ToolMessage) and not note_of(each)}
    answered = [call for message in messages for id, call in _calls(message) if id in unnoted]
    started = (each for each in found if each.thread_id == run.thread_id and each.status != "permitted")
    return [effect for effect in started if effect.key not in told and effect.call not in answered]


def _calls(message: BaseMessage) -> list[tuple[str, Call]]:
    made = message.tool_calls if isinstance(message, AIMessage) else ()
    return [(call["id"] or "", Call(name=call["name"], args=call["args"])) for call in made]


def _with_results(messages: Messages, writes: list[Effect], parts: Parts) -> list[BaseMessage]:
    """A call with no result gets that of its write, which leaves `writes`."""
    whole: list[BaseMessage] = []
    for place, message in enumerate(messages):
        whole.append(message)
        for id, call in _calls(message) if writes else ():
            effect = next((each for each in reversed(writes) if each.call == call), None)
            if effect and id not in history.results_after(place, messages):
                writes.remove(effect)
                whole.append(_result(id, effect, message, parts))
    return whole


def _result(id: str, effect: Effect, calling: BaseMessage, parts: Parts) -> ToolMessage:
    result = history.result_of(id, effect.call, repeats.action_of(effect), parts.policy)
    return result.model_copy(update={"id": history.result_id(id, calling)})


def _call_and_result(effect: Effect, parts: Parts) -> list[BaseMessage]:
    id = f"call{effect.key[:20]}"
    [written] = transcript.written([threads.calling(effect.call).model_copy(update={"call_ids": (id,)})])
    calling = history.noted(written, {"id": effect.key}, id=effect.key)
    return [calling, _result(id, effect, calling, parts)]


def awaited(messages: Messages) -> set[str | None]:
    """The ids of the reviews that these messages still wait on."""
    notes = list(map(note_of, messages))
    return {note["review_id"] for note in notes if note.get("review_id")} - {note.get("follows") for note in notes}


def replies(messages: Messages, reviews: Sequence[Review], scope: Scope) -> list[AIMessage]:
    """To those of the reviews that these messages still wait on."""
    waiting, found = awaited(messages), []
    for review in reviews:
        if review.id in waiting and review.reply and review.scope == scope and review.status != "void":
            message = history.said(review.reply)
            found.append(history.noted(message, {**note_of(message), "follows": review.id, "late": True}))
            waiting.add(review.reply.review_id)
    return found
