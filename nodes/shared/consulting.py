"""Asking the judge, with its reply checked against what was asked."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from hindgate.core.case import Request
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Answer, Assessment, Decision, Inquiry, Question, Roles, Stage, ThreeWay
from hindgate.core.values import explain
from hindgate.nodes.shared.run import Judging, Run
from hindgate.policies.answers.judged import Answers

_ANSWER_TYPES: dict[str, type] = {"choice": ThreeWay, "role": Roles}


@dataclass(frozen=True)
class Consultation:
    """The judge's answers so far in one stage, and its last reply."""

    answers: Answers
    thresholds: str
    assessment: Assessment | None = None
    elapsed_ms: float = 0.0
    tokens: int = 0

    def sign(self, decision: Decision) -> Decision:
        """Add who answered what, under which request id, and how long it took."""
        if (reply := self.assessment) is None:
            return decision.model_copy(update={"thresholds": self.thresholds})
        signature = {"judge": reply.judge, "request_id": reply.request_id, "tokens": self.tokens}
        answers = tuple(self.answers.by_question.values())
        kept = {"elapsed_ms": self.elapsed_ms, "thresholds": self.thresholds, "answers": answers}
        return decision.model_copy(update=signature | kept)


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
    if not questions:
        return earlier
    inquiry = Inquiry(
        stage=stage,
        message=request.message,
        dialogue=request.dialogue,
        evidence=tuple(evidence),
        draft=draft,
        questions=tuple(questions),
    )
    started = time.perf_counter()
    reply = _checked(await parts.call("judge", run, lambda: judge.assess(inquiry)), inquiry)
    elapsed_ms = round(earlier.elapsed_ms + (time.perf_counter() - started) * 1000, 1)
    given = [
        Answer(question=question, answer=answer, grounds=reply.grounds.get(index))
        for index, (question, answer) in enumerate(zip(questions, reply.answers, strict=True))
    ]
    answers = Answers([*earlier.answers.by_question.values(), *given])
    return Consultation(answers, judge.name, reply, elapsed_ms, earlier.tokens + reply.tokens)
