"""A conversation as a list of LangChain messages that every provider accepts."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from hindgate.adapters.chat.messages import NO_RESULT, restored
from hindgate.core.conversation import Message
from hindgate.core.text.sentences import cited, uncited
from hindgate.core.values import digest

SILENT_USER = "(The user has written nothing.)"
SILENT_AGENT = "(No reply was sent.)"


def written(conversation: Sequence[Message]) -> list[BaseMessage]:
    """Each message as it was written, but for the citations of earlier replies, which name an earlier snapshot."""
    chat: list[BaseMessage] = []
    used: set[str] = set()
    ids: Iterator[str] = iter(())
    for message in conversation:
        if message.role == "user":
            chat.append(HumanMessage(restored(message.native.get("content", message.text))))
        elif message.role == "tool":
            text = "\n".join(filter(None, [message.text, message.result.text if message.result else ""]))
            chat.append(ToolMessage(text, tool_call_id=next(ids)))
        elif message.calls:
            own = tuple(_call_id(id, used, signed=bool(message.native)) for id in message.call_ids)
            chat.append(from_assistant(message.model_copy(update={"call_ids": own})))
            ids = iter(own)
        else:
            fields = {"content": message.text, **restored(message.native)}
            chat.append(AIMessage(**fields | {"content": _uncited(fields["content"])}))
    return chat


def from_assistant(message: Message) -> AIMessage:
    """A model's message exactly as it wrote it."""
    calls = [{**dict(call), "id": id} for call, id in zip(message.calls, message.call_ids, strict=True)]
    return AIMessage(**{"content": message.text, **restored(message.native)}, tool_calls=calls)


def verbatim(message: Message) -> BaseMessage:
    """One message by itself, with nothing taken out. A tool's names its call in `call_ids`."""
    if message.role == "assistant":
        return from_assistant(message)
    if message.role == "tool":
        return ToolMessage(message.text, tool_call_id=message.call_ids[0])
    return HumanMessage(message.text)


def fingerprint(message: BaseMessage) -> str:
    """A digest of what a provider reads of a message. Its id and a mark for the cache are no part of that."""
    parts = [_without_cache_mark(part) for part in _parts(message)]
    calls = [(call["id"], call["name"], call["args"]) for call in getattr(message, "tool_calls", ())]
    answers = (message.tool_call_id, message.status) if isinstance(message, ToolMessage) else ()
    return digest(message.type, parts, calls, answers)[:32]


def _without_cache_mark(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    return {key: value for key, value in part.items() if key != "cache_control"}


def _call_id(id: str, used: set[str], signed: bool) -> str:
    """Providers refuse a missing or repeated id. One that the message's own blocks may name stays."""
    if not id or (id in used and not signed):
        id = next(fresh for number in itertools.count(len(used) + 1) if (fresh := f"call{number:05}") not in used)
    used.add(id)
    return id


def _uncited(content: Any) -> Any:
    if isinstance(content, str):
        return content[: len(content) - len(content.lstrip())] + uncited(content) if cited(content) else content
    if isinstance(content, list):
        return [_uncited(part) for part in content]
    return {**content, "text": _uncited(content["text"])} if content.get("type") == "text" else content


def with_every_result(chat: Sequence[BaseMessage]) -> Iterator[BaseMessage]:
    """A process that died between a call and its result has left a history that providers refuse."""
    waiting: list[str | None] = []
    for message in chat:
        if isinstance(message, ToolMessage):
            waiting = [id for id in waiting if id != message.tool_call_id]
        else:
            yield from (ToolMessage(NO_RESULT, tool_call_id=id) for id in waiting)
            waiting = [call["id"] for call in message.tool_calls] if isinstance(message, AIMessage) else []
        yield message
    yield from (ToolMessage(NO_RESULT, tool_call_id=id) for id in waiting)


def alternating(chat: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Starts with the user, and lets no side speak twice in a row, as a greeting or a failed request would."""
    mended: list[BaseMessage] = []
    for message in chat:
        before = mended[-1].type if mended else "ai"
        if message.type == before == "human":
            message = together(mended.pop(), message)
        elif message.type == before == "ai":
            mended.append(HumanMessage(SILENT_USER))
        elif (before, message.type) == ("tool", "human"):
            mended.append(AIMessage(SILENT_AGENT))
        mended.append(message)
    return mended


def together(first: BaseMessage, second: BaseMessage) -> HumanMessage:
    if isinstance(first.content, str) and isinstance(second.content, str):
        return HumanMessage(f"{first.content}\n\n{second.content}")
    return HumanMessage([*_parts(first), *_parts(second)])


def _parts(message: BaseMessage) -> list[Any]:
    return [{"type": "text", "text": message.content}] if isinstance(message.content, str) else message.content
