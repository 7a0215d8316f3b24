"""Reading LangChain messages and OpenAI-style dicts into our own."""

import base64
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)

from hindgate.adapters.tools.arguments import is_json
from hindgate.adapters.tools.results import LEFT_OUT, cleaned, parsed, text_of
from hindgate.core.actions import Call, Result
from hindgate.core.conversation import Message
from hindgate.core.errors import InputError

KEY = "hindgate"
"""Under which the middleware writes in a message's `response_metadata`, and in an agent's state."""

_ATTACHMENTS = ("image", "image_url", "input_image", "file", "input_file", "document", "audio", "input_audio", "video")
_METADATA = ("id", "model_provider", "model_name", "output_version")  # by these a client knows its own blocks
_BYTES = "hindgate:bytes"
NO_RESULT = "No result was recorded for this call."


def read(given: Sequence[Any]) -> list[Message]:
    """A conversation, with each call's result moved to just after it. Raises `InputError` for what is no message."""
    messages: list[Message] = []
    waiting: list[tuple[str, Call, int]] = []  # a call's id, the call, and the place kept for its result
    for number, each in enumerate(given, 1):
        message = each if isinstance(each, Message) else _converted(each, number)
        if isinstance(message, Message):
            messages.append(message)
        elif isinstance(message, SystemMessage):
            messages.append(Message(role="system", text=_text(message)))
        elif isinstance(message, HumanMessage):
            messages.append(_from_user(message))
        elif isinstance(message, AIMessage):
            messages.append(written := from_model(message).model_copy(update={"id": message.id or ""}))
            calls = zip(written.call_ids, written.calls, strict=True)
            waiting[:0] = [(id, call, place) for place, (id, call) in enumerate(calls, len(messages))]
            messages += [Message(role="tool", text=NO_RESULT)] * len(written.calls)
        elif isinstance(message, ToolMessage):
            id = message.tool_call_id
            if found := next((each for each in waiting if id in ("", each[0])), None):
                waiting.remove(found)
                messages[found[2]] = _from_tool(message, found[1])
            else:
                call = Call(name=message.name or "tool")
                messages += [Message(role="assistant", calls=(call,), call_ids=(id,)), _from_tool(message, call)]
    # A blank last message stays, or the one before it would be answered in its place.
    return [m for m in messages if m.text or m.calls or m.result or (m is messages[-1] and m.role == "user")]


def from_model(reply: AIMessage) -> Message:
    """What a model wrote, with all that its provider wants back."""
    made: list[Mapping[str, Any]] = [*reply.tool_calls, *reply.invalid_tool_calls]
    extra = {key: value for key, value in reply.additional_kwargs.items() if value}
    native = {}
    if extra or not isinstance(reply.content, str):
        metadata = {key: reply.response_metadata[key] for key in _METADATA if key in reply.response_metadata}
        native = {"content": reply.content, "additional_kwargs": extra, "response_metadata": metadata, "id": reply.id}
    return Message(
        role="assistant",
        text=cleaned(_said(reply)),
        calls=tuple(_call(call["name"] or "", call["args"]) for call in made),
        call_ids=tuple(call["id"] or "" for call in made),
        native=_stored(native),
    )


def _said(reply: AIMessage) -> str:
    """Without the model's thinking, of which some send only the closing tag, and its commentary on its work."""
    parts = [reply.content] if isinstance(reply.content, str) else reply.content
    blocks: list[Any] = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    spoken = (each for each in blocks if each.get("extras", each).get("phase") != "commentary")
    text = "".join(each["text"] for each in spoken if each.get("type") == "text").split("</think>", 1)[-1].strip()
    return "" if text.startswith("<think>") else text


def restored(native: Any) -> Any:
    """A message's `native` as its provider gave it."""
    if isinstance(native, dict):
        return base64.b64decode(native[_BYTES]) if _BYTES in native else {k: restored(v) for k, v in native.items()}
    return [restored(each) for each in native] if isinstance(native, list) else native


