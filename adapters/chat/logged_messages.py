"""Logs whose calls and results are parts of a message, as Anthropic's and OpenTelemetry's are, in OpenAI's form.

This is only for rows to check, which an operator supplies. A live customer's message may not hold a tool's result.
"""

from collections.abc import Iterator, Mapping
from typing import Any

_CALLS = ("tool_use", "tool_call")
_RESULTS = ("tool_result", "tool_call_response")


def in_openai_form(message: Any) -> Iterator[Any]:
    """The message's results, each as a message of its own, and then the rest of it. Any other message is unchanged."""
    parts = message.get("parts", message.get("content")) if isinstance(message, Mapping) else None
    if not (isinstance(parts, list) and all(isinstance(part, Mapping) for part in parts)):
        yield message
        return
    results = [part for part in parts if part.get("type") in _RESULTS]
    calls = [part for part in parts if part.get("type") in _CALLS]
    if not (results or calls or "parts" in message):
        yield message
        return
    for part in results:
        result = {"content": part.get("content", part.get("response")), "is_error": part.get("is_error")}
        yield {"role": "tool", "tool_call_id": part.get("tool_use_id", part.get("id")), **result}
    rest = [_with_text(part) for part in parts if part.get("type") not in (*_CALLS, *_RESULTS)]
    made = [{**part, "args": part.get("input", part.get("args"))} for part in calls]
    if rest or made:
        yield {"role": message.get("role"), "content": rest, "tool_calls": message.get("tool_calls") or made or None}


def _with_text(part: Mapping[str, Any]) -> Mapping[str, Any]:
    return {"type": "text", "text": part["content"]} if part.get("type") == "text" and "content" in part else part
