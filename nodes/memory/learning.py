"""Remembering the lasting things that a customer says, and forgetting them when asked.

Both happen only under a policy that sets `memory.learn`.
"""

import functools

from hindgate.core.case import Context, Request
from hindgate.core.conversation import Message
from hindgate.core.evidence import Note
from hindgate.core.judging import Question
from hindgate.core.runtime.waiting import sql
from hindgate.core.text.sentences import sentences
from hindgate.core.values import Scope
from hindgate.nodes.judge import consult
from hindgate.nodes.parts import Judging, Parts
from hindgate.nodes.run import Run
from hindgate.policies.conversation import focus
from hindgate.policies.memory import learning, snapshot

_MAY_ASK_TO_FORGET = 0.05  # low, since the word judge only picks what to ask the judge about
_MOST_NOTES = 200


def is_learning(run: Run, parts: Parts) -> bool:
    """Return whether memory learns from this run's message.

    Learning and memory must be on, outside monitor mode, and the words must be the customer's own.
    """
    is_on = parts.policy.memory.learn and run.context.memory and not run.monitor_only
    is_the_customers = not run.by_operator and not run.relayed
    return is_on and is_the_customers


async def queue_message(message: Message, run: Run, parts: Parts) -> None:
    """Queue a customer's message to be learned from, if learning is on and it may hold something.

    The judge reads it once the reply is on its way.
    """
    if not is_learning(run, parts):
        return
    note = learning.note_to_queue(message.text, message.id, run.thread_id, parts.clock(), judge=run.context.judge)
    if note:
        await sql(parts.ledger.queue, run.scope, note)
        run.queued = run.queued or "message"


async def notes_to_store(scope: Scope, queued: Note, parts: Judging) -> list[Note]:
    """Return the notes to store for a queued note.

    A customer's message gives one for each sentence that the judge finds worth remembering, and so
    perhaps none. Any other note is stored itself.
    """
    assert queued.at
    if learning.UNREAD not in queued.data:
        return [snapshot.prepared(queued, queued.at)]
    questions = learning.lasting_questions(queued.text.split("\n"))
    run = Run(Context(**dict(scope)))
    request = Request(id="", thread_id="", message=queued.text)
    judging = parts if queued.data["judge"] else parts.with_word_judge()
    consultation = await consult("recall", questions, request, (), run, judging)
    threshold = parts.policy.thresholds(consultation.thresholds).lasts
    return [
        snapshot.prepared(learning.learned_note(question.text, queued), queued.at)
        for question in questions
        if consultation.answers.chance_of_yes(question) >= threshold
    ]


async def forget_as_asked(request: Request, run: Run, parts: Parts) -> bool:
    """Delete the learned notes that the message asks to forget, and return whether any were.

    At most 200 notes are considered, and none if learning is off for this run.
    """
    if not is_learning(run, parts):
        return False
    requests_to_forget = await _find_requests_to_forget(request, run, parts)
    if not requests_to_forget:
        return False

    memory = await run.provider(parts.memory)
    scope = run.scope
    # The note that is meant may still be in the queue.
    await parts.call("memory", run, lambda: parts.outbox.deliver_all(scope))
    list_learned = functools.partial(memory.listing, scope, [learning.LEARNED], limit=_MOST_NOTES)
    learned = await parts.call("memory", run, list_learned)
    learned_earlier = [fact for fact in learned if fact.text not in sentences(request.message)]

    questions, evidence = learning.forgetting_questions(requests_to_forget, learned_earlier)
    judging = parts if request.judge else parts.with_word_judge()
    consultation = await consult("recall", questions, focus.with_recent_dialogue(request), evidence, run, judging)
    threshold = parts.policy.thresholds(consultation.thresholds).lasts
    unwanted_ids = [
        item.document_id
        for item, question in zip(evidence, questions, strict=True)
        if consultation.answers.chance_of_yes(question) >= threshold
    ]
    for document_id in unwanted_ids:
        await parts.call("memory", run, functools.partial(memory.forget, scope, document_id))
    return bool(unwanted_ids)


async def _find_requests_to_forget(request: Request, run: Run, parts: Parts) -> list[str]:
    """Return the message's sentences that may ask to forget something, going by the word judge."""
    first_sentences = sentences(request.message)[: learning.MOST_SENTENCES]
    questions = [Question(kind="forgets", text=sentence) for sentence in first_sentences]
    consultation = await consult("recall", questions, request, (), run, parts.with_word_judge())
    answers = consultation.answers
    return [question.text for question in questions if answers.chance_of_yes(question) >= _MAY_ASK_TO_FORGET]
