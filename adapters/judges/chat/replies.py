"""Gets one JSON object from a chat model. A malformed reply is asked for once more, with its fault named."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables import ensure_config
from pydantic import ValidationError

from hindgate.adapters.chat import streams, worker
from hindgate.adapters.chat.invocation import Chat, innermost, with_schema, without_tools
from hindgate.adapters.chat.messages import from_model
from hindgate.adapters.provider_errors import status_of
from hindgate.core.errors import ProviderError
from hindgate.core.values import explain

T = TypeVar("T")

_NAMES_THE_SCHEMA = re.compile(r"schema|response.?format|structured|tool|function", re.IGNORECASE)
_MOST_OPENINGS = 50


class MalformedReply(ProviderError):
    """The model answered twice, and neither answer could be used."""


@dataclass(frozen=True)
class Reply(Generic[T]):
    value: T
    model: str
    request_id: str | None
    tokens: int


class JsonModel:
    """A chat model with none of its owner's tools or response format, held to `schema` where its provider can."""

    def __init__(self, model: Chat, schema: dict[str, Any] | None = None) -> None:
        self._model, self._schema = model, schema

    @cached_property
    def _plain(self) -> Chat:
        return without_tools(self._model)

    @cached_property
    def _structured(self) -> Chat:
        return with_schema(self._plain, self._schema) if self._schema else self._plain

    async def ask(self, prompt: list[BaseMessage], read: Callable[[dict[str, Any]], T]) -> Reply[T]:
        """What `read` makes of the model's object. It raises ValueError to say what is wrong with one."""
        chat, tokens, fault = prompt, 0, ""
        for _ in range(2):
            message = await self._call(chat)
            text, tokens = _text_of(message), tokens + worker.tokens_of(message)
            try:
                value = read(_object_in(text))
            except ValueError as error:
                fault = explain(error) if isinstance(error, ValidationError) else str(error)
                again = f"That reply cannot be used: {fault}. Give the whole JSON object again, and nothing else."
                chat = [*prompt, AIMessage(text or "(nothing)"), HumanMessage(again)]
            else:
                metadata = message.response_metadata
                name = metadata.get("model_name") or type(innermost(self._model)).__name__
                return Reply(value, str(name), metadata.get("id"), tokens)
        problem = f"the chat model twice gave no usable JSON ({fault}); use a stronger model as judge"
        raise MalformedReply("judge", problem)

    async def _call(self, chat: list[BaseMessage]) -> AIMessage:
        """Some endpoints take no schema. The prompt shows the format too, so they are then asked without one."""
        with streams.under(streams.unstreamed(ensure_config())):
            model = self._structured
            try:
                return await worker.ask(model, chat, "judge")
            except ProviderError as error:
                refuses_schema = status_of(error) in (400, 422) and _NAMES_THE_SCHEMA.search(str(error.__cause__))
                if model is self._plain or not refuses_schema:
                    raise
            message = await worker.ask(self._plain, chat, "judge")
            self._structured = self._plain
            return message


def _text_of(message: AIMessage) -> str:
    """Some providers give a structured reply as a call's arguments."""
    for call in message.tool_calls:
        return json.dumps(call["args"], ensure_ascii=False)
    for invalid in message.invalid_tool_calls:
        return invalid["args"] or ""
    return from_model(message).text


def _object_in(text: str) -> dict[str, Any]:
    """The one JSON object in a text, which may have prose or a code fence around it, and raw line breaks within."""
    decoder, found, end = json.JSONDecoder(strict=False), [], 0
    for opening in list(re.finditer(r'\{\s*"', text))[:_MOST_OPENINGS]:
        if opening.start() >= end:
            try:
                value, end = decoder.raw_decode(text, opening.start())
            except (ValueError, RecursionError):
                raise ValueError("it is not valid JSON") from None
            found.append(value)
    if not found or any(each != found[0] for each in found):
        raise ValueError("it must hold exactly one JSON object")
    return dict(found[0])
