"""The host's model as the worker. It gets the host's own prompt, with only what the gate has to add."""

import inspect
import json
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.structured_output import StructuredOutputError
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import RunnableConfig

from hindgate.adapters.chat import prompts, streams, thinking, transcript
from hindgate.adapters.chat.growing_prompt import GrowingPrompt
from hindgate.adapters.chat.messages import from_model
from hindgate.adapters.chat.worker import check_finished, tokens_of
from hindgate.core.case import Case, Reply
from hindgate.core.conversation import Message
from hindgate.core.errors import ProviderError
from hindgate.core.protocols import Brief, Work
from hindgate.core.runtime.waiting import blocking, for_caller
from hindgate.core.text.sentences import sentences, uncited
from hindgate.graph.middleware import history
from hindgate.graph.middleware.structured import answers
from hindgate.policies.conversation import threads

Handler = Callable[[Any], Any]
_NO_TEXT = "(The reply has no text.)"
_NOT_JSON = "Error: the arguments are not valid JSON. Give the answer again."
_TRIES_AT_AN_ANSWER = 5


async def call_handler(handler: Handler, request: object) -> Any:
    """Call one of the host's handlers and return its output. It is awaited if the host is async."""
    output = handler(request)
    return await output if inspect.isawaitable(output) else output


@dataclass(frozen=True)
class _Heard:
    """One call of a model: the texts of its system messages, and the digest of its whole prompt."""

    system: Sequence[str]
    digest: str


