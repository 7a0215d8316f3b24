"""Gets one JSON object from a chat model, and asks once more if the reply is malformed."""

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
from hindgate.adapters.chat.invocation import Chat, innermost_model, with_schema, without_tools
from hindgate.adapters.chat.messages import from_model
from hindgate.adapters.provider_errors import status_of
from hindgate.core.errors import ProviderError
from hindgate.core.values import explain

T = TypeVar("T")

_NAMES_THE_SCHEMA = re.compile(r"schema|response.?format|structured|tool|function", re.IGNORECASE)
_OBJECT_OPENING = re.compile(r'\{\s*"')
_MOST_OPENINGS = 50
_ATTEMPTS = 2


class MalformedReply(ProviderError):
    """The model answered twice, and neither answer could be used."""


@dataclass(frozen=True)
class Reply(Generic[T]):
    """A model's reply, parsed.

    Attributes:
        model: The name of the model that answered.
        request_id: The provider's id for the reply, if it gave one.
        tokens: The tokens used, also by an attempt that failed.
    """

    value: T
    model: str
    request_id: str | None
    tokens: int


class JsonModel:
    """A chat model that is asked for JSON, and held to `schema` where its provider can do that.

    It is called with none of the tools or the response format that its owner has bound to it.
    """

    def __init__(self, model: Chat, schema: dict[str, Any] | None = None) -> None:
        self._model = model
        self._schema = schema

    @cached_property
    def _plain(self) -> Chat:
        """The model with no tools and no schema."""
        return without_tools(self._model)

    @cached_property
    def _structured(self) -> Chat:
        """The model held to the schema, or the plain model if there is no schema."""
        return with_schema(self._plain, self._schema) if self._schema else self._plain

    async def ask(self, prompt: list[BaseMessage], parse: Callable[[dict[str, Any]], T]) -> Reply[T]:
        """Send the prompt, and return what `parse` makes of the JSON object in the model's reply.

        `parse` raises ValueError to say what is wrong with an object. The model is then told so,
        and asked once more. Raises `MalformedReply` if that fails too.
        """
        chat = prompt
        tokens = 0
        fault = ""
        for _ in range(_ATTEMPTS):
            message = await self._call(chat)
            text = _reply_text(message)
            tokens += worker.tokens_of(message)
            try:
                value = parse(_find_json_object(text))
            except ValueError as error:
                fault = explain(error) if isinstance(error, ValidationError) else str(error)
                request = f"That reply cannot be used: {fault}. Give the whole JSON object again, and nothing else."
                chat = [*prompt, AIMessage(text or "(nothing)"), HumanMessage(request)]
            else:
                metadata = message.response_metadata
                model_name = metadata.get("model_name") or type(innermost_model(self._model)).__name__
                return Reply(value, str(model_name), metadata.get("id"), tokens)
        problem = f"the chat model twice gave no usable JSON ({fault}); use a stronger model as judge"
        raise MalformedReply("judge", problem)

    async def _call(self, chat: list[BaseMessage]) -> AIMessage:
        """Call the model, outside the run's streams, and return its message.

        Some endpoints refuse a schema. The prompt shows the format too, so those are asked without
        one, now and from then on.
        """
        with streams.using_config(streams.unstreamed(ensure_config())):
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


def _reply_text(message: AIMessage) -> str:
    """Return a reply's text or, if it makes a call, that call's arguments as text.

    Some providers give a structured reply as a call's arguments.
    """
    if message.tool_calls:
        return json.dumps(message.tool_calls[0]["args"], ensure_ascii=False)
    if message.invalid_tool_calls:
        return message.invalid_tool_calls[0]["args"] or ""
    return from_model(message).text


def _find_json_object(text: str) -> dict[str, Any]:
    """Return the JSON object in a text. Raises ValueError if it is missing, broken or ambiguous.

    It may have prose or a code fence around it, and raw line breaks within its strings.
    """
    decoder = json.JSONDecoder(strict=False)
    objects = []
    end = 0
    for opening in list(_OBJECT_OPENING.finditer(text))[:_MOST_OPENINGS]:
        if opening.start() < end:  # within the last object
            continue
        try:
            value, end = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            raise ValueError("it is not valid JSON") from None
        objects.append(value)
    if not objects or any(value != objects[0] for value in objects):
        raise ValueError("it must hold exactly one JSON object")
    return dict(objects[0])
