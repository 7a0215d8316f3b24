"""A chat model that reviews a draft in one structured call, and answers the other stages' questions in another."""

from collections.abc import Awaitable

from hindgate.adapters.chat.invocation import Chat, with_model
from hindgate.adapters.judges.chat import questions, review
from hindgate.adapters.judges.chat.replies import JsonModel
from hindgate.core.findings import Report, Submission
from hindgate.core.judging import QUESTION_KINDS, Assessment, Inquiry


class ChatJudge:
    name = "chat"
    kinds = QUESTION_KINDS

    def __init__(self, model: Chat) -> None:
        self.model = model
        self._reviewer, self._answerer = JsonModel(model, review.SCHEMA), JsonModel(model)

    def read_draft(self, submission: Submission) -> Report | Awaitable[Report]:
        return with_model(self.model, self._read_draft(submission))

    async def _read_draft(self, submission: Submission) -> Report:
        reply = await self._reviewer.ask(review.prompt(submission), lambda given: review.findings(given, submission))
        return Report(findings=reply.value, judge=reply.model, request_id=reply.request_id, tokens=reply.tokens)

    def assess(self, inquiry: Inquiry) -> Assessment | Awaitable[Assessment]:
        return with_model(self.model, self._assess(inquiry))

    async def _assess(self, inquiry: Inquiry) -> Assessment:
        reply = await self._answerer.ask(questions.prompt(inquiry), lambda given: questions.answers(given, inquiry))
        return Assessment(answers=reply.value, judge=reply.model, request_id=reply.request_id, tokens=reply.tokens)
