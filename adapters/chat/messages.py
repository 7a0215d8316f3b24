"""Reads LangChain messages and OpenAI-style dicts as hindgate's own `Message`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)

from hindgate.adapters.chat.native import BYTES_KEY, to_stored
from hindgate.adapters.tools.arguments import is_json
from hindgate.adapters.tools.results import LEFT_OUT, json_or_text, storable_text, text_of
from hindgate.core.actions import Call, Result
from hindgate.core.conversation import Message
from hindgate.core.errors import InputError

KEY = "hindgate"
"""The key of the middleware's own data, in a message's `response_metadata` and an agent's state."""

NO_RESULT = "No result was recorded for this call."
_ATTACHMENTS = ("image", "image_url", "input_image", "file", "input_file", "document", "audio", "input_audio", "video")
# By these a client knows its own blocks.
_METADATA = ("id", "model_provider", "model_name", "output_version")


class _OpenCall(NamedTuple):
    """A call whose result is yet to be read, and the position in the conversation kept for that."""

    id: str
    call: Call
    result_position: int


def read(raw_messages: Sequence[Any]) -> list[Message]:
    """Convert a conversation to our own messages, with each call's result moved to just after it.

    It takes LangChain messages, OpenAI-style dicts, (role, text) pairs and our own messages. A call
    with no result gets a stand-in, and so does a result with no call. Blank messages are dropped,
    except a last one of the user's. Raises `InputError` for anything that is no message.
    """
    messages: list[Message] = []
    open_calls: list[_OpenCall] = []  # those of the newest message come first
    for number, raw in enumerate(raw_messages, 1):
        message = raw if isinstance(raw, Message) else _to_langchain(raw, number)
        if isinstance(message, Message):
            messages.append(message)
        elif isinstance(message, SystemMessage):
            messages.append(Message(role="system", text=_system_text(message)))
        elif isinstance(message, HumanMessage):
            messages.append(_from_user(message))
        elif isinstance(message, AIMessage):
            open_calls = _add_reply(message, messages) + open_calls
        elif isinstance(message, ToolMessage):
            _add_result(message, messages, open_calls)

    def is_kept(message: Message) -> bool:
        # A blank last message stays, or the one before it would be answered in its place.
        awaits_answer = message is messages[-1] and message.role == "user"
        return bool(message.text or message.calls or message.result or awaits_answer)

    return list(filter(is_kept, messages))


def _add_reply(reply: AIMessage, messages: list[Message]) -> list[_OpenCall]:
    """Append a model's reply to `messages`, with a stand-in for each result. Return its calls."""
    message = from_model(reply).model_copy(update={"id": reply.id or ""})
    messages.append(message)
    open_calls = []
    for call_id, call in zip(message.call_ids, message.calls, strict=True):
        open_calls.append(_OpenCall(call_id, call, result_position=len(messages)))
        messages.append(Message(role="tool", text=NO_RESULT))
    return open_calls


def _add_result(result: ToolMessage, messages: list[Message], open_calls: list[_OpenCall]) -> None:
    """Put a tool's result in `messages` after its call, and take that call out of `open_calls`.

    A result with no id answers the first open call. One that answers none is appended, after a
    call that is made up for it.
    """
    call_id = result.tool_call_id
    for open_call in open_calls:
        if call_id in ("", open_call.id):
            open_calls.remove(open_call)
            messages[open_call.result_position] = _from_tool(result, open_call.call)
            return
    call = Call(name=result.name or "tool")
    messages.append(Message(role="assistant", calls=(call,), call_ids=(call_id,)))
    messages.append(_from_tool(result, call))


def from_model(reply: AIMessage) -> Message:
    """Convert a model's reply to our own message, with what its provider wants back in `native`."""
    calls: list[Mapping[str, Any]] = [*reply.tool_calls, *reply.invalid_tool_calls]
    extras = {key: value for key, value in reply.additional_kwargs.items() if value}
    native = {}
    if extras or not isinstance(reply.content, str):
        metadata = {key: reply.response_metadata[key] for key in _METADATA if key in reply.response_metadata}
        native = {"content": reply.content, "additional_kwargs": extras, "response_metadata": metadata, "id": reply.id}
    return Message(
        role="assistant",
        text=spoken_text(reply),
        calls=tuple(_make_call(call["name"] or "", call["args"]) for call in calls),
        call_ids=tuple(call["id"] or "" for call in calls),
        native=to_stored(native),
    )


def spoken_text(reply: AIMessage) -> str:
    """Return a reply's text, without the model's thinking and its commentary on its own work."""
    parts = [reply.content] if isinstance(reply.content, str) else reply.content
    texts = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
            continue
        is_commentary = part.get("extras", part).get("phase") == "commentary"
        if part.get("type") == "text" and not is_commentary:
            texts.append(part.get("text", ""))
    # Some models send only the closing tag of their thinking.
    text = "".join(texts).split("</think>", 1)[-1].strip()
    return "" if text.startswith("<think>") else storable_text(text)