class _Listener(BaseCallbackHandler):
    """Hears the prompt that the model is really sent, which middleware after ours may have changed.

    Only here can it be told which thinking still fits the prompt. So, given `seals`, this takes out the rest.
    """

    run_inline = True

    def __init__(self, seals: Collection[str] | None) -> None:
        self._seals = seals
        self._heard: dict[object, _Heard] = {}  # by the id of the call, and then by that of its answer too

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **options: Any
    ) -> None:
        digest = ""
        if self._seals is not None:
            tools = (options.get("invocation_params") or {}).get("tools")
            digest = thinking.drop_unsealed(messages[0], tools, self._seals)
        self._heard[run_id] = _Heard([message.text for message in messages[0] if message.type == "system"], digest)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        for generation in response.generations[0] if run_id in self._heard else ():
            if isinstance(generation, ChatGeneration):
                self._heard[generation.message.id] = self._heard[run_id]

    def behind(self, answer: BaseMessage) -> _Heard | None:
        """Other middleware may call models too, as for moderation. If it has rebuilt the answer: the last call."""
        return self._heard.get(answer.id, next(reversed(self._heard.values()), None))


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
        self._draft_of = draft_of
        self._reviewed = reviewed
        # `work` is called from another thread, which cannot tell whether the host blocks.
        self._work_for_host = for_caller(blocking(self._work), self._work)
        self.case: Case | None = None
        self.response: ModelResponse[Any] | None = None
        self.raised: Exception | None = None
        self.instructions: tuple[str, ...] = ()
        self.has_prose = True
        self._schemas = answers.schemas_of(request.response_format)
        self._prompt_digest = ""
        self._hides_thinking = False

    async def call(
        self, request: ModelRequest[Any], added: str = "", seals: Collection[str] | None = None
    ) -> ModelResponse[Any]:
        """`added` is our part of the system message, which is no evidence. With no `seals`, all thinking is sent."""
        listener = _Listener(seals)
        try:
            with streams.under(streams.heard_by(listener, self._config)):
                given: ModelResponse[Any] = await call_handler(self._handler, request)
        except Exception as error:
            if self._reviewed and isinstance(error, StructuredOutputError):
                self.raised = answers.without_the_answer(error)
                raise self.raised from None
            self.raised = error
            raise
        self.response = given
        sent = [m.text for m in (request.system_message, *request.messages) if m and m.type == "system"]
        heard = listener.behind(self.reply) or _Heard(sent, digest="")
        texts = (text.replace(added, "").strip() for text in heard.system)
        self.instructions, self._prompt_digest = tuple(dict.fromkeys(filter(None, texts))), heard.digest
        return given

    def work(self, brief: Brief) -> Work | Awaitable[Work]:
        return self._work_for_host(brief)

    async def _work(self, brief: Brief) -> Work:
        """Ask the model. While its structured answer is unusable, ask again here, where no stream or state sees it."""
        prompt, tokens = self._prompt(brief), 0
        for _ in range(_TRIES_AT_AN_ANSWER):
            await self._ask(prompt)
            tokens += tokens_of(self.reply)
            self._hides_thinking = self._reviewed and (brief.private_notes or prompt.has_withheld_words)
            if self._reviewed:
                check_finished(self.reply, "worker")
                self._drop_early_answer()
            if not (self._reviewed and (faults := self._faults_of_the_answer())):
                return Work(message=self.written(), tokens=tokens, prompt_log=prompt.log)
            prompt.ask_again([from_model(self.reply), *faults])
        problem = f"gave no structured answer that fits the schema in {_TRIES_AT_AN_ANSWER} tries"
        raise ProviderError("worker", f"{problem}; use a stronger model, or a simpler response_format")

    def _prompt(self, brief: Brief) -> GrowingPrompt:
        given = self._with_notes() if brief.private_notes else self.request.messages
        changes: dict[str, Any] = {"bare_answers": threads.bare_answers(m.text for m in given if m.type == "human")}
        if brief.rejected and self.response:
            changes["rejected"] = from_model(self.reply)  # as the model wrote it, and not as it was reviewed
        return prompts.for_host(given, brief.model_copy(update=changes), cites=self._reviewed)

    async def _ask(self, prompt: GrowingPrompt) -> None:
        system, rules = self.request.system_message, "\n\n".join(prompt.system_rules)
        if rules:
            system = SystemMessage(transcript.together(system, SystemMessage(rules)).content if system else rules)
        chat: Any = prompt.messages()
        await self.call(self.request.override(system_message=system, messages=chat), rules, prompt.seals)
        prompt.answered(self.reply, self._prompt_digest)

    def _drop_early_answer(self) -> None:
        """A structured answer beside other calls was written without their results. Only those calls go on."""
        names = {call.name for call in from_model(self.reply).calls}
        if names & self._schemas.keys() and names - self._schemas.keys():
            self.response = ModelResponse([answers.without_calls(self.reply, set(self._schemas))])

    def _faults_of_the_answer(self) -> list[Message]:
        """A result for each call, if the reply gives its structured answer twice, or one that fails the schema."""
        assert self.response
        reply = from_model(self.reply)
        if not (reply.calls and all(call.name in self._schemas for call in reply.calls)):
            return []
        if self.response.structured_response is not None and len(reply.calls) == 1:
            return []
        texts = {id: result.text for id, result in self.answered_calls.items()}
        return [Message(role="tool", text=texts.get(id, _NOT_JSON), call_ids=(id,)) for id in reply.call_ids]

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
    def answered_calls(self) -> dict[str, ToolMessage]:
        """The calls that the host has answered itself, such as that of a structured response."""
        assert self.response
        return {m.tool_call_id: m for m in self.response.result if isinstance(m, ToolMessage)}

    def written(self) -> Message:
        """The last response, as calls or as a draft."""
        assert self.response
        answer, message = self.response.structured_response, from_model(self.storable_reply())
        if set(message.call_ids) - self.answered_calls.keys() or (message.calls and answer is None):
            return message
        if answer is not None:
            return self._as_a_draft(answer)
        self.has_prose = bool(sentences(message.text))
        return message if self.has_prose or self._reviewed else Message(role="assistant", text=_NO_TEXT)

    def _as_a_draft(self, answer: object) -> Message:
        """A structured answer's prose, followed by its other fields. Those are checked, and not sent as text."""
        written = answers.as_written(self.reply, answer)
        if self._draft_of is answers.prose_in:
            results = [message.text for message in self.request.messages if message.type == "tool"]
            prose, fields = answers.prose_in(written), answers.other_fields_in(written, self._schemas, results)
        else:
            prose, fields = self._draft_of(answer), answers.sensitive_fields_in(written)
        self.has_prose = bool(sentences(prose) or sentences(fields))
        if not self.has_prose:
            return Message(role="assistant", text=json.dumps(answers.as_json(answer), ensure_ascii=False))
        if not (sentences(prose) and sentences(fields)):
            return Message(role="assistant", text=prose if sentences(prose) else fields)
        return Message(role="assistant", text=f"{prose}\n\n{fields}", unspoken=fields)

    def storable_reply(self) -> AIMessage:
        """The last reply, as the host may store it.

        Text beside a call is never reviewed, so it is left out. So is thinking that has read what the customer may not.
        """
        reply = thinking.removed(self.reply) if self._hides_thinking else self.reply
        if not (self._reviewed and (reply.tool_calls or reply.invalid_tool_calls)):
            return reply
        blocks = () if isinstance(reply.content, str) else reply.content
        return reply.model_copy(
            update={"content": [each for each in blocks if isinstance(each, dict) and each.get("type") != "text"] or ""}
        )

    def response_if_released(self, reply: Reply, case: Case) -> ModelResponse[Any] | None:
        """The model's own response, if the reply is its draft."""
        if not self.response or reply.outcome not in ("answered", "clarify"):
            return None
        written = self.written()
        draft = uncited(written.text.removesuffix(written.unspoken))
        if not draft or draft not in uncited(reply.text):
            return None
        own, answer = self.reply, self.response.structured_response
        changes = {} if answer is not None or reply.text in (own.text, _NO_TEXT) else {"content": reply.text}
        message = history.noted(self.storable_reply(), history.note_for(reply, case), **changes)
        return ModelResponse([message if each is own else each for each in self.response.result], answer)
