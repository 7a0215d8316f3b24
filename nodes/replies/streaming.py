"""Sending a draft in pieces while the model writes it, each after its check.

A piece is only ever sent early. One that does not pass is kept back with all that follows, and the review of
the finished draft decides, as it does without streaming.
"""

from collections.abc import Sequence

from hindgate.core.case import Case
from hindgate.core.judging import Decision
from hindgate.core.protocols import Brief, StreamingWorker, Work, Worker, Writing
from hindgate.core.runtime import waiting
from hindgate.core.streaming import LiveDraft
from hindgate.core.values import Json
from hindgate.nodes import audit_log
from hindgate.nodes.judge import has_chat_judge
from hindgate.nodes.parts import Parts
from hindgate.nodes.replies.invariants import decide_in_code
from hindgate.nodes.replies.review import assess_draft
from hindgate.nodes.run import Run
from hindgate.policies.conversation import request_fields
from hindgate.policies.replies import gate, pieces, reply_text


def is_wanted(run: Run, parts: Parts) -> bool:
    """Return whether the policy streams, and someone would read the pieces of this run's reply."""
    return parts.policy.gate.stream and parts.replies_in_prose and bool(run.listener and run.listener.wants_text)


def start_writing(brief: Brief, model: Worker, run: Run, parts: Parts) -> Writing | None:
    """Start the model on a draft that is to be streamed. Return None, and start nothing, if it is not to be."""
    if not is_wanted(run, parts) or not isinstance(model, StreamingWorker):
        return None
    assert run.listener
    live = LiveDraft()
    run.listener.when_gone(live.abandon)

    async def write() -> Work:
        try:
            return await parts.call("worker", run, lambda: model.stream(brief, live))
        finally:
            live.end()

    return Writing(live, waiting.start(write()))


class PieceSender:
    """Follows one call of the model, and sends the run's listener what passes. `run.sent` tells what that was."""

    def __init__(self, case: Case, run: Run, parts: Parts) -> None:
        self._case = case
        self._run = run
        self._parts = parts

    async def follow(self, writing: Writing) -> Work:
        """Return what the model wrote, once it has finished."""
        try:
            await self._send_pieces(writing.live)
            work = await waiting.result(writing.work)
        finally:
            writing.stop()
        if work.draft is None:
            await self._close_draft()
        return work

    async def _send_pieces(self, live: LiveDraft) -> None:
        """Check and send one piece after another, until one fails or the model ends."""
        run = self._run
        is_chat = self._case.request.judge and await has_chat_judge(run, self._parts)
        while (written := await live.next_text()) is not None:
            start = pieces.next_start(pieces.draft_after(run.sent, written), run.sent, has_chat_judge=is_chat)
            if start is None:
                continue
            run.sent = run.sent.model_copy(update={"checks": run.sent.checks + 1})
            checked, earlier_calls = await self._checked(start)
            if gate.strictest_outcome(checked.decisions[len(self._case.decisions) :]) == "review":
                return
            audit_log.note_streamed_start(checked, run, self._parts, earlier_calls)
            await self._send(checked)

    async def _checked(self, start: str) -> tuple[Case, Sequence[Json] | None]:
        """Return the case with this start as its draft and the decisions on that, and the `actions` that rules read."""
        model = await self._run.provider(self._parts.worker)
        assert isinstance(model, StreamingWorker)
        case = request_fields.with_instructions(self._case, await model.instructions_sent())
        case = case.model_copy(update={"draft": start, "drafts": (*case.drafts, start), "sent_chars": len(start)})
        if case.request.judge:
            review = await assess_draft(case, self._run, self._parts, self._run.sent.review, is_finished=False)
            case = _with_decisions(case, [review])
        decision, earlier_calls = await decide_in_code(case, self._run, self._parts)
        return _with_decisions(case, [decision]), earlier_calls

    async def _send(self, checked: Case) -> None:
        """Send what is new in the case's draft, which has passed."""
        sent = self._run.sent
        shown, citations = reply_text.shown_draft(checked, self._parts.policy.wording_for(checked.request))
        text = pieces.text_with(sent, shown)
        changes = {
            "text": text,
            "citations": pieces.citations_with(sent, citations),
            "draft": checked.draft,
            "review": checked.decisions[-2] if checked.request.judge else None,
        }
        self._run.sent = sent.model_copy(update=changes)
        assert self._run.listener
        await self._run.listener.show_text(text.removeprefix(sent.text), sent.message_id)

    async def _close_draft(self) -> None:
        """End the draft of a model that has gone on to call a tool, and record what was sent of it."""
        self._run.sent = self._run.sent.model_copy(update={"draft": "", "review": None})
        await audit_log.flush(self._run, self._parts)


def _with_decisions(case: Case, decisions: Sequence[Decision]) -> Case:
    return case.model_copy(update={"decisions": (*case.decisions, *decisions)})
