"""Turns the messages of a chat transcript, such as `{"role": "user", "content": "Hi"}`, into rows."""

from typing import Any

from hindgate.adapters.files.cells import has_words
from hindgate.adapters.files.notices import LeftOut
from hindgate.core.errors import InputError
from hindgate.core.note_keys import SIDE
from hindgate.core.speakers import is_assistant, side_of

_SYSTEM_AND_TOOL_ROLES = {"system", "developer", "tool", "function"}
_TEXT_PART_TYPES = {"text", "input_text", "output_text"}
_MEDIA_WORDS = ("image", "audio", "video", "file", "document", "data")
_BODY_FIELDS = ("content", "parts", "text")
_TIME_FIELDS = ("at", "timestamp", "created_at")


def is_message(fields: dict[str, Any]) -> bool:
    """Return whether a row is a chat message, and not a note whose `role` is, say, a job title."""
    if "role" not in fields:
        return False
    if "text" not in fields:
        return True
    role = _role(fields)
    return is_system_or_tool(role) or is_assistant(role) or role == "user"


def is_system_or_tool(role: str) -> bool:
    return role.lower() in _SYSTEM_AND_TOOL_ROLES


def to_row(message: dict[str, Any], left_out: LeftOut) -> dict[str, Any] | None:
    """Return a chat message as the row of a note.

    Gives None, and counts it in `left_out`, for a system or tool message or one with no words.
    Raises `InputError` if the message has no role or no content.
    """
    role = _role(message)
    if is_system_or_tool(role):
        left_out["system and tool messages"] += 1
        return None
    if not role:
        raise InputError("the message has no role; say who wrote it")
    if not message.keys() & {*_BODY_FIELDS, "tool_calls"}:
        raise InputError("the message has no `content`; add it")
    text = _content_text(_first_filled(message, _BODY_FIELDS), left_out)
    if not has_words(text):
        left_out["messages with no words"] += 1
        return None
    return {
        "text": text,
        "document_id": message.get("document_id"),
        "at": _first_filled(message, _TIME_FIELDS),
        "source": message.get("name") or role,
        "status": "proposed" if is_assistant(role) else None,  # an assistant's words are no fact
        SIDE: side_of(role),
    }


def _role(message: dict[str, Any]) -> str:
    return str(message["role"] or "").strip().lower()


def _first_filled(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    """Return the value of the first of the named fields that is not empty, or None."""
    return next((fields[name] for name in names if fields.get(name)), None)


def _content_text(content: Any, left_out: LeftOut) -> str:
    """Return the text of a message's content, which is a string, a part or a list of parts.

    Parts that are not text, such as images and reasoning, are counted in `left_out`.
    """
    if content is None:
        return ""
    if isinstance(content, list):
        texts = [_content_text(part, left_out) for part in content]
        return "\n".join(text for text in texts if text)
    if not isinstance(content, dict):
        return str(content)
    part_type = str(content.get("type", "text"))
    has_body = any(name in content for name in _BODY_FIELDS)
    if part_type in _TEXT_PART_TYPES and has_body and not content.get("thought"):
        return _content_text(_first_filled(content, _BODY_FIELDS), left_out)
    names = (part_type, *content)
    if any(word in name.lower() for word in _MEDIA_WORDS for name in names):
        left_out["attachments"] += 1
    else:
        left_out["reasoning and tool blocks"] += 1
    return ""
