"""The chat judge, which reads a draft, a write or a consent, or answers questions, in one prompt."""

from collections.abc import Awaitable
from functools import partial

from hindgate.adapters.chat.invocation import Chat, run_or_defer
from hindgate.adapters.judges.chat import consents, questions, review, writes
from hindgate.adapters.judges.chat.json_model import JsonModel
from hindgate.core.consents import ConsentReport, Exchange
from hindgate.core.findings import Report, Submission
from hindgate.core.judging import QUESTION_KINDS, Assessment, Inquiry
from hindgate.core.proposals import Proposal, WriteReport


class ChatJudge:
    """Any LangChain chat model as the judge. Its results are awaitable if the model is async."""

    name = "chat"
    kinds = QUESTION_KINDS

    def __init__(self, model: Chat) -> None:
        self.model = model
        self._reviewer = JsonModel(model, review.SCHEMA)
        self._write_reader = JsonModel(model, writes.SCHEMA)
        self._consent_reader = JsonModel(model, consents.SCHEMA)
        self._answerer = JsonModel(model)

    def read_draft(self, submission: Submission) -> Report | Awaitable[Report]:
        """Review a whole draft against its evidence, and return a finding for each sentence."""
        return run_or_defer(self.model, self._read_draft(submission))

    async def _read_draft(self, submission: Submission) -> Report:
        """Ask the model to review a draft. Return its findings, with the call's id and tokens."""
        parse = partial(review.parse_findings, submission=submission)
        reply = await self._reviewer.ask(review.prompt(submission), parse)
        return Report(findings=reply.value, judge=reply.model, request_id=reply.request_id, tokens=reply.tokens)

    def read_write(self, proposal: Proposal) -> WriteReport | Awaitable[WriteReport]:
        """Read a proposed write against the instructions, and answer the questions about it."""
        return run_or_defer(self.model, self._read_write(proposal))

    async def _read_write(self, proposal: Proposal) -> WriteReport:
        """Ask the model about a write. Return its objections and answers, with the call's cost."""
        parse = partial(writes.parse_reading, proposal=proposal)
        reply = await self._write_reader.ask(writes.prompt(proposal), parse)
        return WriteReport(
            objections=reply.value.objections,
            answers=reply.value.answers,
            judge=reply.model,
            request_id=reply.request_id,
            tokens=reply.tokens,
        )

    def read_consent(self, exchange: Exchange) -> ConsentReport | Awaitable[ConsentReport]:
        """Read whether the agent's last reply showed a call, and the customer's answer agrees to it."""
        return run_or_defer(self.model, self._read_consent(exchange))

    async def _read_consent(self, exchange: Exchange) -> ConsentReport:
        reply = await self._consent_reader.ask(consents.prompt(exchange), consents.parse_report)
        return reply.value.model_copy(update={"tokens": reply.tokens})

    def assess(self, inquiry: Inquiry) -> Assessment | Awaitable[Assessment]:
        """Answer all of an inquiry's questions with one prompt. The result may be an awaitable."""
        return run_or_defer(self.model, self._assess(inquiry))

    async def _assess(self, inquiry: Inquiry) -> Assessment:
        """Put the questions to the model, and return its answers with the call's id and tokens."""
        parse = partial(questions.parse_answers, inquiry=inquiry)
        reply = await self._answerer.ask(questions.prompt(inquiry), parse)
        return Assessment(answers=reply.value, judge=reply.model, request_id=reply.request_id, tokens=reply.tokens)
