"""Turns what a tool returned into the text that the worker and the gate read."""

import json
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages
from langgraph.types import Command

from hindgate.core.text.json_records import scalars

_ATTACHMENT_KEYS = {"base64", "data", "source", "image_url", "file", "file_id"}
LEFT_OUT = "[an attachment was left out]"
EVIDENCE = "hindgate_evidence"
"""In the `response_metadata` of a sub-agent's report: the text that the gate reads in its place."""


def messages_in(output: Any) -> Iterator[ToolMessage]:
    """Yield the tool messages in an output: a message, a `Command`, or a list or dict of these."""
    if isinstance(output, ToolMessage):
        yield output
    elif isinstance(output, Command) and isinstance(output.update, dict):
        yield from messages_in(convert_to_messages(output.update.get("messages", [])))
    elif isinstance(output, dict | list):
        members = output.values() if isinstance(output, dict) else output
        for member in members:
            yield from messages_in(member)


def text_of(message: ToolMessage) -> str:
    """Return the text of a tool's result, as the gate reads it.

    MCP's structured content is given as JSON, with the text inside it, unless the text has it all.
    A sub-agent's report gives the text under `EVIDENCE` instead.
    """
    if EVIDENCE in message.response_metadata:
        return storable_text(str(message.response_metadata[EVIDENCE]))
    text = _content_text(message.content)
    artifact = message.artifact
    structured = artifact.get("structured_content") if isinstance(artifact, dict) else None
    if structured is None:
        return storable_text(text)
    if not message.content:
        text = _to_json(structured)
    elif not _is_repeated_in(structured, text):
        fields = structured if isinstance(structured, dict) else {"data": structured}
        text_key = "text" if "message" in fields else "message"
        text = _to_json({text_key: json_or_text(text), **fields})
    return storable_text(text)


def _content_text(content: str | list[str | dict[str, Any]]) -> str:
    """Return a message's content as text: a list of strings as JSON, other parts one to a line."""
    if isinstance(content, str):
        return content
    if all(isinstance(part, str) for part in content):
        return _to_json(content)
    return "\n".join(map(_part_text, content))


def _part_text(part: str | dict[str, Any]) -> str:
    """Return a content part as text: its words, a remark for an attachment, or else its JSON."""
    if isinstance(part, str):
        return part
    if part.get("type") == "text" and isinstance(part.get("text"), str):
        return str(part["text"])
    if _ATTACHMENT_KEYS & part.keys():
        return LEFT_OUT
    return _to_json(part.get("json", part))


def _is_repeated_in(structured: Any, text: str) -> bool:
    """Return whether a result's text gives the same as its structured content.

    It may do so as JSON, or as the bare value that an MCP server wrapped in {"result": ...}.
    """
    if isinstance(structured, dict) and list(structured) == ["result"]:
        structured = structured["result"]
    if isinstance(structured, list):  # a server gives each member as a text of its own
        return all(_to_json(value).strip('"') in text for value in scalars(structured))
    text_value = json_or_text(text)
    return structured in (text, text_value) or text_value == {"result": structured}


def storable_text(text: str) -> str:
    """Return the text without what a database cannot hold: a NUL, or half of a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


def json_or_text(text: str) -> Any:
    """Return the text parsed as JSON, or the text itself if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
