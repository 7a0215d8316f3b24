"""Keeping the lasting things that a customer says, and forgetting them when asked. For a policy with `learn`."""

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

_MAY_ASK_TO_FORGET = 0.05
_MOST_NOTES = 200


def listens(run: Run, parts: Parts) -> bool:
    return parts.policy.memory.learn and run.context.memory and not (run.by_operator or run.relayed or run.monitor_only)


async def hear(said: Message, run: Run, parts: Parts) -> None:
    """Queue the message. The judge reads it once the reply is on its way."""
    if not listens(run, parts):
        return
    if note := learning.unread(said.text, said.id, run.thread_id, parts.clock(), judge=run.context.judge):
        await sql(parts.ledger.queue, run.scope, note)
        run.queued = run.queued or "message"


async def lasting(scope: Scope, heard: Note, parts: Judging) -> list[Note]:
    """The notes that a queued one stands for."""
    assert heard.at
    if learning.UNREAD not in heard.data:
        return [snapshot.prepared(heard, heard.at)]
    questions, run = learning.questions(heard.text.split("\n")), Run(Context(**dict(scope)))
    request = Request(id="", thread_id="", message=heard.text)
    consulted = await consult(
        "recall", questions, request, (), run, parts if heard.data["judge"] else parts.with_word_judge()
    )
    threshold = parts.policy.thresholds(consulted.thresholds).lasts
    said = [question.text for question in questions if consulted.answers.yes(question) >= threshold]
    return [snapshot.prepared(learning.kept(each, heard), heard.at) for each in said]


async def forget_as_asked(request: Request, run: Run, parts: Parts) -> bool:
    """Whether anything was forgotten. The word judge picks the sentences that the judge need be asked about."""
    if not listens(run, parts):
        return False
    anything = [Question(kind="forgets", text=each) for each in sentences(request.message)[: learning.MOST_SENTENCES]]
    first = (await consult("recall", anything, request, (), run, parts.with_word_judge())).answers
    if not (asked := [question.text for question in anything if first.yes(question) >= _MAY_ASK_TO_FORGET]):
        return False
    memory, scope = await run.provider(parts.memory), run.scope
    await parts.call("memory", run, lambda: parts.outbox.deliver_all(scope))  # "that" may not have been stored yet
    learned = await parts.call("memory", run, lambda: memory.listing(scope, [learning.LEARNED], limit=_MOST_NOTES))
    questions, evidence = learning.forgetting(
        asked, [each for each in learned if each.text not in sentences(request.message)]
    )
    judging = parts if request.judge else parts.with_word_judge()
    consulted = await consult("recall", questions, focus.lately(request), evidence, run, judging)
    threshold = parts.policy.thresholds(consulted.thresholds).lasts
    unwanted = [
        item for item, each in zip(evidence, questions, strict=True) if consulted.answers.yes(each) >= threshold
    ]
    for item in unwanted:
        await parts.call("memory", run, functools.partial(memory.forget, scope, item.document_id))
    return bool(unwanted)
