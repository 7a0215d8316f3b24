"""What a tool returned, as the text that the worker and the gate read."""

import json
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages
from langgraph.types import Command

from hindgate.core.text.json_records import scalars

_PAYLOADS = {"base64", "data", "source", "image_url", "file", "file_id"}
LEFT_OUT = "[an attachment was left out]"
EVIDENCE = "hindgate_evidence"
"""In the `response_metadata` of a sub-agent's report: the text that the gate reads in its place."""


def messages_in(output: Any) -> Iterator[ToolMessage]:
    """A tool gives a message, a `Command` that holds one, or a list of these."""
    if isinstance(output, ToolMessage):
        yield output
    elif isinstance(output, Command) and isinstance(output.update, dict):
        yield from messages_in(convert_to_messages(output.update.get("messages", [])))
    elif isinstance(output, dict | list):
        for each in output.values() if isinstance(output, dict) else output:
            yield from messages_in(each)


def text_of(message: ToolMessage) -> str:
    """A list stays a list. MCP's structured content is given as JSON, beside the text unless that holds it all."""
    if EVIDENCE in message.response_metadata:
        return cleaned(str(message.response_metadata[EVIDENCE]))
    content, artifact = message.content, message.artifact
    if isinstance(content, str):
        text = content
    elif all(isinstance(part, str) for part in content):
        text = _json(content)
    else:
        text = "\n".join(map(_part, content))
    structured = artifact.get("structured_content") if isinstance(artifact, dict) else None
    if structured is not None and not content:
        text = _json(structured)
    elif structured is not None and not _repeats(structured, text):
        fields = structured if isinstance(structured, dict) else {"data": structured}
        text = _json({"text" if "message" in fields else "message": parsed(text), **fields})
    return cleaned(text)


def _repeats(structured: Any, text: str) -> bool:
    """Whether a text gives the same as structured content: as its JSON, or as the value that a server wrapped."""
    if isinstance(structured, dict) and list(structured) == ["result"]:
        structured = structured["result"]
    if isinstance(structured, list):  # a server gives each member as a text of its own
        return all(_json(value).strip('"') in text for value in scalars(structured))
    return structured in (text, parsed(text)) or parsed(text) == {"result": structured}


def cleaned(text: str) -> str:
    """Without what a database cannot hold: a NUL, or half of a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _part(part: str | dict[str, Any]) -> str:
    if isinstance(part, str):
        return part
    if part.get("type") == "text" and isinstance(part.get("text"), str):
        return str(part["text"])
    return LEFT_OUT if _PAYLOADS & part.keys() else _json(part.get("json", part))


def parsed(text: str) -> Any:
    """The text's value, or the text itself when it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
