"""The host's model as the worker. It gets the host's own prompt, with only what the gate has to add."""

import inspect
import json
from collections.abc import Awaitable, Callable, Iterator
from typing import Any
from uuid import UUID

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import RunnableConfig
from pydantic_core import to_jsonable_python

from hindgate.adapters import prompts, streams, transcript
from hindgate.adapters.messages import from_model
from hindgate.adapters.worker import check_finished, tokens_of
from hindgate.core.case import Case, Reply
from hindgate.core.conversation import Message
from hindgate.core.protocols import Brief, Work
from hindgate.core.text import sentences, uncited
from hindgate.core.waiting import is_blocking, run_blocking
from hindgate.graph.middleware import history

Handler = Callable[[Any], Any]
_NO_TEXT = "(The reply has no text.)"


async def handled(handler: Handler, request: object) -> Any:
    """The host's handler is async only when the host is."""
    output = handler(request)
    return await output if inspect.isawaitable(output) else output


def prose_in(response: object) -> str:
    """The fields of a structured response that hold more than one word."""

    def texts(value: object) -> Iterator[str]:
        if isinstance(value, str) and (len(value.split()) > 1 or not value.isascii()):
            yield value
        elif isinstance(value, dict | list):
            for each in value.values() if isinstance(value, dict) else value:
                yield from texts(each)

    return "\n\n".join(texts(to_jsonable_python(response, serialize_unknown=True)))


class _Prompt(BaseCallbackHandler):
    """Hears the system messages that the model is really sent, which middleware after ours may have changed."""

    run_inline = True

    def __init__(self) -> None:
        self._sent: dict[object, list[str]] = {}  # by the id of the call, and then by that of its answer too

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **_: Any
    ) -> None:
        self._sent[run_id] = [message.text for message in messages[0] if message.type == "system"]

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        for generation in response.generations[0] if run_id in self._sent else ():
            if isinstance(generation, ChatGeneration):
                self._sent[generation.message.id] = self._sent[run_id]

    def behind(self, answer: BaseMessage) -> list[str] | None:
        """Other middleware may call models too, as for moderation. If it has rebuilt the answer: the last call's."""
        return self._sent.get(answer.id, next(reversed(self._sent.values()), None))


class HostModel:
    """For one model step of the host. `config` is what the model runs under, and says who hears its tokens."""

    def __init__(
        self,
        request: ModelRequest[Any],
        handler: Handler,
        config: RunnableConfig,
        draft_of: Callable[[Any], str],
        reviewed: bool,
    ) -> None:
        self.request, self._handler, self._config = request, handler, config
        self._draft_of, self._reviewed, self._blocks = draft_of, reviewed, is_blocking()
        self.case: Case | None = None
        self.response: ModelResponse[Any] | None = None
        self.raised: Exception | None = None
        self.instructions: tuple[str, ...] = ()
        self.has_prose = True

    async def call(self, request: ModelRequest[Any], added: str = "") -> ModelResponse[Any]:
        """`added` is our part of the system message, which is no evidence."""
        prompt = _Prompt()
        try:
            with streams.under(streams.heard_by(prompt, self._config)):
                given: ModelResponse[Any] = await handled(self._handler, request)
        except Exception as error:
            self.raised = error
            raise
        sent = [m.text for m in (request.system_message, *request.messages) if m and m.type == "system"]
        self.response = given
        heard = prompt.behind(self.reply)
        texts = (text.replace(added, "").strip() for text in (sent if heard is None else heard))
        self.instructions = tuple(dict.fromkeys(filter(None, texts)))
        return given

    def work(self, brief: Brief) -> Work | Awaitable[Work]:
        return run_blocking(self._work(brief)) if self._blocks else self._work(brief)

    async def _work(self, brief: Brief) -> Work:
        system, rules = self.request.system_message, prompts.rules_for_host(brief, cites=self._reviewed)
        if rules:
            system = SystemMessage(transcript.together(system, SystemMessage(rules)).content if system else rules)
        chat: Any = prompts.for_host(self._with_notes() if brief.private_notes else self.request.messages, brief)
        await self.call(self.request.override(system_message=system, messages=chat), rules)
        if self._reviewed:
            check_finished(self.reply, "worker")
        return Work(message=self.written(), tokens=tokens_of(self.reply))

    def _with_notes(self) -> list[BaseMessage]:
        """An operator's note ends the result of its call, in this prompt alone."""
        assert self.case
        notes: dict[str | None, str] = {}
        for batch in history.batches(self.case):
            results = batch.within(self.request.messages)[1]
            notes |= {results[id].id: action.note for id, _, action in batch.calls() if action.note and id in results}
        return [
            m.model_copy(update={"content": transcript.together(m, HumanMessage(notes[m.id])).content})
            if m.id in notes
            else m
            for m in self.request.messages
        ]

    @property
    def reply(self) -> AIMessage:
        assert self.response
        return next((m for m in reversed(self.response.result) if isinstance(m, AIMessage)), AIMessage(""))

    @property
    def answered(self) -> dict[str, ToolMessage]:
        """The calls that the host has answered itself, such as that of a structured response."""
        assert self.response
        return {m.tool_call_id: m for m in self.response.result if isinstance(m, ToolMessage)}

    def written(self) -> Message:
        """The last response, as calls or as a draft. A structured one's draft is its text."""
        assert self.response
        structured, message = self.response.structured_response, from_model(self.proposal())
        if set(message.call_ids) - self.answered.keys() or (message.calls and structured is None):
            return message
        text = message.text if structured is None else self._draft_of(structured)
        self.has_prose = bool(sentences(text))
        if structured is not None:
            whole = json.dumps(to_jsonable_python(structured, serialize_unknown=True), ensure_ascii=False)
            return Message(role="assistant", text=text if self.has_prose else whole)
        return message if self.has_prose or self._reviewed else Message(role="assistant", text=_NO_TEXT)

    def proposal(self) -> AIMessage:
        """The last reply. Text beside a call is never reviewed, so nobody is shown it."""
        reply = self.reply
        if not (self._reviewed and (reply.tool_calls or reply.invalid_tool_calls)):
            return reply
        blocks = () if isinstance(reply.content, str) else reply.content
        return reply.model_copy(
            update={"content": [each for each in blocks if isinstance(each, dict) and each.get("type") != "text"] or ""}
        )

    def released(self, reply: Reply, case: Case) -> ModelResponse[Any] | None:
        """The model's own response, if the reply is its draft."""
        draft = uncited(self.written().text) if self.response else ""
        if not (self.response and draft and reply.outcome in ("answered", "clarify") and draft in uncited(reply.text)):
            return None
        own, structured = self.reply, self.response.structured_response
        changes = {} if structured is not None or reply.text in (own.text, _NO_TEXT) else {"content": reply.text}
        message = history.noted(self.proposal() if own.tool_calls else own, history.note_for(reply, case), **changes)
        return ModelResponse([message if each is own else each for each in self.response.result], structured)
