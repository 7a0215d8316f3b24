"""What a tool returned, as the text that the worker and the gate read."""

import json
import re
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages
from langgraph.types import Command

from hindgate.core.records import words

_PAYLOADS = {"base64", "data", "source", "image_url", "file", "file_id"}
_ERROR = re.compile(r"\W*+(?:\w*(?:error|exception)\b(?![ -]free)|fail(?:ed|ure)\b|traceback\b)", re.IGNORECASE)
_LABELLED_ERROR = re.compile(r"\W*+error\s*+:", re.IGNORECASE)
_ERROR_STATES = ("error", "fail", "failed", "failure")
LEFT_OUT = "[an attachment was left out]"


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
    """A list stays a list, and a result that is only structured is its JSON."""
    content, artifact = message.content, message.artifact
    if not content and isinstance(artifact, dict) and "structured_content" in artifact:
        text = _json(artifact["structured_content"])
    elif isinstance(content, str):
        text = content
    elif all(isinstance(part, str) for part in content):
        text = _json(content)
    else:
        text = "\n".join(map(_part, content))
    return cleaned(text)


def cleaned(text: str) -> str:
    """Without what a database cannot hold: a NUL, or half of a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _part(part: str | dict[str, Any]) -> str:
    if isinstance(part, str):
        return part
    if part.get("type") == "text" and isinstance(part.get("text"), str):
        return str(part["text"])
    return LEFT_OUT if _PAYLOADS & part.keys() else _json(part.get("json", part))


def looks_failed(text: str) -> bool:
    """Whether a result may say that its call went wrong, which is enough to keep it from proving a deed."""
    value = parsed(text)
    if not isinstance(value, dict):
        return isinstance(value, str) and bool(_ERROR.match(value))
    fields = {re.sub(r"[\W_]", "", key).lower(): inner for key, inner in value.items()}
    # In a record with an id, "failed" may be the state of the thing that was looked up.
    has_id = any(words(key).rpartition(" ")[2] in ("id", "uuid", "guid") for key in value)
    states = _ERROR_STATES[:1] if has_id else _ERROR_STATES
    code = fields.get("statuscode", fields.get("status"))
    return (
        any(fields.get(key) for key in ("error", "errors", "iserror", "errormessage", "errorcode", "exception"))
        or any(str(fields.get(key)).lower() == "false" for key in ("success", "succeeded", "ok"))
        or any(str(fields.get(key)).lower() in states for key in ("status", "result"))
        or (isinstance(code, int) and 400 <= code < 600)
    )


def is_refusal(text: str) -> bool:
    """Whether a tool plainly returned a refusal. Such a write may be tried again, so a doubtful one is not."""
    value = parsed(text)
    if not isinstance(value, dict):
        return isinstance(value, str) and bool(_LABELLED_ERROR.match(value))
    succeeded = value.get("success", value.get("ok"))
    return succeeded is False or (not succeeded and bool(value.get("error")))


def parsed(text: str) -> Any:
    """The text's value, or the text itself when it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
