"""One call to the judge, with its reply checked against what was asked."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from hindgate.core.case import Request
from hindgate.core.errors import ProviderError
from hindgate.core.evidence import Evidence
from hindgate.core.judging import Answer, Assessment, Decision, Inquiry, Question, Stage, ThreeWay
from hindgate.core.protocols import Judge
from hindgate.core.values import explain
from hindgate.nodes.parts import Judging, Run
from hindgate.policies.gate import Sheet


@dataclass(frozen=True)
class Consultation:
    sheet: Sheet
    thresholds: str
    assessment: Assessment | None = None
    elapsed_ms: float = 0.0

    def sign(self, decision: Decision) -> Decision:
        """Add who answered what, under which request id, and how long it took."""
        if (reply := self.assessment) is None:
            return decision.model_copy(update={"thresholds": self.thresholds})
        signature = {"judge": reply.judge, "request_id": reply.request_id, "tokens": reply.tokens}
        answers = tuple(
            Answer(question=question, answer=answer) for question, answer in (self.sheet.answers or {}).items()
        )
        kept = {"elapsed_ms": self.elapsed_ms, "thresholds": self.thresholds, "answers": answers}
        return decision.model_copy(update=signature | kept)


def _assess(judge: Judge, inquiry: Inquiry) -> Assessment:
    try:
        reply = Assessment.model_validate(dict(judge.assess(inquiry)))
    except ValidationError as invalid:
        raise ProviderError("judge", f"malformed reply ({explain(invalid)}); check the judge") from None
    expected = [question.kind == "choice" for question in inquiry.questions]
    if [isinstance(answer, ThreeWay) for answer in reply.answers] != expected:
        raise ProviderError("judge", f"its reply does not fit the {len(expected)} questions; check the judge")
    return reply


def consult(
    stage: Stage,
    questions: Sequence[Question],
    request: Request,
    evidence: Sequence[Evidence],
    run: Run,
    parts: Judging,
    draft: str | None = None,
) -> Consultation:
    if not questions:
        return Consultation(Sheet({}, {}), parts.judge().name)
    inquiry = Inquiry(
        stage=stage,
        message=request.message,
        dialogue=request.dialogue,
        evidence=tuple(evidence),
        draft=draft,
        questions=tuple(questions),
    )
    judge, started = parts.judge(), time.perf_counter()
    reply = run.call("judge", parts.policy.limits.judge_seconds, lambda: _assess(judge, inquiry))
    elapsed_ms = round((time.perf_counter() - started) * 1000, 1)
    return Consultation(Sheet(dict(zip(questions, reply.answers, strict=True)), {}), judge.name, reply, elapsed_ms)
