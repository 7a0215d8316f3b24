"""Writes a conversation as a list of LangChain messages that every provider accepts."""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from hindgate.adapters.chat.messages import NO_RESULT
from hindgate.adapters.chat.native import from_stored
from hindgate.core.conversation import Message
from hindgate.core.text.sentences import cited, uncited
from hindgate.core.values import digest

# Stand-ins for a side that said nothing where providers expect it to speak.
SILENT_USER = "(The user has written nothing.)"
SILENT_AGENT = "(No reply was sent.)"

_FINGERPRINT_CHARS = 32


def to_langchain(conversation: Sequence[Message]) -> list[BaseMessage]:
    """Convert our messages to LangChain's, one for one, with an id for every call and its result.

    Replies lose their citations, which name the memories of an earlier snapshot.
    """
    chat: list[BaseMessage] = []
    used_ids: set[str] = set()
    unanswered_ids: Iterator[str] = iter(())
    for message in conversation:
        if message.role == "user":
            chat.append(HumanMessage(from_stored(message.native.get("content", message.text))))
        elif message.role == "tool":
            result_text = message.result.text if message.result else ""
            text = "\n".join(filter(None, [message.text, result_text]))
            chat.append(ToolMessage(text, tool_call_id=next(unanswered_ids)))
        elif message.calls:
            ids = tuple(_claim_call_id(id, used_ids, may_repeat=bool(message.native)) for id in message.call_ids)
            chat.append(as_ai_message(message.model_copy(update={"call_ids": ids})))
            unanswered_ids = iter(ids)
        else:
            fields = {"content": message.text, **from_stored(message.native)}
            fields["content"] = _without_citations(fields["content"])
            chat.append(AIMessage(**fields))
    return chat


def as_ai_message(message: Message) -> AIMessage:
    """Convert a model's message to LangChain's, exactly as the model wrote it."""
    calls = [{**dict(call), "id": id} for call, id in zip(message.calls, message.call_ids, strict=True)]
    fields = {"content": message.text, **from_stored(message.native)}
    return AIMessage(**fields, tool_calls=calls)


def verbatim(message: Message) -> BaseMessage:
    """Convert one of our messages to LangChain's, keeping its citations and call ids.

    A tool's message must name its call in `call_ids`.
    """
    if message.role == "assistant":
        return as_ai_message(message)
    if message.role == "tool":
        return ToolMessage(message.text, tool_call_id=message.call_ids[0])
    return HumanMessage(message.text)


def fingerprint(message: BaseMessage) -> str:
    """Return a digest of what a provider reads of a message: not its id, nor its cache marks.

    By it, a message is recognised as one that an earlier prompt had.
    """
    parts = [_without_cache_mark(part) for part in _content_parts(message)]
    calls = [(call["id"], call["name"], call["args"]) for call in getattr(message, "tool_calls", ())]
    result_fields = (message.tool_call_id, message.status) if isinstance(message, ToolMessage) else ()
    return digest(message.type, parts, calls, result_fields)[:_FINGERPRINT_CHARS]


def _without_cache_mark(part: Any) -> Any:
    """Return a content part without its `cache_control` key.

    The mark moves from prompt to prompt, and must not change a message's fingerprint.
    """
    if not isinstance(part, dict):
        return part
    return {key: value for key, value in part.items() if key != "cache_control"}


def _claim_call_id(call_id: str, used_ids: set[str], may_repeat: bool) -> str:
    """Return the call's id, or a new one if it is missing or taken, and add that to `used_ids`.

    Providers refuse a missing or repeated id. With `may_repeat` a repeated one stays even so,
    because the message's own blocks may name it.
    """
    if not call_id or (call_id in used_ids and not may_repeat):
        number = len(used_ids) + 1
        while f"call{number:05}" in used_ids:
            number += 1
        call_id = f"call{number:05}"
    used_ids.add(call_id)
    return call_id


def _without_citations(content: Any) -> Any:
    """Return a message's content, be it text, a part or a list of them, without marks like [m1]."""
    if isinstance(content, str):
        if not cited(content):
            return content
        leading_space = content.removesuffix(content.lstrip())
        return leading_space + uncited(content)
    if isinstance(content, list):
        return [_without_citations(part) for part in content]
    if content.get("type") == "text":
        return {**content, "text": _without_citations(content["text"])}
    return content


def with_every_result(chat: Sequence[BaseMessage]) -> Iterator[BaseMessage]:
    """Yield the messages, with a stand-in result for each call that has none.

    A process that died between a call and its result has left a history that providers refuse.
    """
    unanswered_ids: list[str | None] = []
    for message in chat:
        if isinstance(message, ToolMessage):
            unanswered_ids = [id for id in unanswered_ids if id != message.tool_call_id]
        else:
            yield from (ToolMessage(NO_RESULT, tool_call_id=id) for id in unanswered_ids)
            calls = message.tool_calls if isinstance(message, AIMessage) else []
            unanswered_ids = [call["id"] for call in calls]
        yield message
    yield from (ToolMessage(NO_RESULT, tool_call_id=id) for id in unanswered_ids)


def alternating(chat: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Return the messages so that the user speaks first, and neither side speaks twice in a row.

    A greeting or a failed request would break that. Two messages of the user's are joined, and
    elsewhere a stand-in is put in for the side that was silent.
    """
    result: list[BaseMessage] = []
    for message in chat:
        previous_type = result[-1].type if result else "ai"
        if previous_type == "human" and message.type == "human":
            message = join_messages(result.pop(), message)
        elif previous_type == "ai" and message.type == "ai":
            result.append(HumanMessage(SILENT_USER))
        elif previous_type == "tool" and message.type == "human":
            result.append(AIMessage(SILENT_AGENT))
        result.append(message)
    return result


def join_messages(first: BaseMessage, second: BaseMessage) -> HumanMessage:
    """Return a user's message that has the content of the first message, and then of the second."""
    if isinstance(first.content, str) and isinstance(second.content, str):
        return HumanMessage(f"{first.content}\n\n{second.content}")
    return HumanMessage([*_content_parts(first), *_content_parts(second)])


def _content_parts(message: BaseMessage) -> list[Any]:
    """Return a message's content as a list of parts, also if it is plain text."""
    if isinstance(message.content, str):
        return [{"type": "text", "text": message.content}]
    return message.content
