"""The host's model as the worker. It gets the host's own prompt, with only what the gate has to add."""

import inspect
import json
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.structured_output import StructuredOutputError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.runnables import RunnableConfig

from hindgate.adapters.chat import prompts, streams, thinking, transcript
from hindgate.adapters.chat.growing_prompt import GrowingPrompt
from hindgate.adapters.chat.messages import from_model
from hindgate.adapters.chat.tokens import TokenListener
from hindgate.adapters.chat.worker import check_finished, tokens_of
from hindgate.core.case import Case, Reply
from hindgate.core.conversation import Message
from hindgate.core.errors import ProviderError
from hindgate.core.protocols import Brief, Work
from hindgate.core.runtime.waiting import blocking, for_caller, sql
from hindgate.core.streaming import LiveDraft
from hindgate.core.text.sentences import sentences, uncited
from hindgate.graph.middleware import batches, history
from hindgate.graph.middleware.prompt_listener import PromptListener, SentPrompt
from hindgate.graph.middleware.structured import answers
from hindgate.graph.middleware.sub_agents.model_files import ModelFiles
from hindgate.policies.conversation import threads
from hindgate.policies.replies.confidential.secrets import Secrets

Handler = Callable[[Any], Any]
_NO_TEXT = "(The reply has no text.)"
_NOT_JSON = "Error: the arguments are not valid JSON. Give the answer again."
_TRIES_AT_AN_ANSWER = 5


async def call_handler(handler: Handler, request: object) -> Any:
    """Call one of the host's handlers and return its output. It is awaited if the host is async."""
    output = handler(request)
    return await output if inspect.isawaitable(output) else output


