"""Converts logged messages from Anthropic's and OpenTelemetry's forms to OpenAI's.

In those forms, calls and results are parts of a message. This is only for rows to check, which an
operator supplies. A live customer's message may not hold a tool's result.
"""

from collections.abc import Iterator, Mapping
from typing import Any

_CALLS = ("tool_use", "tool_call")
_RESULTS = ("tool_result", "tool_call_response")


def in_openai_form(message: Any) -> Iterator[Any]:
    """Yield a logged message in OpenAI's form: a `tool` message for each result, then the rest.

    A message that is in neither Anthropic's nor OpenTelemetry's form is yielded unchanged, but for
    the case of its role.
    """
    if isinstance(message, Mapping) and isinstance(message.get("role"), str):
        message = {**message, "role": message["role"].strip().lower()}
    parts = message.get("parts", message.get("content")) if isinstance(message, Mapping) else None
    if not (isinstance(parts, list) and all(isinstance(part, Mapping) for part in parts)):
        yield message
        return
    results = [part for part in parts if part.get("type") in _RESULTS]
    calls = [part for part in parts if part.get("type") in _CALLS]
    if not (results or calls or "parts" in message):
        yield message
        return

    for result in results:
        yield {
            "role": "tool",
            "tool_call_id": result.get("tool_use_id", result.get("id")),
            "content": result.get("content", result.get("response")),
            "is_error": result.get("is_error"),
        }
    content = [_as_openai_part(part) for part in parts if part.get("type") not in (*_CALLS, *_RESULTS)]
    tool_calls = [{**call, "args": call.get("input", call.get("args"))} for call in calls]
    if content or tool_calls:
        yield {
            "role": message.get("role"),
            "content": content,
            "tool_calls": message.get("tool_calls") or tool_calls or None,
        }


def _as_openai_part(part: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a text part with its words under "text", where OpenTelemetry has "content".

    Any other part is unchanged.
    """
    if part.get("type") == "text" and "content" in part:
        return {"type": "text", "text": part["content"]}
    return part