def _stored(value: Any) -> Any:
    """As JSON that every database gives back unchanged."""
    if isinstance(value, Mapping):
        return {cleaned(str(key)): _stored(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_stored(each) for each in value]
    if isinstance(value, bytes):
        return {_BYTES: base64.b64encode(value).decode()}
    if value is None or (isinstance(value, int | float) and abs(value) < 2**63 and math.isfinite(value)):
        return value
    return cleaned(str(value))


def _converted(given: Any, number: int) -> BaseMessage:
    try:
        return convert_to_messages([_mended(given) if isinstance(given, Mapping) else given])[0]
    except (ValueError, NotImplementedError, TypeError, LookupError, AttributeError, RecursionError):
        shape = '{"role": "system", "user", "assistant" or "tool", "content": ...}'
        raise InputError(f"message {number} cannot be read; it must look like {shape}") from None


def _mended(given: Mapping[str, Any]) -> dict[str, Any]:
    """Logs hold results as parsed JSON, leave ids out, and keep arguments that never parsed."""
    message = {"content": "", **{key: value for key, value in given.items() if value is not None}}
    if message.get("role", message.get("type")) in ("tool", "function"):
        content = message["content"]
        blocks = isinstance(content, list) and content and all(_is_block(each) for each in content)
        content = content if isinstance(content, str) or blocks else json.dumps(content, ensure_ascii=False)
        failed = message.get("status") == "error" or message.get("is_error")
        kept = {"name": message.get("name"), "tool_call_id": message.get("tool_call_id", "")}
        return {"role": "tool", "content": content, "status": "error" if failed else "success", **kept}
    if legacy := message.pop("function_call", None):
        message["tool_calls"] = [{"function": legacy}]
    if calls := message.get("tool_calls"):
        message["tool_calls"] = [_mended_call(call) for call in calls]
    return message


def _is_block(part: object) -> bool:
    return isinstance(part, dict) and (part.get("type") in _ATTACHMENTS or part.get("type") == "text")


def _mended_call(given: Mapping[str, Any]) -> dict[str, Any]:
    function = given.get("function", given)
    args = function.get("arguments", function.get("args")) or {}
    call = _call(function["name"], parsed(args) if isinstance(args, str) else args)
    return {"name": call.name, "args": call.args, "id": given.get("id"), "type": "tool_call"}


def _call(name: str, args: object) -> Call:
    """Arguments that are not JSON fail the tool's schema, so the worker hears why like any denial."""
    return Call(name=name, args=args if isinstance(args, dict) and is_json(args) else {"not valid JSON": ascii(args)})


def _parts(message: BaseMessage) -> Iterator[dict[str, Any]]:
    """Text and attachments only: a part such as `tool_result` would let a user speak as a tool."""
    for part in [message.content] if isinstance(message.content, str) else message.content:
        if isinstance(part, str):
            yield {"type": "text", "text": part}
        elif part.get("type") in ("text", "input_text") and isinstance(part.get("text"), str):
            yield {"type": "text", "text": part["text"]}
        elif part.get("type") in _ATTACHMENTS:
            yield _stored({key: value for key, value in part.items() if key != _BYTES})
        else:
            yield {"type": "text", "text": "[a part that cannot be read was left out]"}


def _text(message: BaseMessage) -> str:
    texts = (part["text"] if part["type"] == "text" else LEFT_OUT for part in _parts(message))
    return cleaned("\n".join(texts))


def _from_user(message: HumanMessage) -> Message:
    parts = [part for part in _parts(message) if part["type"] != "text" or part["text"].strip()]
    texts = [part["text"] for part in parts if part["type"] == "text"]
    native = {"content": parts} if len(texts) < len(parts) else {}
    text = "\n".join(texts).strip() or "[an attachment]" * bool(native)
    return Message(role="user", text=text, id=message.id or "", native=native)


def _from_tool(message: ToolMessage, call: Call) -> Message:
    """A result that came through the middleware says what became of its call, and with which arguments."""
    text, known = text_of(message), message.response_metadata.get(KEY, {})
    call = Call(name=call.name, args=known.get("args", call.args))
    done, status = message.status != "error", known.get("status")
    result = Result(call=call, text=text, done=done, unknown=status == "unknown", unread=done and status != "executed")
    return Message(role="tool", result=result)