def _to_langchain(raw: Any, number: int) -> BaseMessage:
    """Convert a dict, pair or text to a LangChain message. An `InputError` names it by `number`."""
    try:
        if isinstance(raw, Mapping):
            raw = _normalise_dict(raw)
        return convert_to_messages([raw])[0]
    except (ValueError, NotImplementedError, TypeError, LookupError, AttributeError, RecursionError):
        shape = '{"role": "system", "user", "assistant" or "tool", "content": ...}'
        raise InputError(f"message {number} cannot be read; it must look like {shape}") from None


def _normalise_dict(raw: Mapping[str, Any]) -> dict[str, Any]:
    """Return a message's dict in a form that LangChain can read.

    Logs hold results as parsed JSON, leave ids out, and keep arguments that never parsed.
    """
    message = {"content": "", **{key: value for key, value in raw.items() if value is not None}}
    if message.get("role", message.get("type")) in ("tool", "function"):
        return _normalise_result(message)
    if function_call := message.pop("function_call", None):  # OpenAI's older form
        message["tool_calls"] = [{"function": function_call}]
    if calls := message.get("tool_calls"):
        message["tool_calls"] = [_normalise_call(call) for call in calls]
    return message


def _normalise_result(message: Mapping[str, Any]) -> dict[str, Any]:
    """Return the dict of a tool's message with a status and an id, and with parsed JSON as text."""
    content = message["content"]
    is_blocks = isinstance(content, list) and content and all(map(_is_content_block, content))
    if not (isinstance(content, str) or is_blocks):
        content = json.dumps(content, ensure_ascii=False)
    has_failed = message.get("status") == "error" or message.get("is_error")
    return {
        "role": "tool",
        "content": content,
        "status": "error" if has_failed else "success",
        "name": message.get("name"),
        "tool_call_id": message.get("tool_call_id", ""),
    }


def _is_content_block(part: object) -> bool:
    """Return whether a value is a message's text or attachment part, and not a tool's own data."""
    return isinstance(part, dict) and part.get("type") in ("text", *_ATTACHMENTS)


def _normalise_call(raw: Mapping[str, Any]) -> dict[str, Any]:
    """Convert a tool call in OpenAI's or LangChain's form to LangChain's, with parsed arguments."""
    function = raw.get("function", raw)
    args = function.get("arguments", function.get("args")) or {}
    if isinstance(args, str):
        args = json_or_text(args)
    call = _make_call(function["name"], args)
    return {"name": call.name, "args": call.args, "id": raw.get("id"), "type": "tool_call"}


def _make_call(name: str, args: object) -> Call:
    """Return a call of the tool. Arguments that are no JSON object go under "not valid JSON".

    Those fail the tool's schema, so the worker is told why, as for any other denial.
    """
    if isinstance(args, dict) and is_json(args):
        return Call(name=name, args=args)
    return Call(name=name, args={"not valid JSON": ascii(args)})


def _allowed_parts(message: BaseMessage) -> Iterator[dict[str, Any]]:
    """Yield a message's text and attachments as content parts, and a remark for any other part.

    A part such as `tool_result` would let a user speak as a tool.
    """
    parts = [message.content] if isinstance(message.content, str) else message.content
    for part in parts:
        if isinstance(part, str):
            yield {"type": "text", "text": part}
        elif part.get("type") in ("text", "input_text") and isinstance(part.get("text"), str):
            yield {"type": "text", "text": part["text"]}
        elif part.get("type") in _ATTACHMENTS:
            yield to_stored({key: value for key, value in part.items() if key != BYTES_KEY})
        else:
            yield {"type": "text", "text": "[a part that cannot be read was left out]"}


def _system_text(message: SystemMessage) -> str:
    """Return a system message's text, with a remark in place of each attachment."""
    texts = (part["text"] if part["type"] == "text" else LEFT_OUT for part in _allowed_parts(message))
    return storable_text("\n".join(texts))


def _from_user(message: HumanMessage) -> Message:
    """Convert a user's message to our own. If it has attachments, `native` keeps its parts."""
    parts = [part for part in _allowed_parts(message) if part["type"] != "text" or part["text"].strip()]
    texts = [part["text"] for part in parts if part["type"] == "text"]
    text = "\n".join(texts).strip()
    native = {}
    has_attachments = len(texts) < len(parts)
    if has_attachments:
        native = {"content": parts}
        text = text or "[an attachment]"
    return Message(role="user", text=text, id=message.id or "", native=native)


def _from_tool(message: ToolMessage, call: Call) -> Message:
    """Convert a tool's message to our own, as the result of `call`.

    One that came through the middleware says what became of its call, and with which arguments.
    """
    text = text_of(message)
    gate_record = message.response_metadata.get(KEY, {})
    status = gate_record.get("status")
    is_done = message.status != "error"
    result = Result(
        call=Call(name=call.name, args=gate_record.get("args", call.args)),
        text=text,
        done=is_done,
        unknown=status == "unknown",
        unread=is_done and status != "executed",
    )
    return Message(role="tool", result=result)
