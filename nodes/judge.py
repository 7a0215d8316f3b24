"""Putting questions to the judge, and checking that its reply fits what was asked."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import ValidationError

from hindgate.core.case import Request
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Evidence
from hindgate.core.findings import Objection, Report
from hindgate.core.judging import Answer, Assessment, Decision, Inquiry, Question, Roles, Stage, ThreeWay
from hindgate.core.proposals import WriteReport
from hindgate.core.protocols import DraftReader, Judge
from hindgate.core.runtime import downloads
from hindgate.core.values import explain
from hindgate.nodes.parts import Judging
from hindgate.nodes.run import Run
from hindgate.policies.replies.judge_answers import Answers

# The answer to any other kind of question is a probability.
_ANSWER_TYPES: dict[str, type] = {"choice": ThreeWay, "role": Roles}


@dataclass(frozen=True)
class Consultation:
    """The judge's answers so far in one stage, and what they cost.

    Attributes:
        thresholds: The NAME of the policy's `[judges.NAME]` table that applies to the answers.
        judge: Who gave the last answers. None until a call has been made.
        request_id: The provider's id for the last call.
        objections: The verified objections to a write, or None if the judge did not read one.
    """

    answers: Answers
    thresholds: str
    judge: str | None = None
    request_id: str | None = None
    elapsed_ms: float = 0.0
    tokens: int = 0
    objections: tuple[Objection, ...] | None = None

    @classmethod
    def behind(cls, decision: Decision) -> Self:
        """Return the consultation from which a decision was made, so that it can go on."""
        cost = (decision.request_id, decision.elapsed_ms, decision.tokens)
        return cls(Answers(decision.answers), decision.thresholds, decision.judge, *cost)

    def with_call(self, reply: Assessment | Report | WriteReport, started: float) -> Self:
        """Return this with the cost of one more call, which began at `started` by `time.perf_counter`."""
        elapsed_ms = round(self.elapsed_ms + (time.perf_counter() - started) * 1000, 1)
        tokens = self.tokens + reply.tokens
        return replace(self, judge=reply.judge, request_id=reply.request_id, elapsed_ms=elapsed_ms, tokens=tokens)

    def added_to(self, decision: Decision) -> Decision:
        """Return the decision with the judge's name, answers and cost, for the audit log."""
        if self.judge is None:
            return decision.model_copy(update={"thresholds": self.thresholds})
        answers = tuple(self.answers.by_question.values())
        return decision.model_copy(update={**vars(self), "answers": answers})


async def has_chat_judge(run: Run, parts: Judging) -> bool:
    """Return whether the judge is a chat model, which can answer a question put in any words."""
    return isinstance(await run.provider(parts.judge), DraftReader)


def build_inquiry(
    stage: Stage, questions: Sequence[Question], request: Request, evidence: Sequence[Evidence], draft: str | None
) -> Inquiry:
    """Return what a judge is handed: the questions, with the message, dialogue, evidence and draft."""
    return Inquiry(
        stage=stage,
        message=request.message,
        dialogue=request.dialogue,
        evidence=tuple(evidence),
        draft=draft,
        questions=tuple(questions),
    )


async def consult(
    stage: Stage,
    questions: Sequence[Question],
    request: Request,
    evidence: Sequence[Evidence],
    run: Run,
    parts: Judging,
    draft: str | None = None,
    earlier: Consultation | None = None,
) -> Consultation:
    """Ask the judge these questions in one call, and return its answers together with the `earlier` ones.

    A question that `earlier` has answered is not asked again, and no call is made if none is left.

    Raises:
        ProviderError: The judge failed, or its reply does not fit the questions.
    """
    judge = await run.provider(parts.judge)
    earlier = earlier or Consultation(Answers(), judge.name)
    questions = [question for question in dict.fromkeys(questions) if question not in earlier.answers.by_question]
    if not questions:
        return earlier

    inquiry = build_inquiry(stage, questions, request, evidence, draft)
    unchecked_reply, started = await _assess(judge, inquiry, run, parts)
    reply = _validated(unchecked_reply, inquiry)
    new_answers = [
        Answer(question=question, answer=answer, grounds=reply.grounds.get(index))
        for index, (question, answer) in enumerate(zip(questions, reply.answers, strict=True))
    ]
    answers = Answers([*earlier.answers.by_question.values(), *new_answers])
    return replace(earlier.with_call(reply, started), answers=answers)


async def _assess(judge: Judge, inquiry: Inquiry, run: Run, parts: Judging) -> tuple[Assessment, float]:
    """Return the judge's reply, and when the call that gave it began, by `time.perf_counter`.

    If the judge needs a download, the run waits for that between two calls. So the wait counts
    against no deadline, and leaves the judge's capacity to other requests.
    """
    downloaded = set()
    while True:
        started = time.perf_counter()
        try:
            reply = await parts.call("judge", run, lambda: downloads.without_waiting(lambda: judge.assess(inquiry)))
        except downloads.DownloadPending as pending:
            if pending.name in downloaded:
                raise ProviderError(pending.provider, pending.problem) from None
            downloaded.add(pending.name)
            await run.wait_for_download(pending.download)
        else:
            return reply, started


def _validated(unchecked: Assessment, inquiry: Inquiry) -> Assessment:
    """Return a judge's reply if it has one answer of the right type for each question, and else raise."""
    try:
        reply = Assessment.model_validate(dict(unchecked))
    except (TypeError, ValueError) as error:
        why = explain(error) if isinstance(error, ValidationError) else "no Assessment"
        raise ProviderError("judge", f"malformed reply ({why}); check the judge") from None
    expected = [_ANSWER_TYPES.get(question.kind, float) for question in inquiry.questions]
    if len(reply.answers) != len(expected) or not all(map(isinstance, reply.answers, expected)):
        raise ProviderError("judge", f"its reply does not fit the {len(expected)} questions; check the judge")
    return reply
