"""Supplying the ids that the host or its provider left out or repeated.

The gate tells messages and calls apart by their ids.
"""

import inspect
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import ModelResponse
from langchain_core.messages import AIMessage, BaseMessage

from hindgate.core.values import digest

_CALL_ID_CHARS = 9  # the only length that Mistral accepts


def name_messages(messages: Sequence[BaseMessage], stored_thread_id: str | None) -> None:
    """Give an id, in place, to each message that has none. With no `stored_thread_id`, the ids are random.

    deepagents stores a tuple or a string as it came, and makes a message of it each time that it
    loads the thread. So in a stored thread the id follows from the message and the one before it,
    and is the same every time.
    """
    previous_id = stored_thread_id or uuid.uuid4().hex
    for message in messages:
        if not message.id:
            message.id = digest(previous_id, message.type, ascii(message.text))[:32]
        previous_id = message.id


def with_distinct_call_ids(handler: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return a model handler in whose responses no two calls of a message share an id."""

    async def when_ready(response: Awaitable[ModelResponse[Any]]) -> ModelResponse[Any]:
        return _response_with_distinct_ids(await response)

    def call_model(request: Any) -> Any:
        response = handler(request)
        if inspect.isawaitable(response):
            return when_ready(response)
        return _response_with_distinct_ids(response)

    return call_model


def _response_with_distinct_ids(response: ModelResponse[Any]) -> ModelResponse[Any]:
    return replace(response, result=[_message_with_distinct_ids(message) for message in response.result])


def _message_with_distinct_ids(message: BaseMessage) -> BaseMessage:
    """Return the message with a new id for each tool call that repeats the id of an earlier one.

    A provider's client may hold each call up to three times: parsed, as a block, and as received.
    """
    if not isinstance(message, AIMessage):
        return message
    calls = [*message.tool_calls, *message.invalid_tool_calls]
    call_ids = {call["id"] for call in calls if call["id"]}
    new_calls = _replace_repeated_ids(calls, call_ids)
    if new_calls == calls:
        return message

    valid_count = len(message.tool_calls)
    changes: dict[str, Any] = {"tool_calls": new_calls[:valid_count], "invalid_tool_calls": new_calls[valid_count:]}
    if isinstance(message.content, list):
        changes["content"] = _replace_repeated_ids(message.content, call_ids)
    if raw_calls := message.additional_kwargs.get("tool_calls"):
        new_raw_calls = _replace_repeated_ids(raw_calls, call_ids)
        changes["additional_kwargs"] = {**message.additional_kwargs, "tool_calls": new_raw_calls}
    return message.model_copy(update=changes)


def _replace_repeated_ids(entries: Sequence[Any], call_ids: set[str]) -> list[Any]:
    """Return calls or content blocks, with a new id wherever one of `call_ids` occurs a second time."""
    uses: Counter[str] = Counter()
    new_entries = []
    for entry in entries:
        if isinstance(entry, dict):
            key = "call_id" if "call_id" in entry else "id"
            call_id = entry.get(key)
            if call_id in call_ids:
                if uses[call_id]:
                    entry = {**entry, key: digest(call_id, uses[call_id])[:_CALL_ID_CHARS]}
                uses[call_id] += 1
        new_entries.append(entry)
    return new_entries
