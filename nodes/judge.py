"""Asking the judge, with its reply checked against what was asked."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from pydantic import ValidationError

from hindgate.core.case import Request
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Evidence
from hindgate.core.findings import Report
from hindgate.core.judging import Answer, Assessment, Decision, Inquiry, Question, Roles, Stage, ThreeWay
from hindgate.core.values import explain
from hindgate.nodes.run import Judging, Run
from hindgate.policies.replies.judge_answers import Answers

_ANSWER_TYPES: dict[str, type] = {"choice": ThreeWay, "role": Roles}


@dataclass(frozen=True)
class Consultation:
    """The judge's answers so far in one stage, who gave the last of them, and what they cost."""

    answers: Answers
    thresholds: str
    judge: str | None = None
    request_id: str | None = None
    elapsed_ms: float = 0.0
    tokens: int = 0

    def after(self, reply: Assessment | Report, started: float) -> Self:
        """With one more call, which began at `started` by the performance counter."""
        elapsed_ms = round(self.elapsed_ms + (time.perf_counter() - started) * 1000, 1)
        tokens = self.tokens + reply.tokens
        return replace(self, judge=reply.judge, request_id=reply.request_id, elapsed_ms=elapsed_ms, tokens=tokens)

    def sign(self, decision: Decision) -> Decision:
        """Add who answered what, under which request id, and how long it took."""
        if self.judge is None:
            return decision.model_copy(update={"thresholds": self.thresholds})
        return decision.model_copy(update={**vars(self), "answers": tuple(self.answers.by_question.values())})


def _checked(given: Assessment, inquiry: Inquiry) -> Assessment:
    try:
        reply = Assessment.model_validate(dict(given))
    except (TypeError, ValueError) as error:
        why = explain(error) if isinstance(error, ValidationError) else "no Assessment"
        raise ProviderError("judge", f"malformed reply ({why}); check the judge") from None
    expected = [_ANSWER_TYPES.get(question.kind, float) for question in inquiry.questions]
    if len(reply.answers) != len(expected) or not all(map(isinstance, reply.answers, expected)):
        raise ProviderError("judge", f"its reply does not fit the {len(expected)} questions; check the judge")
    return reply


def inquiry_of(
    stage: Stage, questions: Sequence[Question], request: Request, evidence: Sequence[Evidence], draft: str | None
) -> Inquiry:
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
    """One call to the judge, or none if there is nothing to ask. Its answers are added to the `earlier` ones."""
    judge = await run.provider(parts.judge)
    earlier = earlier or Consultation(Answers(), judge.name)
    if not (questions := list(dict.fromkeys(questions))):
        return earlier
    inquiry = inquiry_of(stage, questions, request, evidence, draft)
    started = time.perf_counter()
    reply = _checked(await parts.call("judge", run, lambda: judge.assess(inquiry)), inquiry)
    given = [
        Answer(question=question, answer=answer, grounds=reply.grounds.get(index))
        for index, (question, answer) in enumerate(zip(questions, reply.answers, strict=True))
    ]
    answers = Answers([*earlier.answers.by_question.values(), *given])
    return replace(earlier.after(reply, started), answers=answers)