class HostModel:
    """A `Worker` that asks the host's model, for one model step of the host.

    Args:
        handler: Calls the model, through any middleware after ours.
        config: What the model runs under. It decides which streams get the model's tokens.
        draft_of: Gives the text to review of a structured answer.
        reviewed: What the model writes is checked before anyone sees it.
        files: Knows which lines of a system prompt a model wrote. Only `instructions_sent` needs it.

    Attributes:
        case: The request's case, which the caller sets before each node.
        response: The model's last response. None until it has given one.
        raised: What the handler raised, if anything.
        has_prose: False if the last draft that was read has no sentence to review.
    """

    def __init__(
        self,
        request: ModelRequest[Any],
        handler: Handler,
        config: RunnableConfig,
        draft_of: Callable[[Any], str],
        reviewed: bool,
        files: ModelFiles | None = None,
    ) -> None:
        self.request = request
        self.case: Case | None = None
        self.response: ModelResponse[Any] | None = None
        self.raised: Exception | None = None
        self.has_prose = True
        self._handler = handler
        self._config = config
        self._draft_of = draft_of
        self._files = files
        self._will_be_reviewed = reviewed
        # `work` is called from another thread, which cannot tell whether the host blocks.
        self._work_for_host = for_caller(blocking(self._ask_model), self._ask_model)
        self._answer_schemas = answers.schemas_of(request.response_format)
        self._prompts = PromptListener(None)
        self._answered_prompt: SentPrompt | None = None
        self._our_rules = ""
        self._tool_names: list[str] = []
        self._hides_thinking = False
        self._secrets: Secrets | None = None

    async def call(
        self,
        request: ModelRequest[Any],
        our_rules: str = "",
        seals: Collection[str] | None = None,
        live: LiveDraft | None = None,
    ) -> ModelResponse[Any]:
        """Call the model once, and return its response. Keep that, and the prompt that it was sent.

        Args:
            our_rules: Our part of the system message, which is no evidence.
            seals: Those of the model's earlier thinking that may be sent again. None sends all of it.
            live: Gets the model's words as they are written.
        """
        self._prompts = PromptListener(seals)
        self._answered_prompt = None
        self._our_rules = our_rules
        config = streams.with_handler(self._prompts, self._config)
        if live:
            prompt = [message for message in (request.system_message, *request.messages) if message]
            config = streams.with_handler(TokenListener(live, prompt, self._tool_names), config)
        try:
            with streams.using_config(config):
                response: ModelResponse[Any] = await call_handler(self._handler, request)
        except Exception as error:
            if self._will_be_reviewed and isinstance(error, StructuredOutputError):
                self.raised = answers.error_without_the_answer(error)
                raise self.raised from None
            self.raised = error
            raise
        self.response = response
        self._answered_prompt = self._prompts.prompt_for(self.message) or SentPrompt(_system_texts(request), digest="")
        return response

    @property
    def instructions(self) -> tuple[str, ...]:
        """The system messages that the model was last sent, less our own part."""
        prompt = self._answered_prompt or self._prompts.last_prompt
        texts = [text.replace(self._our_rules, "").strip() for text in (prompt.system_texts if prompt else ())]
        return tuple(dict.fromkeys(text for text in texts if text))

    async def instructions_sent(self) -> tuple[str, ...]:
        """Return `instructions` as review reads them: without any line that a model wrote."""
        assert self._files
        return tuple([await sql(self._files.prompt_without_model_lines, text) for text in self.instructions])

    def work(self, brief: Brief) -> Work | Awaitable[Work]:
        """Return the model's draft or calls for a brief. The result is to be awaited if the host is async."""
        return self._work_for_host(brief, None)

    def stream(self, brief: Brief, live: LiveDraft) -> Work | Awaitable[Work]:
        """Return what `work` would, and write the draft to `live` as it grows."""
        return self._work_for_host(brief, live)

    async def _ask_model(self, brief: Brief, live: LiveDraft | None) -> Work:
        """Ask the model, and return its draft or calls.

        If replies are reviewed, an unusable structured answer is asked for again here, where no
        stream or state sees it. After five tries in all, `ProviderError` is raised.
        """
        prompt = self._build_prompt(brief)
        self._tool_names = [schema["function"]["name"] for schema in brief.tools]
        if brief.confidential_fields:
            self._secrets = Secrets(brief.confidential_fields, brief.evidence)
        tokens = 0
        for _ in range(_TRIES_AT_AN_ANSWER):
            await self._send(prompt, live)
            tokens += tokens_of(self.message)
            error_results: list[Message] = []
            if self._will_be_reviewed:
                self._hides_thinking = brief.private_notes or prompt.has_withheld_words
                check_finished(self.message, "worker")
                self._drop_early_answer()
                error_results = self._errors_for_bad_answer()
            if not error_results:
                return Work(message=self.read_response(), tokens=tokens, prompt_log=prompt.log)
            prompt.ask_again([from_model(self.message), *error_results])
        problem = f"gave no structured answer that fits the schema in {_TRIES_AT_AN_ANSWER} tries"
        raise ProviderError("worker", f"{problem}; use a stronger model, or a simpler response_format")

    def _build_prompt(self, brief: Brief) -> GrowingPrompt:
        """Return the host's messages as a prompt, with what the brief adds, such as memories or objections."""
        messages = self._messages_with_operator_notes() if brief.private_notes else self.request.messages
        user_texts = (message.text for message in messages if message.type == "human")
        changes: dict[str, Any] = {"bare_answers": threads.bare_answers(user_texts)}
        if brief.rejected and self.response:
            changes["rejected"] = from_model(self.message)  # as the model wrote it, and not as it was reviewed
        return prompts.for_host(messages, brief.model_copy(update=changes), cites=self._will_be_reviewed)

    def _messages_with_operator_notes(self) -> list[BaseMessage]:
        """Return a copy of the host's messages, with an operator's note on a call at the end of its result."""
        assert self.case
        notes_by_result_id: dict[str | None, str] = {}
        for batch in batches.in_case(self.case):
            results = batch.find_in(self.request.messages).results
            for call_id, _, action in batch.calls():
                if action.note and call_id in results:
                    notes_by_result_id[results[call_id].id] = action.note

        messages: list[BaseMessage] = []
        for message in self.request.messages:
            if note := notes_by_result_id.get(message.id):
                content = transcript.join_messages(message, HumanMessage(note)).content
                message = message.model_copy(update={"content": content})
            messages.append(message)
        return messages

    async def _send(self, prompt: GrowingPrompt, live: LiveDraft | None) -> None:
        """Call the model with a prompt, and record its reply in that prompt's log.

        The prompt's rules go at the end of the host's system message.
        """
        system = self.request.system_message
        our_rules = "\n\n".join(prompt.system_rules)
        if our_rules and system:
            system = SystemMessage(transcript.join_messages(system, SystemMessage(our_rules)).content)
        elif our_rules:
            system = SystemMessage(our_rules)
        messages: Any = prompt.messages()
        await self.call(self.request.override(system_message=system, messages=messages), our_rules, prompt.seals, live)
        assert self._answered_prompt
        prompt.record_reply(self.message, self._answered_prompt.digest)

    def _drop_early_answer(self) -> None:
        """Take a structured answer out of the last response, if that has other calls too.

        The model wrote such an answer before it had those calls' results.
        """
        called_names = {call.name for call in from_model(self.message).calls}
        answer_names = set(self._answer_schemas)
        if called_names & answer_names and called_names - answer_names:
            self.response = ModelResponse([answers.without_calls(self.message, answer_names)])

    def _errors_for_bad_answer(self) -> list[Message]:
        """Return an error result for each call, if the model gave two structured answers or an invalid one.

        Return an empty list for any other response.
        """
        assert self.response
        message = from_model(self.message)
        only_answers = message.calls and all(call.name in self._answer_schemas for call in message.calls)
        is_one_valid_answer = self.response.structured_response is not None and len(message.calls) == 1
        if not only_answers or is_one_valid_answer:
            return []
        errors = {call_id: result.text for call_id, result in self.answered_calls.items()}
        return [
            Message(role="tool", text=errors.get(call_id, _NOT_JSON), call_ids=(call_id,))
            for call_id in message.call_ids
        ]

    @property
    def message(self) -> AIMessage:
        """The model's message in its last response."""
        assert self.response
        return history.last_ai_message(self.response.result)

    @property
    def answered_calls(self) -> dict[str, ToolMessage]:
        """The results, by call id, of the calls that the host has answered itself, such as a structured answer."""
        assert self.response
        return {result.tool_call_id: result for result in self.response.result if isinstance(result, ToolMessage)}

    def read_response(self) -> Message:
        """Return the last response as a worker's message: calls, or a draft. For a draft, set `has_prose`."""
        assert self.response
        answer = self.response.structured_response
        message = from_model(self.storable_message())
        has_calls_to_run = set(message.call_ids) - self.answered_calls.keys()
        if has_calls_to_run or (message.calls and answer is None):
            return message
        if answer is not None:
            return self._answer_as_draft(answer)
        self.has_prose = bool(sentences(message.text))
        if self.has_prose or self._will_be_reviewed:
            return message
        return Message(role="assistant", text=_NO_TEXT)

    def _answer_as_draft(self, answer: object) -> Message:
        """Return a structured answer as a draft, and set `has_prose`.

        The draft is the answer's prose, followed by its other fields. Those are checked, and not sent as
        text. With the user's own `draft_of`, they are only the sensitive or confidential ones. An
        answer with neither is given as JSON.
        """
        raw_answer = answers.as_written(self.message, answer)
        if self._draft_of is answers.prose_in:
            tool_results = [message.text for message in self.request.messages if message.type == "tool"]
            prose = answers.prose_in(raw_answer)
            fields = answers.other_fields_in(raw_answer, self._answer_schemas, tool_results)
        else:
            prose = self._draft_of(answer)
            fields = answers.sensitive_fields_in(raw_answer)
        if self._secrets:
            fields = answers.with_confidential_fields(fields, raw_answer, prose, self._secrets)

        texts = [text for text in (prose, fields) if sentences(text)]
        self.has_prose = bool(texts)
        if not texts:
            return Message(role="assistant", text=json.dumps(answers.as_json(answer), ensure_ascii=False))
        if len(texts) == 1:
            return Message(role="assistant", text=texts[0])
        return Message(role="assistant", text=f"{prose}\n\n{fields}", unspoken=fields)

    def storable_message(self) -> AIMessage:
        """Return the model's last message without the parts that the host may not store.

        Those are text beside a call, which is never reviewed, and thinking that has read what the
        customer may not. Both are kept if replies are not reviewed.
        """
        message = thinking.without_thinking(self.message) if self._hides_thinking else self.message
        has_calls = message.tool_calls or message.invalid_tool_calls
        if not (self._will_be_reviewed and has_calls):
            return message
        blocks = () if isinstance(message.content, str) else message.content
        other_blocks = [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
        return message.model_copy(update={"content": other_blocks or ""})

    def response_if_released(self, reply: Reply, case: Case) -> ModelResponse[Any] | None:
        """Return the model's own response with the reply's note, or None if the reply does not hold its draft.

        Unless the response is a structured answer, it gets the reply's text, which may say more. A
        reply that waits for a person always gives None.
        """
        if not self.response or reply.outcome not in ("answered", "clarify"):
            return None
        draft = self.read_response()
        answer = self.response.structured_response
        # The case's draft may start with what an earlier one has streamed, or lack a sentence that was dropped.
        is_prose = answer is None and not draft.calls
        spoken_text = uncited((case.draft or "") if is_prose else draft.text.removesuffix(draft.unspoken))
        if not spoken_text or spoken_text not in uncited(reply.text):
            return None

        original = self.message
        changes = {}
        if answer is None and reply.text not in (original.text, _NO_TEXT):
            changes["content"] = reply.text
        released = history.with_note(self.storable_message(), history.reply_note(reply, case), **changes)
        messages = [released if message is original else message for message in self.response.result]
        return ModelResponse(messages, answer)


def _system_texts(request: ModelRequest[Any]) -> list[str]:
    messages = (request.system_message, *request.messages)
    return [message.text for message in messages if message and message.type == "system"]
